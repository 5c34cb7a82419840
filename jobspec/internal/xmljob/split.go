package xmljob

import (
	"strings"
	"unicode"

	"github.com/millrace/millrace/plugins/property"
)

// splitList turns "a, b" or "[a, b]" into a list. An empty text stays one.
func splitList(v property.Value) property.Value {
	if v.Text == "" {
		return v
	}
	list := property.Value{Shape: property.List, Line: v.Line}
	for _, item := range splitAtCommas(v.Text) {
		list.Items = append(list.Items, scalar(unquote(item), v.Line))
	}
	return list
}

// splitPairs turns "a: 1, b = 2", with or without braces, into a mapping. The
// quotes around code are its own. A text of another form is returned as it is.
func splitPairs(v property.Value, isCode func(key string) bool) property.Value {
	if v.Text == "" {
		return v
	}
	mapping := property.Value{Shape: property.Mapping, Line: v.Line}
	seen := map[string]bool{}
	for _, pair := range splitAtCommas(v.Text) {
		at := indexOutside(pair, ":=")
		if at <= 0 {
			return v
		}
		key, text := unquote(strings.TrimSpace(pair[:at])), strings.TrimSpace(pair[at+1:])
		if seen[key] || strings.Contains(key, "${") {
			return v
		}
		if seen[key] = true; !isCode(key) {
			text = unquote(text)
		}
		mapping.Entries = append(mapping.Entries, property.Entry{Key: key, Value: scalar(text, v.Line)})
	}
	return mapping
}

func scalar(text string, line int) property.Value {
	return property.Value{Shape: property.Scalar, Text: text, Line: line}
}

// splitAtCommas returns the trimmed items of text, less the brackets around them all.
func splitAtCommas(text string) []string {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '[' || text[0] == '{') && indexOutside(text[1:], "]}") == len(text)-2 && len(text) > 1 {
		text = strings.TrimSpace(text[1 : len(text)-1])
	}
	var items []string
	for text != "" {
		at := indexOutside(text, ",")
		if at < 0 {
			return append(items, text)
		}
		items, text = append(items, strings.TrimSpace(text[:at])), strings.TrimSpace(text[at+1:])
	}
	return items
}

// indexOutside finds the first of chars that is in no quotes and no brackets, or -1.
func indexOutside(text, chars string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && strings.IndexByte(chars, c) >= 0:
			return i
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(0, depth-1)
		case (c == '"' || c == '\'') && (i == 0 || !inWord(text[i-1])):
			i += closingQuote(text[i:])
		}
	}
	return -1
}

// inWord tells the apostrophe of O'Brien from a quote.
func inWord(before byte) bool {
	return before > unicode.MaxASCII || unicode.IsLetter(rune(before)) || unicode.IsDigit(rune(before))
}

// closingQuote returns where the quote that text starts with ends, or else the end of text.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i
		}
	}
	return len(text)
}

func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && closingQuote(text) == len(text)-1 {
		return text[1 : len(text)-1]
	}
	return text
}
