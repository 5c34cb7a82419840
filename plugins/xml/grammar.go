package xml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// grammar implements nested.Grammar. All of a file's records have one path, so the
// open elements are known wherever a record ends, and no range needs what precedes it.
type grammar struct {
	// Pattern is the end of a record's path, and Around the path of its parent.
	Pattern []string `msgpack:"pattern"`
	Around  []string `msgpack:"around,omitempty"`
	Root    string   `msgpack:"root"`
	Lists   []string `msgpack:"lists,omitempty"`
	// Shared holds the values of enclosing elements, which are true for as long as
	// the first Held elements of Around stay open.
	Shared []shared `msgpack:"shared,omitempty"`
	Held   int      `msgpack:"held,omitempty"`

	Vocabulary vocabulary `msgpack:"vocabulary"`
}

type shared struct {
	Column string `msgpack:"column"`
	Value  []byte `msgpack:"value"`
}

func (*grammar) ByLine() bool { return false }

func (g *grammar) Closes(tail []byte) bool {
	if text := string(tail); strings.HasSuffix(text, "-->") || strings.HasSuffix(text, "?>") {
		return true // what these follow is not cheaply known
	}
	at := strings.LastIndexByte(string(tail), '<')
	if at < 0 {
		return tail[len(tail)-1] == '>'
	}
	m, err := readMarkup(tail, at, nil)
	return err == nil && m.end == len(tail) && m.kind != startTag && string(local(m.name)) == g.Root
}

func (g *grammar) Next(text []byte, final bool) nested.Item {
	w := walker{pattern: g.Pattern, open: slices.Clip(g.Around), lowest: len(g.Around), begun: true, known: g}
	start, tag, err := w.seek(text)
	switch ended := errors.Is(err, errShort) || err == nil && start == len(text); {
	case ended && !final:
		return nested.Item{}
	case ended && (err != nil || len(w.open) > 0):
		return nested.Broken(start, textfile.ErrUnclosed)
	case ended || err != nil:
		return nested.Item{Start: start, End: start, Err: err}
	case !slices.Equal(w.open, g.Around):
		return nested.Broken(start, fmt.Errorf("this <%s> is in /%s, and the first was in /%s; give `record` the path of those that you want",
			tag.name, strings.Join(w.open, "/"), strings.Join(g.Around, "/")))
	case w.lowest < g.Held:
		return nested.Broken(start, fmt.Errorf("this record is in a second <%s>, and `paths` can take values only from an element that encloses all; "+
			"make that element the `record`", g.Around[w.lowest]))
	}
	switch end, err := endOfElement(text, tag); {
	case !final && (errors.Is(err, errShort) || end == len(text)):
		return nested.Item{}
	case errors.Is(err, errShort):
		return nested.Broken(start, fmt.Errorf("the <%s> that starts here never ends: the file is cut short, or an end tag is missing", tag.name))
	case err != nil:
		return nested.Broken(end, err)
	default:
		return nested.Item{Start: start, End: end, Unclosed: end == len(text) && len(g.Around) > 0}
	}
}

// walker passes over what is not a record.
type walker struct {
	pattern []string
	// open holds the names of the open elements, and lowest the fewest there were.
	open   []string
	lowest int
	// begun means that the root element has started.
	begun bool
	// known is nil before the first record.
	known *grammar
	// enter, unless nil, is told of each element, before it is in open.
	enter func(at int, name string)
}

// seek returns the offset of the next record, with its start tag, or else that of
// the error, or else len(text).
func (w *walker) seek(text []byte) (int, markup, error) {
	for at := nested.SkipSpace(text, 0); at < len(text); at = nested.SkipSpace(text, at) {
		if text[at] != '<' && len(w.open) == 0 {
			return at, markup{}, fmt.Errorf("not XML: %s stands outside the root element", nested.Excerpt(text[at:]))
		} else if text[at] != '<' {
			at = nextMarkup(text, at)
			continue
		}
		m, err := readMarkup(text, at, nil)
		if err != nil || m.kind <= emptyTag && w.isRecord(local(m.name)) {
			return at, m, err
		}
		if err := w.pass(at, m); err != nil {
			return at, m, err
		}
		if g := w.known; g != nil && m.kind == startTag && len(w.open) <= len(g.Around) && slices.Equal(w.open, g.Around[:len(w.open)]) {
			if err := g.Vocabulary.checkEnclosing(text, at); err != nil {
				return at, m, err
			}
		}
		at = m.end
	}
	return len(text), markup{}, nil
}

func (w *walker) isRecord(name []byte) bool {
	above := len(w.pattern) - 1
	return string(name) == w.pattern[above] && len(w.open) >= above && slices.Equal(w.open[len(w.open)-above:], w.pattern[:above])
}

func (w *walker) pass(at int, m markup) error {
	name, depth := local(m.name), len(w.open)
	switch {
	case m.kind == aside || m.kind == doctype && !w.begun || m.kind == cdata && depth > 0:
	case m.kind == doctype || m.kind == cdata:
		return errMisplaced
	case m.kind == endTag && depth == 0:
		return fmt.Errorf("not XML: </%s> closes nothing", m.name)
	case m.kind == endTag && string(name) != w.open[depth-1]:
		return mismatch(w.open[depth-1], m.name)
	case m.kind == endTag:
		w.open, w.lowest = slices.Clip(w.open[:depth-1]), min(w.lowest, depth-1)
	case depth == 0 && w.begun:
		return fmt.Errorf("not XML: <%s> follows the end of the root element; give each document a file of its own", m.name)
	case depth == maxDepth:
		return errDeep
	default:
		if w.begun = true; w.enter != nil {
			w.enter(at, string(name))
		}
		if m.kind == startTag {
			w.open = append(w.open, string(name))
		}
	}
	return nil
}

var (
	errMisplaced = errors.New("not XML: a DOCTYPE or CDATA section cannot stand here")
	errDeep      = fmt.Errorf("elements are nested more than %d deep", maxDepth)
)

func mismatch(open string, closing []byte) error {
	return fmt.Errorf("not XML: <%s> is closed by </%s>", open, closing)
}
