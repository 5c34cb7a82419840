package xml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

var errNoPath = errors.New("expected names from the record on, such as address/city or amount/@currency; this is not XPath")

// format implements nested.Format.
type format struct {
	pattern, lists []string
	enclosing      property.Map[string]
}

func (format) NewGrammar() nested.Grammar { return new(grammar) }

// outline is what precedes a file's first record.
type outline struct {
	// starts holds the offset of the last element at each depth.
	starts []int
	// names holds some of the elements' names, the root's first.
	names []string
	// home means that the stated parent of the records is there, and crowded that
	// it has what could be records of another name.
	home, crowded bool
	lastChild     string
}

func (o *outline) note(w *walker, at int, name string) {
	const mostNames = 50
	if o.starts = append(o.starts[:len(w.open)], at); len(o.names) < mostNames && !slices.Contains(o.names, name) {
		o.names = append(o.names, name)
	}
	last := len(w.pattern) - 1
	if last > 0 && name == w.pattern[last-1] {
		o.home = true
	} else if w.isRecord([]byte(w.pattern[last])) {
		o.crowded = o.crowded || name == o.lastChild || record.Fold(name) == record.Fold(w.pattern[last])
		o.lastChild = name
	}
}

func (f format) Inspect(head textfile.Head) (nested.Grammar, int, error) {
	text, o := head.Text, outline{}
	w := &walker{pattern: f.pattern}
	w.enter = func(at int, name string) { o.note(w, at, name) }
	start, _, err := w.seek(text)
	ended := errors.Is(err, errShort) || err == nil && start == len(text)
	switch {
	case ended && !head.Whole:
		return nil, 0, textfile.ErrShortHead
	case ended && (err != nil || len(w.open) > 0):
		return nil, start, textfile.ErrUnclosed
	case err != nil:
		return nil, start, err
	case ended && !w.begun:
		return nil, 0, errors.New("the file is empty, without even a root element; fetch it again")
	case ended && len(o.starts)+len(o.names) > 2 && (!o.home || o.crowded):
		return nil, 0, fmt.Errorf("no element is the `record` %q; %s (if a file may have none, name their parent too, as in orders/order)",
			strings.Join(f.pattern, "/"), suggest.Hint(f.pattern[len(f.pattern)-1], o.names))
	case ended:
		return &grammar{Pattern: f.pattern, Root: o.names[0]}, start, nil
	case w.begun && len(w.open) == 0:
		return nil, start, errors.New("not XML: a record follows the end of the root element")
	}
	g := &grammar{Pattern: f.pattern, Around: w.open, Root: slices.Concat(w.open, f.pattern)[0], Lists: f.lists}
	var around []attribute
	for _, at := range o.starts[:len(w.open)] {
		_, _ = readMarkup(text, at, &around) // it has been read before
	}
	if !g.learn(head, start, appendBindings(nil, text, around)) {
		return nil, 0, textfile.ErrShortHead
	}
	for _, pick := range f.enclosing {
		if err := g.share(text[:start], o.starts, pick); err != nil {
			return nil, start, fmt.Errorf("column %q: %s: %w", pick.Key, pick.Value, err)
		}
	}
	return g, start, nil
}

var errNotShared = errors.New("no such value comes before the first record")

// share finds a value of an enclosing element in the text before the first record.
func (g *grammar) share(text []byte, starts []int, pick property.Pair[string]) error {
	steps, depth := localSteps(pick.Value), len(g.Around)
	for ; len(steps) > 1 && steps[0] == ".."; depth-- {
		steps = steps[1:]
	}
	if depth < 0 {
		return errors.New("that is above the root element")
	}
	value, err := valueAt(text, starts[depth], steps)
	if err == nil {
		_, err = checkCharacters(value)
	}
	g.Shared, g.Held = append(g.Shared, shared{pick.Key, value}), max(g.Held, depth+1)
	return err
}

// valueAt follows steps from the element at text[at].
func valueAt(text []byte, at int, steps []string) ([]byte, error) {
	var attributes []attribute
	tag, err := readMarkup(text, at, &attributes)
	if err != nil {
		return nil, err
	}
	for _, a := range attributes {
		if len(steps) == 1 && strings.TrimPrefix(steps[0], "@") == string(local(a.name)) {
			return appendText(nil, text[a.start:a.end], inAttribute)
		}
	}
	child := -1
	for at = tag.end; tag.kind == startTag; {
		if at = nextMarkup(text, at); at == len(text) {
			break
		}
		m, err := readMarkup(text, at, nil)
		if err != nil || m.kind == endTag {
			break
		}
		end, err := endOfElement(text, m)
		if err != nil {
			break // it encloses the records
		}
		if len(steps) > 0 && string(local(m.name)) == steps[0] {
			if child >= 0 {
				return nil, fmt.Errorf("there are several <%s>", m.name)
			}
			child = at
		}
		at = end
	}
	switch {
	case child >= 0:
		return valueAt(text, child, steps[1:])
	case len(steps) > 0:
		return nil, errNotShared
	}
	value, elements, err := appendContent(nil, text[tag.end:at])
	if elements {
		return nil, fmt.Errorf("<%s> holds elements; name one of them", tag.name)
	}
	return value, err
}
