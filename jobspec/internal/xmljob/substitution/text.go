// Package substitution translates the expressions of JSR 352 and Spring into
// the variables of a job file, without knowing any of their values.
package substitution

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Limits of one text, with the properties in it written out.
const (
	maxPieces  = 1000
	maxNesting = 30
	maxBytes   = 4 << 20
)

var (
	errTooLong = fmt.Errorf("a value may have %d pieces and %d MiB, with its properties written out", maxPieces, maxBytes>>20)
	errTooDeep = fmt.Errorf("fallbacks may be nested %d deep", maxNesting)
	errBrace   = errors.New("a fallback cannot hold a lone } or ${; pass this value as a parameter")
)

// Text is literal text mixed with variables. It is empty if it has no pieces.
type Text []piece

// piece is a literal, a variable with a name, or a head of several variables.
type piece struct {
	literal string
	name    string
	head    Text
	// optional makes the fallback stand in for an empty or unset value.
	optional bool
	fallback Text
}

func (p piece) isLiteral() bool { return p.literal != "" }

// Literal returns the Text that stands for exactly text.
func Literal(text string) Text {
	if text == "" {
		return nil
	}
	return Text{{literal: text}}
}

// Or returns the Text that is t unless that comes out empty, and else fallback.
func (t Text) Or(fallback Text) Text {
	switch {
	case len(t) == 0:
		return fallback
	case slices.ContainsFunc(t, piece.isLiteral):
		return t
	case len(t) > 1:
		return Text{{head: t, optional: true, fallback: fallback}}
	}
	only := t[0]
	only.optional, only.fallback = true, only.fallback.Or(fallback)
	return Text{only}
}

// Constant returns the value of a Text without variables.
func (t Text) Constant() (string, bool) {
	var text strings.Builder
	for _, p := range t {
		if !p.isLiteral() || text.Len() > maxBytes {
			return "", false
		}
		text.WriteString(p.literal)
	}
	return text.String(), true
}

// Render returns t in the syntax of property.Value.Expand.
func (t Text) Render() (string, error) {
	var out strings.Builder
	err := t.render(&out, 0)
	return out.String(), err
}

// noVariable is never set, so it always gives its fallback.
const noVariable = envPrefix

func (t Text) render(out *strings.Builder, depth int) error {
	if depth > maxNesting {
		return errTooDeep
	}
	for len(t) > 0 {
		run := slices.IndexFunc(t, func(p piece) bool { return !p.isLiteral() })
		if run < 0 {
			run = len(t)
		}
		literal, ok := t[:run].Constant()
		if !ok || out.Len()+len(literal) > maxBytes {
			return errTooLong
		}
		if depth > 0 && !balanced(literal) {
			return errBrace
		}
		literal = strings.ReplaceAll(literal, "${", "$${")
		if run == len(t) {
			out.WriteString(literal)
			break
		}
		// A $ directly before a variable would escape it.
		if bare := strings.TrimRight(literal, "$"); bare != literal {
			literal = bare + "${" + noVariable + ":-" + literal[len(bare):] + "}"
		}
		out.WriteString(literal)
		if err := t[run].render(out, depth); err != nil {
			return err
		}
		t = t[run+1:]
	}
	return nil
}

func (p piece) render(out *strings.Builder, depth int) error {
	out.WriteString("${" + p.name)
	if err := p.head.render(out, depth+1); err != nil {
		return err
	}
	if p.optional {
		out.WriteString(":-")
	}
	err := p.fallback.render(out, depth+1)
	out.WriteByte('}')
	return err
}

// balanced reports whether each } closes a ${, so that none ends the fallback around it.
func balanced(literal string) bool {
	open := 0
	for i := 0; i < len(literal) && open >= 0; i++ {
		if strings.HasPrefix(literal[i:], "${") {
			open++
		} else if literal[i] == '}' {
			open--
		}
	}
	return open == 0
}
