package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/plugins/internal/nested"
)

// decoderOf reads text in place.
func decoderOf(text []byte, options ...jsontext.Options) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), options...)
}

// validLength returns the length of the value that text starts with. Only faults
// that put its end in doubt are errors.
func validLength(text []byte) (int, error) {
	d := decoderOf(text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := d.ReadValue()
	return int(d.InputOffset()), err
}

// check returns what is wrong with text as one JSON value, and at which offset.
func check(text []byte) (int, error) {
	d := decoderOf(text)
	if _, err := d.ReadValue(); err != nil {
		return reword(err, 0)
	}
	if next := nested.SkipSpace(text, int(d.InputOffset())); next < len(text) {
		return next, fmt.Errorf("not JSON: %s follows the end of the value", nested.Excerpt(text[next:]))
	}
	return 0, nil
}

// reword turns an error of jsontext into ours. Any other is at the given offset.
func reword(err error, otherwise int) (int, error) {
	syntactic, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return otherwise, err
	}
	switch err = syntactic.Err; {
	case errors.Is(err, jsontext.ErrDuplicateName):
		err = errors.New("the key is there twice")
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("not JSON: it ends too soon")
	case strings.Contains(err.Error(), "UTF-8"):
		err = errors.New("has bytes that are not UTF-8; mend them, or set `encoding`")
	default:
		err = fmt.Errorf("not JSON: %w", err)
	}
	if syntactic.JSONPointer != "" {
		err = fmt.Errorf("field %.200q: %w", dotted(syntactic.JSONPointer), err)
	}
	return int(syntactic.ByteOffset), err
}

func dotted(pointer jsontext.Pointer) string {
	return strings.Join(slices.Collect(pointer.Tokens()), ".")
}

// surelyEnds reports whether a malformed record ends where its brackets say: they
// match, and each string stands where one can and is on one line.
func surelyEnds(text []byte) bool {
	var closers []byte
	for at, last := 0, byte(','); at < len(text); at = nested.SkipSpace(text, at+1) {
		switch c := text[at]; {
		case c == '"':
			end := endOfString(text, at)
			if end < 0 || strings.IndexByte("{[,:", last) < 0 || bytes.IndexByte(text[at:end], '\n') >= 0 {
				return false
			}
			at = end - 1
		case last == '"' && strings.IndexByte("}],:", c) < 0:
			return false
		case c == '{' && last == ',' && len(closers) > 0 && closers[len(closers)-1] == '}':
			return false // the next record, in one that was left open
		case c == '{' || c == '[':
			closers = append(closers, c+2)
		case c == '}' || c == ']':
			if len(closers) == 0 || closers[len(closers)-1] != c {
				return false
			}
			closers = closers[:len(closers)-1]
		}
		last = text[at]
	}
	return len(closers) == 0
}
