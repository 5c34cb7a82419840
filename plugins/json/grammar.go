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
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// form is how a file's records stand to each other.
type form uint8

const (
	// formLines has a record on each line, so a bad one costs only its line.
	formLines form = iota
	// formSequence has objects one after another, laid out in any way.
	formSequence
	formArray
)

// grammar implements nested.Grammar.
type grammar struct {
	Form form `msgpack:"form"`
	// Keys lead to the array.
	Keys []string `msgpack:"keys,omitempty"`
}

var errOpen = errors.New("the record that starts here never ends: the file is cut short, or a quote or bracket is missing")

func (g *grammar) ByLine() bool { return g.Form == formLines }

func (g *grammar) Closes(tail []byte) bool {
	switch last := tail[len(tail)-1]; {
	case g.Form == formLines:
		return true
	case g.Form == formSequence:
		return last == '}' || last == ','
	case len(g.Keys) == 0:
		return last == ']'
	default:
		return last == '}'
	}
}

func (g *grammar) Next(text []byte, final bool) nested.Item {
	start := nested.SkipSpace(text, 0)
	comma := g.Form != formLines && start < len(text) && text[start] == ','
	if comma {
		start = nested.SkipSpace(text, start+1)
	}
	switch {
	case start == len(text) && !final:
		return nested.Item{}
	case start == len(text) && g.Form == formArray:
		return nested.Broken(start, textfile.ErrUnclosed)
	case start == len(text):
		return nested.Item{Start: start, End: start}
	case g.Form == formLines:
		return nextLine(text, start, final)
	case g.Form == formArray && text[start] == ']' && !comma:
		return g.trailer(text, start, final)
	case g.Form == formSequence && text[start] != '{' || strings.IndexByte("]},:", text[start]) >= 0:
		return nested.Broken(start, fmt.Errorf("not JSON: expected a record, and found %s", nested.Excerpt(text[start:])))
	}
	end := endOfValue(text, start)
	switch {
	case end < 0 && final:
		return nested.Broken(start, errOpen)
	case end < 0:
		return nested.Item{}
	case g.Form == formSequence:
		return nested.Item{Start: start, End: end}
	}
	// What follows an element is checked with it, since the next cannot know that it is not the first.
	switch next := nested.SkipSpace(text, end); {
	case next == len(text) && !final:
		return nested.Item{}
	case next == len(text) || text[next] == ',' || text[next] == ']':
		return nested.Item{Start: start, End: end, Unclosed: next == len(text)}
	default:
		if at, err := check(text[start:end]); err != nil {
			return nested.Broken(start+at, err)
		}
		return nested.Broken(next, fmt.Errorf("not JSON: expected a comma or ] after the record, and found %s", nested.Excerpt(text[next:])))
	}
}

// nextLine returns the line from start on, or the lines of a well-formed object
// that has several.
func nextLine(text []byte, start int, final bool) nested.Item {
	end := endOfLine(text, start, final)
	last := end - 1
	for last > start && nested.IsSpace(text[last]) {
		last--
	}
	if end > 0 && text[start] == '{' && text[last] != '}' {
		if size, err := validLength(text[start:]); err == nil {
			end = endOfLine(text, start+size, final)
		} else if errors.Is(err, io.ErrUnexpectedEOF) && !final {
			end = 0
		}
	}
	return nested.Item{Start: min(start, end), End: end}
}

// endOfLine returns 0 if that takes more text.
func endOfLine(text []byte, at int, final bool) int {
	if n := bytes.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n + 1
	} else if final {
		return len(text)
	}
	return 0
}

// trailer checks the rest of the file, from the bracket that closes the array.
func (g *grammar) trailer(text []byte, start int, final bool) nested.Item {
	if !final {
		return nested.Item{}
	}
	opening := appendOpening(nil, g.Keys)
	document := slices.Concat(opening, text[start:])
	if _, err := validLength(document); errors.Is(err, io.ErrUnexpectedEOF) {
		return nested.Broken(len(text), textfile.ErrUnclosed)
	}
	if at, err := check(document); err != nil {
		return nested.Broken(start+max(at-len(opening), 0), fmt.Errorf("after the array: %w", err))
	}
	return nested.Item{Start: len(text), End: len(text)}
}

// appendOpening appends the start of a document whose array stands under keys.
func appendOpening(dst []byte, keys []string) []byte {
	for _, key := range keys {
		dst, _ = jsontext.AppendQuote(append(dst, '{'), key) // a job file is UTF-8
		dst = append(dst, ':')
	}
	return append(dst, '[')
}
