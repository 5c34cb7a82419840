package element

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

const byteOrderMark = "\ufeff"

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']*)["']`)
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// decode returns a file as UTF-8, with every line ending in \n.
func decode(data []byte) (string, error) {
	name, charset := charsetOf(data)
	if charset == nil {
		return "", errorf(1, "unknown encoding %q; save the file as UTF-8, and declare that", name)
	}
	decoded, err := charset.NewDecoder().Bytes(data)
	if err != nil {
		return "", errorf(1, "the file is not in %s: %w", name, err)
	}
	text := lineEnds.Replace(strings.TrimPrefix(string(decoded), byteOrderMark))
	// Decoders put a replacement character for what they cannot read.
	if before, _, found := strings.Cut(text, string(utf8.RuneError)); found && (charset != unicode.UTF8 || !utf8.Valid(data)) {
		return "", errorf(1+strings.Count(before, "\n"), `this line is not in %s; name the file's encoding in <?xml version="1.0" encoding="..."?>`, name)
	}
	return text, nil
}

// charsetOf trusts the first bytes over the declaration, which editors leave
// as it was when they save a file in another encoding.
func charsetOf(data []byte) (string, encoding.Encoding) {
	switch start := string(data[:min(len(data), 2)]); start {
	case "\xff\xfe", "<\x00":
		return "UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "\xfe\xff", "\x00<":
		return "UTF-16", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	declared := declaration.FindSubmatch(data)
	if declared == nil || bytes.HasPrefix(bytes.ToUpper(declared[1]), []byte("UTF-16")) {
		return "UTF-8", unicode.UTF8
	}
	name := string(declared[1])
	if charset, err := ianaindex.IANA.Encoding(name); err == nil && charset != nil {
		return name, charset
	}
	charset, _ := htmlindex.Get(name) // it knows Java's spellings, such as Cp1252, and is nil otherwise
	return name, charset
}
