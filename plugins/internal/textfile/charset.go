package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/plugins/property"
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

// Charset returns the encoding that the property of that name states, or nil for UTF-8.
func Charset(name string) (encoding.Encoding, error) {
	found, err := charset(name)
	return found, property.At(err, "encoding")
}

// The ways in which text can be outside its encoding.
var (
	ErrNotUTF8    = errors.New("the text is not UTF-8; set `encoding` to the file's character set, such as windows-1252")
	ErrNotEncoded = errors.New("the text has bytes that its `encoding` does not have; set that to the file's character set")
)

// CheckText returns an error if text was outside its encoding. converted is as in [Head].
func CheckText(text []byte, converted bool) error {
	switch {
	case !utf8.Valid(text):
		return ErrNotUTF8
	case converted && bytes.ContainsRune(text, utf8.RuneError):
		return ErrNotEncoded
	}
	return nil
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
