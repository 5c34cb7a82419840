package fixed

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

// syntax implements textfile.Syntax, Framer and Sealer.
type syntax struct {
	*design
	config ReaderConfig
}

func newSyntax(config ReaderConfig) (*syntax, error) {
	d, err := newDesign(config.Records, config.LineEnd)
	if err != nil {
		return nil, err
	}
	for i, prefix := range config.Ignore {
		if _, err := d.store([]byte(prefix)); err != nil || prefix == "" {
			return nil, property.At(errors.New("expected a prefix, in characters that the encoding has"), "ignore", strconv.Itoa(i))
		}
	}
	switch {
	case config.SkipLines < 0:
		return nil, property.Errorf("skip-lines", "expected 0 or more")
	case config.Trimmed && d.unended:
		return nil, property.Errorf("trimmed", "records without line ends cannot be trimmed")
	case len(config.Ignore) > 0 && slices.ContainsFunc(slices.Concat(config.HeaderRecord, config.Trailer), func(f Field) bool { return f.Count == "all" }):
		return nil, property.Errorf("ignore", "`count: all` does not count ignored lines; check a sum, or the records alone")
	}
	return &syntax{d, config}, nil
}

func (s *syntax) Layout(encoded []byte) (textfile.Layout, error) { return s.parseLayout(encoded) }

func (s *syntax) Inspect(head textfile.Head) (preamble textfile.Preamble, err error) {
	l := s.layoutOf(form{converted: head.Converted, unicode: head.Marked && s.native != nil})
	if l.newline, err = l.newlineOf(head); err != nil {
		return preamble, err
	}
	if l.unicode && s.unended && s.single == nil {
		return preamble, fmt.Errorf("was saved as Unicode, so its records no longer have %d bytes; save it as %s", s.details.length, s.config.Encoding)
	}
	for skip, headed := s.config.SkipLines, s.control.Has(textfile.Header); skip > 0 || headed; skip-- {
		found := l.line(head.Text[preamble.Bytes:], head.Whole)
		if found.size == 0 && !head.Whole {
			return preamble, textfile.ErrShortHead
		} else if found.size == 0 {
			break
		}
		if skip > 0 || l.ignores(found.text) {
			preamble.Ignored++
		} else {
			preamble.Header, headed = head.Text[preamble.Bytes:][:found.size], false
		}
		preamble.Bytes, preamble.Lines = preamble.Bytes+found.size, preamble.Lines+1
	}
	preamble.Layout = l.bytes()
	return preamble, nil
}

// newlineOf returns the byte that ends the file's lines, and refuses a file that has
// none against the job's word, or the other way round.
func (l *layout) newlineOf(head textfile.Head) (byte, error) {
	usual, other := byte('\n'), byte('\n')
	if l.stored.ebcdic {
		usual, other = ebcdicLF, ebcdicNL
	}
	text := head.Text
	at := slices.IndexFunc(text, func(c byte) bool { return c == usual || c == other || c == '\r' })
	longest := max(l.details.length, l.edges[textfile.Header].length, l.edges[textfile.Trailer].length)
	if !head.Whole && len(text) < 8*longest+8 {
		return 0, textfile.ErrShortHead
	}
	inner := at >= 0 && slices.ContainsFunc(text[at:], func(c byte) bool { return !l.isDebris(c) })
	switch {
	case l.unended && inner && l.stored.length(text[:at]) == l.details.length:
		return 0, errors.New("has line ends; take out `line-end: none`")
	case l.unended:
		return 0, nil
	case at < 0 && l.stored.length(text) >= 2*longest:
		return 0, errors.New("has no line ends; if its records have none, set `line-end: none`, or else the right `encoding`")
	case at < 0:
		return usual, nil
	}
	if rest := bytes.TrimLeft(text[at:], "\r"); len(rest) > 0 && (rest[0] == usual || rest[0] == other) {
		return rest[0], nil
	}
	return '\r', nil
}

// Control implements textfile.Framer.
func (s *syntax) Control() textfile.Control { return s.control }

// Cell implements textfile.Framer. A control record's length is free.
func (s *syntax) Cell(found textfile.Layout, edge textfile.Edge, text []byte, i int) (string, error) {
	l, _ := found.(*layout)
	line, _ := l.record(text)
	stored, err := l.restore(line.text)
	if err != nil {
		return "", err
	}
	slot := &s.edges[edge].slots[i]
	start, _ := s.advance(stored, slot.from)
	size, missing := s.advance(stored[start:], slot.to-slot.from)
	if missing > 0 && !slot.mayLose(size) {
		return "", errors.New("it is cut short; fetch the file again")
	}
	cell := appendRepeated(s.appendUTF8(nil, stored[start:][:size]), ' ', missing)
	if slot.Value != "" {
		return string(slot.constant(cell)), nil
	}
	value, _, err := slot.appendCanonical(nil, cell, nil)
	if err != nil {
		return "", fmt.Errorf("value %q: %w", cell, err)
	}
	return string(value), nil
}

// Sealed implements textfile.Sealer. Without line ends, a lost byte shifts all that follows.
func (s *syntax) Sealed() bool { return s.unended }

// CheckEnd implements textfile.Sealer.
func (s *syntax) CheckEnd(found textfile.Layout, text []byte) error {
	l, _ := found.(*layout)
	for last, before := l.record(text); last.size > 0; last, before = l.record(text) {
		if text = text[before.Bytes+last.size:]; !last.ended || len(text) == 0 && l.isDebris(last.text[len(last.text)-1]) {
			last.text = l.trimDebris(last.text)
			return fmt.Errorf("ends in a record of %d %s, not %d, so it is cut short or its records have another `length`",
				l.stored.length(last.text), s.unit(), s.details.length)
		}
	}
	return nil
}

// restore returns a record in the job's encoding, if an editor has made it Unicode.
func (l *layout) restore(text []byte) ([]byte, error) {
	if !l.unicode {
		return text, nil
	}
	stored, err := l.store(text)
	if err != nil {
		return nil, textfile.ErrNotEncoded
	}
	return stored, nil
}
