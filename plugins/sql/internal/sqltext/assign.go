package sqltext

import (
	"slices"
	"strings"
)

// marker stands for a parameter among a statement's tokens.
const marker = hole

// Assignments returns the table that a plain INSERT, UPDATE or DELETE writes, or "".
// columns has, by the index of a parameter, the column to which it alone is assigned.
func (s Statement) Assignments() (table string, columns map[int]string) {
	if !s.Starts("insert", "replace", "update", "delete") {
		return "", nil
	}
	at := 1
	for s.is(at, "into", "from", "only", "ignore", "low_priority", "or", "replace", "abort", "fail", "rollback") {
		at++
	}
	if table = s.name(at); s.is(at+1, ".") {
		table, at = table+"."+s.name(at+2), at+2
	}
	columns = map[int]string{}
	if at++; s.is(at, "(") {
		s.pairLists(at, columns)
	}
	// Of several tables, any may own a column.
	if set := slices.IndexFunc(s.tokens, func(token string) bool { return strings.EqualFold(token, "set") }); !s.Starts("update") ||
		set >= at && set <= at+2 && !s.is(at, ",", "join") {
		s.pairSettings(at, columns)
	}
	return table, columns
}

func (s Statement) is(at int, texts ...string) bool {
	return at < len(s.tokens) && slices.Contains(texts, strings.ToLower(s.tokens[at]))
}

// name returns the name at a token, in double quotes.
func (s Statement) name(at int) string {
	if at >= len(s.tokens) {
		return ""
	}
	switch token := s.tokens[at]; {
	case token[0] == '"':
		return token
	case len(token) > 2 && (token[0] == '`' || token[0] == '['):
		return `"` + token[1:len(token)-1] + `"`
	case s.syntax == Postgres:
		return `"` + strings.ToLower(token) + `"`
	default:
		return `"` + token + `"`
	}
}

// pair notes that the token at value is assigned to the one at column, if it is a parameter.
func (s Statement) pair(column, value int, columns map[int]string) {
	if s.is(value, marker) {
		index := strings.Count(strings.Join(s.tokens[:value], ""), marker)
		columns[index] = strings.Trim(s.name(column), `"`)
	}
}

// pairLists reads "(a, b) values (:a, :b)".
func (s Statement) pairLists(at int, columns map[int]string) {
	names, end := s.items(at)
	if !s.is(end, "values", "value") || !s.is(end+1, "(") {
		return
	}
	values, _ := s.items(end + 1)
	for i, value := range values[:min(len(values), len(names))] {
		if s.is(value+1, ",", ")") {
			s.pair(names[i], value, columns)
		}
	}
}

// items returns where each item starts of the list that opens at a token, and what follows the list.
func (s Statement) items(at int) (starts []int, end int) {
	for depth := 0; at < len(s.tokens); at++ {
		depth += s.nesting(at)
		if depth == 0 {
			break
		}
		if depth == 1 && s.is(at, "(", ",") {
			starts = append(starts, at+1)
		}
	}
	return starts, at + 1
}

func (s Statement) nesting(at int) int {
	switch {
	case s.is(at, "(", "["):
		return 1
	case s.is(at, ")", "]"):
		return -1
	}
	return 0
}

// pairSettings reads "set a = :a, b = :b".
func (s Statement) pairSettings(at int, columns map[int]string) {
	for depth := 0; at < len(s.tokens); at++ {
		if depth += s.nesting(at); depth != 0 || !s.is(at, "set", "update", ",") {
			continue
		}
		column := at + 1
		if s.is(column+1, ".") {
			column += 2
		}
		if s.is(column+1, "=") && (column+3 == len(s.tokens) || s.is(column+3, ",", "where", "from", "returning", "order", "limit", "on")) {
			s.pair(column, column+2, columns)
		}
	}
}
