// Package secret keeps what an artifact was given from the environment out of
// its messages.
package secret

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

// Set is the texts that no message may show, longest first. Servers and
// programs quote what they were given, so every error is filtered on its way out.
type Set []secret

type secret struct{ text, standIn string }

type setKey struct{}

// Track tells an artifact, through [Of], which parts of its
// properties came from the environment.
func Track(a plugins.Artifact) plugins.Artifact {
	create := a.New
	a.New = func(ctx context.Context, properties property.Value) (any, error) {
		var found Set
		_ = properties.Walk(func(scalar property.Value) error { // this visitor never fails
			for _, part := range scalar.Parts {
				if part.Secret() {
					found = found.With(part.Text, property.Template{part}.String())
				}
			}
			return nil
		})
		made, err := create(context.WithValue(ctx, setKey{}, found), properties)
		return made, found.Hide(err)
	}
	return a
}

// Of returns the secrets of the artifact that is being made.
func Of(ctx context.Context) Set {
	found, _ := ctx.Value(setKey{}).(Set)
	return found
}

// With returns s and one more secret, which is shown as standIn.
func (s Set) With(text, standIn string) Set {
	if text == "" {
		return s
	}
	s = append(slices.Clone(s), secret{text, standIn})
	slices.SortStableFunc(s, func(a, b secret) int { return len(b.text) - len(a.text) })
	return s
}

// Hide returns err with a message free of secrets, and with all else that it tells.
func (s Set) Hide(err error) error {
	if err == nil {
		return nil
	}
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return &property.Error{Path: mistake.Path, Err: s.Hide(mistake.Err)}
	}
	message := s.Remove(err.Error())
	if message == err.Error() {
		return err
	}
	return &hidden{message, err}
}

// Remove returns text with a stand-in for each secret.
func (s Set) Remove(text string) string {
	for _, secret := range s {
		text = secret.removeFrom(text)
	}
	return text
}

// RemoveCut is [Set.Remove] for a text that was cut short, perhaps within a secret.
func (s Set) RemoveCut(text string) string {
	end := len(text)
	for _, secret := range s {
		for n := len(secret.text) - 1; n > 0; n-- {
			if strings.HasSuffix(text, secret.text[:n]) && !strings.HasSuffix(text, secret.text) {
				end = min(end, len(text)-n)
				break
			}
		}
	}
	return s.Remove(text[:end])
}

// ByLine returns the secrets to remove from a text that comes a line at a time.
func (s Set) ByLine() (lines Set) {
	for _, secret := range s {
		for line := range strings.Lines(secret.text) {
			lines = lines.With(strings.TrimSpace(line), secret.standIn)
		}
	}
	return lines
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
