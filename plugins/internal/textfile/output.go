package textfile

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/plugins/property"
)

// Output turns UTF-8 text into the bytes of a file, in pieces that can be
// joined end to end. It is safe for concurrent use.
type Output struct {
	name     string
	encoding encoding.Encoding // nil for UTF-8
	mark     bool
	pack     func(dst, text []byte) []byte // nil for no compression
}

// NewOutput returns the Output for a path, whose extension says how to
// compress, and for the properties encoding and bom.
func NewOutput(path, encodingName string, bom bool) (*Output, error) {
	o := &Output{name: encodingName, mark: bom}
	var err error
	if o.encoding, err = charset(encodingName); err != nil {
		return nil, property.At(err, "encoding")
	}
	if sample, _ := o.convert(nil, []byte("a")); hasUTF16Mark(string(sample)) {
		// That encoder would put a mark before every piece.
		o.encoding, o.mark = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), true
	}
	if o.mark && o.Check(byteOrderMark) != nil {
		return nil, property.Errorf("bom", "%s has no byte order mark", encodingName)
	}
	if c, ok := compressionOf(path); ok {
		o.pack = c.pack
	}
	return o, nil
}

// Plain reports whether [Output.Append] would only copy the text.
func (o *Output) Plain() bool { return o.encoding == nil && o.pack == nil }

// First returns the piece that starts the file.
func (o *Output) First(text []byte) ([]byte, error) { return o.Append(nil, o.marked(text)) }

func (o *Output) marked(text []byte) []byte {
	if o.mark {
		return append([]byte(byteOrderMark), text...)
	}
	return text
}

// Append appends a later piece. It fails only for text that [Output.Check] refuses.
func (o *Output) Append(dst, text []byte) ([]byte, error) {
	if o.pack == nil {
		return o.convert(dst, text)
	}
	if o.encoding != nil {
		var err error
		if text, err = o.convert(nil, text); err != nil {
			return dst, err
		}
	}
	return o.pack(dst, text), nil
}

func (o *Output) convert(dst, text []byte) ([]byte, error) {
	if o.encoding == nil {
		return append(dst, text...), nil
	}
	out, _, err := transform.Append(o.encoding.NewEncoder(), dst, text)
	if err != nil {
		return dst, fmt.Errorf("encode as %s: %w", o.name, err)
	}
	return out, nil
}

// Check returns an error that names the first character which the encoding lacks.
func (o *Output) Check(text string) error {
	if o.encoding == nil {
		return nil
	}
	if _, n, err := transform.String(o.encoding.NewEncoder(), text); err != nil {
		return fmt.Errorf("%s has no character %.1q; change the value, or set `encoding: utf-8`", strings.ToLower(o.name), text[n:])
	}
	return nil
}
