// Package sqltext finds the variables and the named fields in a user's SQL, so
// that they can be bound as values.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins/property"
)

// OnlyValues explains a syntax error in a statement that has variables.
const OnlyValues = "a variable can only be a value, never a name or SQL"

// hole stands for a variable while a statement is scanned. No SQL can hold it.
const hole = "\x00"

// Statement is one statement, without its comments and its semicolon.
type Statement struct {
	// Pieces is the SQL before, between and after the parameters.
	Pieces     []string
	Parameters []Parameter
	// words holds the keywords and unquoted names, in lower case.
	words []string
	// tokens holds all but white space and comments.
	tokens []string
	syntax *Syntax
}

// Parameter is the name of a record's field, or else a fixed value.
type Parameter struct {
	Field, Value string
	// Quoted means that the value stood in quotes.
	Quoted bool
}

// SQL returns the statement with a placeholder for each parameter, counted from 1.
func (s Statement) SQL(placeholder func(n int) string) string {
	var sql strings.Builder
	for i, piece := range s.Pieces {
		if i > 0 {
			sql.WriteString(placeholder(i))
		}
		sql.WriteString(piece)
	}
	return sql.String()
}

// Values returns the value of each parameter.
func (s Statement) Values() []string {
	values := make([]string, len(s.Parameters))
	for i, parameter := range s.Parameters {
		values[i] = parameter.Value
	}
	return values
}

// Starts reports whether the first word is one of these.
func (s Statement) Starts(words ...string) bool {
	return len(s.words) > 0 && slices.Contains(words, s.words[0])
}

func (s Statement) has(words ...string) bool {
	return slices.ContainsFunc(s.words, func(word string) bool { return slices.Contains(words, word) })
}

// CountsRows reports whether the database says how many rows the statement changed.
func (s Statement) CountsRows() bool {
	changes := []string{"insert", "update", "delete", "replace", "merge"}
	return s.Starts(changes...) || s.Starts("with") && s.has(changes[:3]...)
}

// Selects reports whether the statement is a plain query.
func (s Statement) Selects() bool {
	return (s.Starts("select") || s.Starts("with") && !s.CountsRows()) && !s.has("into")
}

// OnlyInserts reports whether the statement leaves alone the rows that exist.
func (s Statement) OnlyInserts() bool { return s.Starts("insert") && !s.has("update", "replace") }

// CheckInTransaction refuses a statement that cannot be a part of a transaction.
func (s Statement) CheckInTransaction() error {
	switch {
	case len(s.words) == 0:
		return errors.New("the statement is empty")
	case s.Starts("begin", "start", "commit", "end", "abort", "xa"),
		s.Starts("rollback") && !s.has("to"), s.Starts("prepare") && s.has("transaction"):
		return errors.New("the statements run in one transaction, and must not begin or end one")
	}
	return nil
}

var (
	word  = regexp.MustCompile(`\A[\w[:^ascii:]][\w$[:^ascii:]]*\z`)
	field = regexp.MustCompile(`\A:(?:([A-Za-z_[:^ascii:]][\w[:^ascii:]]*)|"([^"\x00]+)")`)
)

// Parse makes a parameter of each variable. A quoted text that holds variables
// becomes one parameter.
func (x *Syntax) Parse(template property.Template) (Statement, error) {
	return x.parse(template, false)
}

// ParseWithFields also makes a parameter of each :name and :"any name".
func (x *Syntax) ParseWithFields(template property.Template) (Statement, error) {
	return x.parse(template, true)
}

func (x *Syntax) parse(template property.Template, fields bool) (Statement, error) {
	rest, variables, err := withHoles(template)
	if err != nil {
		return Statement{}, err
	}
	s := Statement{syntax: x}
	var piece strings.Builder
	bind := func(parameter Parameter) {
		s.Pieces, s.Parameters = append(s.Pieces, piece.String()+" "), append(s.Parameters, parameter)
		s.tokens = append(s.tokens, marker)
		piece.Reset()
		piece.WriteByte(' ')
	}
	for ended, previous := false, ""; rest != ""; {
		// A colon right after a value is that of a slice, as in list[1:n].
		if fields && !ended && rest[0] == ':' && !x.endsValue(previous) {
			if match := field.FindStringSubmatch(rest); match != nil {
				bind(Parameter{Field: match[1] + match[2]})
				rest, previous = rest[len(match[0]):], ")"
				continue
			}
		}
		text, err := x.firstToken(rest)
		if err != nil {
			return Statement{}, err
		}
		inside := variables[:strings.Count(text, hole)]
		rest, variables, previous = rest[len(text):], variables[len(inside):], text
		switch {
		case text == "\n": // joins two quoted texts
			piece.WriteString(text)
		case x.isComment(text) || strings.TrimSpace(text) == "":
			piece.WriteByte(' ')
		case text == ";":
			ended = true
		case ended:
			return Statement{}, errors.New("expected one statement, and found another after the semicolon")
		case len(inside) == 0:
			s.tokens = append(s.tokens, text)
			if piece.WriteString(text); word.MatchString(text) {
				s.words = append(s.words, strings.ToLower(text))
			}
		case text == hole:
			bind(Parameter{Value: inside[0].Text})
		case text[0] == '\'' && (!x.backslashes || !strings.Contains(text, `\`)):
			bind(Parameter{Value: fill(text, inside), Quoted: true})
		default:
			return Statement{}, fmt.Errorf("${%s} can only be a value, either bare or within plain 'quotes'", inside[0].Variable)
		}
	}
	s.Pieces = append(s.Pieces, piece.String())
	return s, nil
}

func (x *Syntax) endsValue(token string) bool {
	return x.slices && (token == ")" || token == "]" || word.MatchString(token))
}

// withHoles returns a template's code, and the variable of each hole in it.
func withHoles(template property.Template) (code string, variables []property.Part, err error) {
	for _, part := range template {
		switch {
		case strings.Contains(part.Text, hole):
			return "", nil, errors.New("SQL takes no NUL character")
		case part.Variable == "":
			code += part.Text
		default:
			code, variables = code+hole, append(variables, part)
		}
	}
	return code, variables, nil
}

// fill returns the value of a quoted text, with variables in its holes.
func fill(quoted string, variables []property.Part) string {
	pieces := strings.Split(strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'"), hole)
	for i, variable := range variables {
		pieces[i] += variable.Text
	}
	return strings.Join(pieces, "")
}
