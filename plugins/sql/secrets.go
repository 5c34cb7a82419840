package sql

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// secrets are the texts that no message may show, longest first. Servers and
// drivers quote what they were given, so every error is filtered on its way out.
type secrets []secret

type secret struct{ text, standIn string }

type secretsKey struct{}

// withSecrets tells an artifact, through [secretsOf], which parts of its
// properties came from the environment.
func withSecrets(a plugins.Artifact) plugins.Artifact {
	create := a.New
	a.New = func(ctx context.Context, properties property.Value) (any, error) {
		var found secrets
		_ = properties.Walk(func(scalar property.Value) error { // this visitor never fails
			for _, part := range scalar.Parts {
				if part.Secret() {
					found = found.with(part.Text, property.Template{part}.String())
				}
			}
			return nil
		})
		made, err := create(context.WithValue(ctx, secretsKey{}, found), properties)
		return made, found.hide(err)
	}
	return a
}

func secretsOf(ctx context.Context) secrets {
	found, _ := ctx.Value(secretsKey{}).(secrets)
	return found
}

func (s secrets) with(text, standIn string) secrets {
	if text == "" {
		return s
	}
	s = append(slices.Clone(s), secret{text, standIn})
	slices.SortStableFunc(s, func(a, b secret) int { return len(b.text) - len(a.text) })
	return s
}

// hide returns err with a message free of secrets, and with all else that it tells.
func (s secrets) hide(err error) error {
	if err == nil {
		return nil
	}
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return &property.Error{Path: mistake.Path, Err: s.hide(mistake.Err)}
	}
	message := err.Error()
	for _, secret := range s {
		message = secret.removeFrom(message)
	}
	if message == err.Error() {
		return err
	}
	return &hidden{message, err}
}

// short matches a text that is also a piece of many innocent words and numbers.
var short = regexp.MustCompile(`\A\w{1,3}\z`)

func (s secret) removeFrom(message string) string {
	if short.MatchString(s.text) {
		return regexp.MustCompile(`\b`+s.text+`\b`).ReplaceAllLiteralString(message, s.standIn)
	}
	quoted := strconv.Quote(s.text)
	return strings.NewReplacer(s.text, s.standIn, quoted[1:len(quoted)-1], s.standIn).Replace(message)
}

type hidden struct {
	message string
	cause   error
}

func (e *hidden) Error() string { return e.message }
func (e *hidden) Unwrap() error { return e.cause }
