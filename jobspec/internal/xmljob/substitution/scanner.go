package substitution

import (
	"regexp"
	"strings"
)

// scanner holds what is left of a value.
type scanner struct{ rest string }

// take passes over prefix, if it comes next.
func (s *scanner) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

// match passes over an anchored pattern and returns its groups, or nil.
func (s *scanner) match(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(s.rest)
	if groups != nil {
		s.rest = s.rest[len(groups[0]):]
	}
	return groups
}

// sequence reads literals and expressions up to the first end outside them,
// which it leaves. An expression starts with one of opens and a {. With an
// empty end, it reads all that is left.
func (s *scanner) sequence(opens, end string, depth int, expression func() (Text, error)) (Text, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	var text Text
	for {
		n := 0
		for n < len(s.rest) && s.rest[n:n+1] != end && (strings.IndexByte(opens, s.rest[n]) < 0 || !strings.HasPrefix(s.rest[n+1:], "{")) {
			n++
		}
		text, s.rest = append(text, Literal(s.rest[:n])...), s.rest[n:]
		if s.rest == "" || s.rest[:1] == end {
			return text, nil
		}
		value, err := expression()
		if err != nil {
			return nil, err
		}
		if text = append(text, value...); len(text) > maxPieces {
			return nil, errTooLong
		}
	}
}
