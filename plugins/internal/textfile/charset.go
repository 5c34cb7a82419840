package textfile

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// charset returns the encoding of that name, or nil for UTF-8.
func charset(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	found, _ := ianaindex.IANA.Encoding(name) // nil when unknown or unsupported
	if found == nil {
		found, _ = htmlindex.Get(name)
	}
	switch found {
	case nil, encoding.Replacement:
		return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16le, windows-1252, shift_jis, gbk or ibm037", name)
	case unicode.UTF8:
		return nil, nil
	}
	return found, nil
}

// toUTF8 decodes from e, and turns the line end of EBCDIC into LF.
func toUTF8(e encoding.Encoding) transform.Transformer {
	if newline, _ := e.NewDecoder().String("\x15"); newline != "\u0085" {
		return e.NewDecoder()
	}
	return transform.Chain(e.NewDecoder(), runes.Map(func(r rune) rune {
		if r == '\u0085' {
			return '\n'
		}
		return r
	}))
}

func hasUTF16Mark(start string) bool {
	return strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff")
}
