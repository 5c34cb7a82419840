package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/plugins/property"
)

// hole stands for a variable while a query is scanned. No SQL can hold it.
const hole = "\x00"

// onlyValues explains a syntax error in a statement that has variables.
const onlyValues = "a variable can only be a value, as in ${day}::date, never a name or SQL"

// token matches the start of SQL up to where quoting could change. Comments and
// dollar quotes, which no regular expression can end, match by their opening.
var token = regexp.MustCompile(`(?s)\A(?:` + strings.Join([]string{
	`[eE]'(?:[^'\\]|\\.|'')*'`,
	`'(?:[^']|'')*'`,
	`"(?:[^"]|"")*"`,
	`--[^\n\r]*`,
	`/\*`,
	`\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`,
	`\$\d+`,
	`[\w[:^ascii:]][\w$[:^ascii:]]*`,
	`.`,
}, "|") + `)`)

// parameters collects the values that a statement binds.
type parameters []string

// add returns the placeholder of value.
func (p *parameters) add(value string) string {
	*p = append(*p, value)
	return "$" + strconv.Itoa(len(*p))
}

// bindVariables returns a query that is fit to be a subquery, with a parameter
// for each variable. A quoted text that holds variables becomes one parameter.
func bindVariables(template property.Template) (string, parameters, error) {
	var rest string
	var variables []property.Part
	for _, part := range template {
		switch {
		case strings.Contains(part.Text, hole):
			return "", nil, errors.New("PostgreSQL takes no NUL character")
		case part.Variable == "":
			rest += part.Text
		default:
			rest, variables = rest+hole, append(variables, part)
		}
	}
	var sql strings.Builder
	var bound parameters
	for ended := false; rest != ""; {
		text, err := firstToken(rest)
		if err != nil {
			return "", nil, err
		}
		inside := variables[:strings.Count(text, hole)]
		rest, variables = rest[len(text):], variables[len(inside):]
		switch {
		case strings.HasPrefix(text, "--") || strings.HasPrefix(text, "/*") || strings.TrimSpace(text) == "":
			sql.WriteString(whitespaceFor(text))
		case text == ";":
			ended = true
		case ended:
			return "", nil, errors.New("expected one statement, and found another after the semicolon")
		case len(inside) == 0:
			sql.WriteString(text)
		case text == hole:
			sql.WriteString(" " + bound.add(inside[0].Text) + " ")
		case text[0] == '\'':
			sql.WriteString(" " + bound.add(fill(text, inside)) + " ")
		default:
			return "", nil, fmt.Errorf("${%s} can only be a value, either bare or within plain 'quotes'", inside[0].Variable)
		}
	}
	return sql.String(), bound, nil
}

// whitespaceFor keeps a line break, which joins two quoted texts, and blanks the rest.
func whitespaceFor(text string) string {
	if text == "\n" {
		return text
	}
	return " "
}

func firstToken(sql string) (string, error) {
	text := token.FindString(sql)
	switch {
	case text == "'" || text == `"`:
		return "", fmt.Errorf("a %s is not closed", text)
	case text == "/*":
		return blockComment(sql)
	case len(text) < 2 || text[0] != '$':
		return text, nil
	case !strings.HasSuffix(text, "$"):
		return "", fmt.Errorf("%s has no value; write a variable such as ${name}", text)
	}
	body, _, closed := strings.Cut(sql[len(text):], text)
	if !closed {
		return "", fmt.Errorf("a %s is not closed", text)
	}
	return text + body + text, nil
}

// blockComment returns the comment that starts sql. Comments nest.
func blockComment(sql string) (string, error) {
	for at, depth := 0, 0; at+1 < len(sql); at++ {
		switch sql[at : at+2] {
		case "/*":
			at, depth = at+1, depth+1
		case "*/":
			if at, depth = at+1, depth-1; depth == 0 {
				return sql[:at+1], nil
			}
		}
	}
	return "", errors.New("a /* is not closed")
}

// fill returns the value of a quoted text, with variables in its holes.
func fill(quoted string, variables []property.Part) string {
	pieces := strings.Split(strings.ReplaceAll(quoted[1:len(quoted)-1], "''", "'"), hole)
	for i, variable := range variables {
		pieces[i] += variable.Text
	}
	return strings.Join(pieces, "")
}
