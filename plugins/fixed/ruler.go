package fixed

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// ruler measures text in the unit of a job.
type ruler struct {
	// native is the encoding whose bytes are counted. A reader then cuts the file as it
	// is stored, and converts fields on its workers. With nil, the text is UTF-8.
	native encoding.Encoding
	// single is set if native has one byte for each character.
	single *[256]rune
	// characters means that UTF-8 text is counted in those.
	characters bool
	// ebcdic means that native does not agree with ASCII.
	ebcdic bool
}

func newRuler(r Records, unended bool) (ruler, error) {
	stated, err := textfile.Charset(r.Encoding)
	if err != nil {
		return ruler{}, err
	}
	if table, ok := stated.(*charmap.Charmap); ok {
		single := new([256]rune)
		for b := range single {
			single[b] = table.DecodeByte(byte(b))
		}
		return ruler{native: stated, single: single, ebcdic: single['A'] != 'A'}, nil
	}
	if r.Unit == "characters" || r.Unit == "" && !unended {
		return ruler{characters: true}, nil
	}
	if stated != nil {
		// An encoding with shifts or wide units has bytes that mean nothing alone.
		if sample, _ := stated.NewEncoder().String("a"); sample != "a" || shifts(stated) {
			return ruler{}, property.Errorf("unit", "%s cannot be cut at a byte; set `unit: characters`", r.Encoding)
		}
	}
	return ruler{native: stated}, nil
}

func shifts(e encoding.Encoding) bool {
	sample, _ := e.NewEncoder().String("日")
	return sample != "" && sample[0] < utf8.RuneSelf
}

func (r *ruler) unit() string {
	if r.characters || r.single != nil {
		return "characters"
	}
	return "bytes"
}

// width measures UTF-8 text. It fails for a character that the encoding lacks.
func (r *ruler) width(text []byte) (int, error) {
	switch {
	case r.native == nil && !r.characters || isASCII(text):
		return len(text), nil
	case r.characters || r.single != nil:
		return utf8.RuneCount(text), nil
	}
	stored, err := r.store(text)
	return len(stored), err
}

// store returns UTF-8 text as the reader meets it.
func (r *ruler) store(text []byte) ([]byte, error) {
	if r.native == nil || !r.ebcdic && isASCII(text) {
		return text, nil
	}
	return r.native.NewEncoder().Bytes(text)
}

// appendUTF8 undoes store, with U+FFFD for what the encoding does not have.
func (r *ruler) appendUTF8(dst, stored []byte) []byte {
	switch {
	case r.native == nil || !r.ebcdic && isASCII(stored):
		return append(dst, stored...)
	case r.single == nil:
		dst, _, _ = transform.Append(r.native.NewDecoder(), dst, stored) // decoders do not fail
		return dst
	}
	for _, b := range stored {
		dst = utf8.AppendRune(dst, r.single[b])
	}
	return dst
}

// advance returns the bytes of the first n units of stored text, and how many of
// those units are missing.
func (r *ruler) advance(stored []byte, n int) (size, missing int) {
	if !r.characters {
		return min(n, len(stored)), max(n-len(stored), 0)
	}
	for ; n > 0 && size < len(stored); n-- {
		if stored[size] < utf8.RuneSelf {
			size++
		} else {
			_, more := utf8.DecodeRune(stored[size:])
			size += more
		}
	}
	return size, n
}

// length measures stored text.
func (r *ruler) length(stored []byte) int {
	if r.characters {
		return utf8.RuneCount(stored)
	}
	return len(stored)
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

func hasLineBreak(text []byte) bool {
	return bytes.IndexByte(text, '\n') >= 0 || bytes.IndexByte(text, '\r') >= 0
}
