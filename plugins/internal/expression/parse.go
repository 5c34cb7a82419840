// Package expression compiles the expressions of job files to typed closures
// over record batches. docs/expressions.md describes the language.
//
// The syntax is that of expr-lang, whose parser it uses. Types, arithmetic and
// functions are its own, because expr-lang computes in floats and wraps
// integers around.
//
// No message shows a constant's value or an intermediate result, only the
// expression as written and the record's columns. That keeps secrets out.
package expression

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/millrace/millrace/plugins/property"
)

// Limits on an expression, and on what it computes.
const (
	maxSource  = 64 << 10 // bytes of an expression
	maxTerms   = 10_000   // the parser's own limit
	maxNesting = 1000
	maxText    = 16 << 20 // bytes of a computed text
	maxWidth   = 1 << 16  // the count of repeat, and the width of a padded text
	maxDigits  = 10_000   // of a number along the way; a column holds decimal.MaxDigits
	maxPlaces  = 100
)

// Expression is an expression whose syntax is right. It is immutable.
type Expression struct {
	template property.Template
	// The parser sees a marker in the place of each variable: a word that
	// starts with prefix, and is as valid in a string as outside one.
	source    []rune
	prefix    string
	variables map[string]property.Part
	root      ast.Node
}

// Parse checks the syntax of template.
func Parse(template property.Template) (*Expression, error) {
	written := template.String()
	switch {
	case strings.TrimSpace(written) == "":
		return nil, errors.New(`the expression is empty; write nil for no value, or '""' for empty text`)
	case len(written) > maxSource:
		return nil, fmt.Errorf("the expression is longer than %d bytes; split it over several entries of set", maxSource)
	}
	e := &Expression{template: template, prefix: "$v0_", variables: map[string]property.Part{}}
	for n := 1; strings.Contains(written, e.prefix); n++ {
		e.prefix = "$v" + strconv.Itoa(n) + "_"
	}
	var source strings.Builder
	for i, part := range template {
		if part.Variable == "" {
			source.WriteString(part.Text)
			continue
		}
		marker := e.prefix + strconv.Itoa(i) + "$"
		e.variables[marker] = part
		source.WriteString(marker)
	}
	e.source = []rune(source.String())
	tree, err := parser.Parse(source.String())
	if err != nil {
		return nil, e.syntaxError(err)
	}
	e.root = tree.Node
	return e, e.refuseLineComments(tree.Source)
}

// String returns the expression as it was written, on one line and cut short.
func (e *Expression) String() string { return brief(e.template.String()) }

// Secret reports whether the expression uses a variable of the environment.
func (e *Expression) Secret() bool { return slices.ContainsFunc(e.template, property.Part.Secret) }

func (e *Expression) syntaxError(err error) error {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	message := located.Message
	switch {
	case strings.HasSuffix(message, "token EOF"):
		return fmt.Errorf("the expression ends too early: %s", e)
	case strings.Contains(message, `Operator("=")`):
		message += "; compare with =="
	case strings.Contains(message, "token Identifier"):
		message += `; operators are in lower case, text is in quotes, and a name with spaces is written column("its name")`
	case strings.Contains(message, "char escape"):
		message += "; double the backslash, or put the text between backquotes"
	case strings.Contains(message, "integer literal") && strings.Contains(message, "out of range"):
		message = "a whole number beyond 64 bits; end it with .0 to make it a decimal"
	}
	at := min(max(located.From, 0), len(e.source))
	marked := string(e.source[max(at-40, 0):at]) + "»" + string(e.source[at:min(at+40, len(e.source))])
	return fmt.Errorf("%s, at the » in: %s", e.written(message), e.written(marked))
}

// refuseLineComments keeps a // b, a division in other languages, from meaning a.
func (e *Expression) refuseLineComments(source file.Source) error {
	tokens, err := lexer.Lex(source)
	end := 0
	for _, token := range tokens {
		start := token.From
		if token.Kind == lexer.EOF {
			start = len(e.source)
		}
		if start > end && strings.HasPrefix(strings.TrimSpace(string(e.source[end:start])), "//") {
			return errors.New("// is not an operator; write floor(a / b) to divide, or /* ... */ for a comment")
		}
		end = token.To
	}
	return err
}

// substitute replaces the markers in text. It never looks at what it put in.
func (e *Expression) substitute(text string, spell func(property.Part) string) string {
	var out strings.Builder
	for {
		start := strings.Index(text, e.prefix)
		if start < 0 {
			return out.String() + text
		}
		end := start + strings.IndexByte(text[start+1:], '$') + 2
		if part, ok := e.variables[text[start:end]]; ok {
			out.WriteString(text[:start] + spell(part))
		} else {
			out.WriteString(text[:end])
		}
		text = text[end:]
	}
}

// written returns a piece of the source with ${name} for each variable.
func (e *Expression) written(text string) string {
	return e.substitute(text, func(p property.Part) string { return property.Template{p}.String() })
}

// filled returns a string literal with the values of its variables.
func (e *Expression) filled(text string) string {
	return e.substitute(text, func(p property.Part) string { return p.Text })
}

// pattern returns a regular expression in which variables match literally.
func (e *Expression) pattern(text string) string {
	return e.substitute(text, func(p property.Part) string { return regexp.QuoteMeta(p.Text) })
}

// token returns the source of a node that is one token.
func (e *Expression) token(n ast.Node) string {
	return string(e.source[n.Location().From:n.Location().To])
}

// show names a part of the expression in a message.
func (e *Expression) show(n ast.Node) string {
	if _, ok := n.(*ast.FloatNode); ok {
		return brief(e.token(n))
	}
	return brief(e.written(n.String()))
}

func brief(text string) string {
	const most = 200
	text = strings.ReplaceAll(strings.TrimSpace(text), "\n", " ")
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}
