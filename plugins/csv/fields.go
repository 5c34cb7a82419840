package csv

import "bytes"

// field is where a value stands in the text, less its quotes.
type field struct {
	start, end int32
	quoted     bool
	// doubled means that the value has quotes in it, each written twice.
	doubled bool
}

// flaw is what keeps a record from being split.
type flaw uint8

const (
	flawless flaw = iota
	bareQuote
	strayLineEnd
	neverClosed
	textAfterQuote
)

// indexBytes is how much text is indexed at a time.
const indexBytes = 4 << 10

// splitter finds the fields of records. It first lists where the special bytes
// are, many at a time, so that finding a field does not wait for the one before.
type splitter struct {
	dialect
	text []byte
	// specials lists those from the next record's start up to indexed.
	specials []int32
	indexed  int
	room     [indexBytes + stride]int32
}

// reset prepares to split text, which is less than 2 GiB.
func (s *splitter) reset(d dialect, text []byte) {
	s.dialect, s.text, s.specials, s.indexed = d, text, nil, 0
}

// seek goes forward to a record that starts at text[at].
func (s *splitter) seek(at int) {
	for len(s.specials) > 0 && int(s.specials[0]) < at {
		s.specials = s.specials[1:]
	}
	s.indexed = max(s.indexed, at)
}

// more lists the next special bytes. Past the last, it lists the end of the text.
func (s *splitter) more() []int32 {
	specials := s.room[:0]
	for len(specials) == 0 {
		if s.indexed == len(s.text) {
			return append(specials, int32(len(s.text)))
		}
		to := min(s.indexed+indexBytes, len(s.text))
		specials, s.indexed = appendSpecials(specials, s.text, s.indexed, to, s.Delimiter), to
	}
	return specials
}

// split fills fields with those of the record at text[at], and returns how many
// it has, which may be more than fit, and where the next record starts. After a
// flaw, it returns the number and the start of the field that has it, and the
// next record must be sought.
func (s *splitter) split(at int, fields []field) (count, next int, _ flaw) {
	text, delimiter, specials := s.text, s.Delimiter, s.specials
	for {
		// Most fields are unquoted and end in the delimiter.
		for !s.Padded && count < len(fields) && len(specials) > 1 && text[specials[0]] == delimiter {
			fields[count] = field{start: int32(at), end: specials[0]}
			at, count, specials = int(specials[0])+1, count+1, specials[1:]
		}
		if len(specials) == 0 {
			specials = s.more()
		}
		start, end := at, int(specials[0])
		f := field{start: int32(start), end: int32(end)}
		if end == start && end < len(text) && text[end] == quote {
			if end, f.doubled = s.closeQuote(start, specials); end < 0 {
				s.specials = specials
				return count, start, neverClosed
			}
			f.start, f.end, f.quoted = int32(start+1), int32(end-1), true
		}
		if count < len(fields) {
			fields[count] = f
		}
		next, ended := end+1, false
		if end == len(text) || text[end] != delimiter {
			if next, ended = s.skipLineEnd(text, end); !ended {
				s.specials = specials
				return count, start, flawAt(text[end], f)
			}
		}
		for len(specials) > 0 && int(specials[0]) < next {
			specials = specials[1:]
		}
		s.indexed = max(s.indexed, next)
		if count++; ended {
			s.specials = specials
			return count, next, flawless
		}
		if at = next; s.Padded && at < len(text) && text[at] == ' ' {
			at++
		}
	}
}

// splitOne is [splitter.split] for a text of one record.
func (s *splitter) splitOne(d dialect, text []byte, fields []field) (count, next int, _ flaw) {
	s.reset(d, text)
	return s.split(0, fields)
}

// closeQuote is the function of that name for the field that opens at
// specials[0], with a shortcut for one that has no special byte in it.
func (s *splitter) closeQuote(start int, specials []int32) (closed int, doubled bool) {
	if len(specials) > 2 && s.text[specials[1]] == quote && s.text[specials[2]] != quote {
		return int(specials[1]) + 1, false
	}
	return closeQuote(s.text, start+1)
}

func flawAt(c byte, f field) flaw {
	switch {
	case f.quoted:
		return textAfterQuote
	case c == quote:
		return bareQuote
	}
	return strayLineEnd
}

// appendUndoubled appends a quoted value with its quotes written once.
func appendUndoubled(dst, value []byte) []byte {
	for {
		n := bytes.IndexByte(value, quote)
		if n < 0 {
			return append(dst, value...)
		}
		dst, value = append(dst, value[:n+1]...), value[n+2:]
	}
}
