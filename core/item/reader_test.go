package item_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/executioncontext"
)

// script reads its words. "bad" is a bad record, and "busy" and "panic" fail
// one call each and are no records.
type script struct {
	words []string
	next  int64
}

func (s *script) Read(context.Context) (string, error) {
	if int(s.next) == len(s.words) {
		return "", io.EOF
	}
	word := s.words[s.next]
	switch s.next++; word {
	case "bad":
		return "", item.BadRecord("here", word, errors.New("unreadable"))
	case "busy":
		return "", fault.Transient.Errorf("connection: %w", io.EOF)
	case "panic":
		panic(word)
	}
	return word, nil
}

// ReadChunk reads ahead, so that an error comes together with a full chunk.
func (s *script) ReadChunk(ctx context.Context, limit int) (items []string, _ error) {
	for len(items) < limit || int(s.next) == len(s.words) || s.words[s.next] == "bad" {
		word, err := s.Read(ctx)
		if err != nil {
			return items, err
		}
		items = append(items, word)
	}
	return items, nil
}

// stream is a script that saves its place, after failing so many times.
type stream struct {
	script
	failures int
}

func (s *stream) Open(_ context.Context, checkpoint executioncontext.Context) error {
	s.next = executioncontext.Get[int64](checkpoint, "next")
	return nil
}

func (s *stream) Checkpoint(context.Context) (executioncontext.Context, error) {
	if s.failures--; s.failures >= 0 {
		return executioncontext.Context{}, errors.New("no checkpoint")
	}
	return executioncontext.New(executioncontext.Set("next", s.next)), nil
}

// records lists a cut's records, with the bad ones in their places.
func records(cut artifact.Cut) []string {
	all := texts(cut.Batch)
	for _, bad := range cut.Bad {
		all = slices.Insert(all, bad.Index, string(bad.Origin.Raw))
	}
	return all
}

func TestRestartAtAnyCutGivesEachRecordOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching("bad|[x-z]{1,3}"), 0, 20).Draw(t, "words")
		newReader := []func() (artifact.Reader, error){
			func() (artifact.Reader, error) { return item.NewReader(&script{words: words}) },
			func() (artifact.Reader, error) { return item.NewChunkReader(&script{words: words}) },
			func() (artifact.Reader, error) { return item.NewReader(&stream{script: script{words: words}}) },
			func() (artifact.Reader, error) { return item.NewChunkReader(&stream{script: script{words: words}}) },
		}[rapid.IntRange(0, 3).Draw(t, "reader")]
		var got []string
		var r artifact.Reader
		for cut, err := (artifact.Cut{}), error(nil); err != io.EOF; { //nolint:errorlint // the end is io.EOF itself
			if err == nil && (r == nil || rapid.Bool().Draw(t, "restart")) {
				r = must(newReader())
				err = r.Open(t.Context(), artifact.Start{Position: cut.Position})
			}
			if err != nil {
				t.Fatal(err)
			}
			cut, err = r.Next(t.Context(), artifact.Limit{Records: rapid.IntRange(1, 4).Draw(t, "records"), Bytes: 5})
			if got = append(got, records(cut)...); cut.Count != len(records(cut)) {
				t.Fatalf("%v counts %d", records(cut), cut.Count)
			}
		}
		if !slices.Equal(got, words) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestRepeatingAFailedNextLosesNothing(t *testing.T) {
	r := must(item.NewReader(&stream{script{words: []string{"a", "panic", "b", "busy", "c"}}, 1}))
	var got []string
	for range 6 {
		cut, err := func() (_ artifact.Cut, err error) {
			defer fault.Recover(&err)
			return r.Next(t.Context(), artifact.Limit{Records: 9, Bytes: 99})
		}()
		outcome, _, _ := strings.Cut(fmt.Sprint(records(cut), err), "\n")
		got = append(got, outcome)
	}
	want := []string{"[] panic: panic", "[] checkpoint: no checkpoint", "[a b] <nil>", "[] connection: EOF", "[c] <nil>", "[] EOF"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestReaderRefusesAnInputThatHasShrunk(t *testing.T) {
	cut := must(must(item.NewReader(&script{words: []string{"a", "b"}})).Next(t.Context(), artifact.Limit{Records: 2, Bytes: 99}))
	err := must(item.NewReader(&script{words: []string{"a"}})).Open(t.Context(), artifact.Start{Position: cut.Position})
	if !fault.Fatal.Has(err) || !strings.Contains(err.Error(), "ends after 1 records, but 2 are committed") {
		t.Errorf("got %v", err)
	}
}

func TestBadRecordKeepsAClass(t *testing.T) {
	for want, err := range map[string]error{"parse": io.ErrShortBuffer, "fatal": fault.Fatal.Wrap(io.ErrShortBuffer)} {
		if got := fault.ClassOf(item.BadRecord("", "", err)).Name(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
