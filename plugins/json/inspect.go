package json

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// format implements nested.Format.
type format struct {
	// array means that the job expects one.
	array bool
	keys  []string
}

func (format) NewGrammar() nested.Grammar { return new(grammar) }

func (f format) Inspect(head textfile.Head) (nested.Grammar, int, error) {
	text := head.Text
	start := nested.SkipSpace(text, 0)
	switch {
	case start == len(text) && !head.Whole:
		return nil, 0, textfile.ErrShortHead
	case start == len(text) && (f.array || f.keys != nil):
		return nil, 0, errors.New("the file is empty, and not even an empty array; fetch it again")
	case start == len(text):
		return &grammar{Form: formLines}, 0, nil
	case bytes.IndexByte(text[:min(len(text), 2)], 0) >= 0:
		return nil, 0, errors.New("the file is not UTF-8 text; if it is UTF-16, set `encoding` to utf-16le or utf-16be")
	case f.keys != nil || text[start] == '[':
		return f.inspectArray(head)
	}
	return f.inspectObjects(head, start)
}

// inspectArray passes over all that precedes the first element.
func (f format) inspectArray(head textfile.Head) (nested.Grammar, int, error) {
	text, d := head.Text, decoderOf(head.Text)
	err := descend(d, f.keys)
	size := int(d.InputOffset())
	next := nested.SkipSpace(text, size)
	if errors.Is(err, io.ErrUnexpectedEOF) || err == nil && next == len(text) {
		if !head.Whole {
			return nil, 0, textfile.ErrShortHead
		}
		return nil, len(text), textfile.ErrUnclosed
	}
	switch {
	case err != nil:
		at, err := reword(err, size)
		return nil, at, err
	case text[next] == ',':
		return nil, next, errors.New("the array starts with a comma")
	}
	return &grammar{Form: formArray, Keys: f.keys}, size, nil
}

// descend reads up to the bracket that opens the array under keys.
func descend(d *jsontext.Decoder, keys []string) error {
	for depth := 0; ; depth++ {
		token, err := d.ReadToken()
		switch {
		case err != nil:
			return err
		case depth == len(keys) && token.Kind() == '[':
			return nil
		case depth == len(keys):
			return fmt.Errorf("%s is not an array; correct `records`", strings.Join(keys, "."))
		case token.Kind() != '{':
			return fmt.Errorf("expected an object with the key %q; correct `records`, or leave it out", keys[depth])
		}
		if err := findKey(d, keys[depth]); err != nil {
			return err
		}
	}
}

func findKey(d *jsontext.Decoder, key string) error {
	for others := []string(nil); ; {
		token, err := d.ReadToken()
		switch {
		case err != nil:
			return err
		case token.Kind() == '}':
			return fmt.Errorf("`records` has the unknown key %q; %s", key, suggest.Hint(key, others))
		case token.String() == key:
			return nil
		}
		others = append(others, token.String())
		if err := d.SkipValue(); err != nil {
			return err
		}
	}
}

// inspectObjects tells from the first object whether each has a line to itself.
func (f format) inspectObjects(head textfile.Head, start int) (nested.Grammar, int, error) {
	text := head.Text[start:]
	size, err := validLength(text)
	next := nested.SkipSpace(text, size)
	alone := errors.Is(err, io.ErrUnexpectedEOF) || err == nil && next == len(text)
	if alone && !head.Whole && len(text) < nested.MaxRecord {
		return nil, 0, textfile.ErrShortHead
	}
	if alone && (f.array || !head.Whole) {
		if path, wraps := wrappedArray(text); wraps {
			return nil, start, fmt.Errorf("the file is one object with an array of objects in it; set `records: %s` to read those, or use jsonl to read it as one record", path)
		}
	}
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	firstLine = bytes.TrimSpace(firstLine)
	if string(firstLine) == "{" || err == nil && (size > len(firstLine) || next < len(firstLine) && (text[next] == '{' || text[next] == ',')) {
		return &grammar{Form: formSequence}, 0, nil
	}
	return &grammar{Form: formLines}, 0, nil
}

// wrappedArray returns the path of the first array of objects, or empty one, that only objects enclose.
func wrappedArray(text []byte) (path string, found bool) {
	for d := decoderOf(text); ; {
		token, err := d.ReadToken()
		if err != nil {
			return "", false
		}
		if token.Kind() != '[' {
			continue
		}
		if next := d.PeekKind(); next == '{' || next == ']' {
			return dotted(d.StackPointer()), true
		}
		for d.PeekKind() != ']' {
			if d.SkipValue() != nil {
				return "", false
			}
		}
	}
}
