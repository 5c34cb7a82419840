package plugintest_test

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/plugintest"
)

// subject returns an artifact without properties.
func subject[A any](define func(string, func(context.Context, plugins.NoProperties) (A, error)) plugins.Artifact, create func() (A, error)) plugintest.Subject {
	a := define("subject", func(context.Context, plugins.NoProperties) (A, error) { return create() })
	return plugintest.Subject{Registry: plugintest.Compiled(a), Ref: plugins.Ref{Name: a.Name}}
}

func sample() plugintest.Records {
	records := plugintest.Records{Schema: schema}
	for n := range 8 {
		records.Rows = append(records.Rows, []string{strconv.Itoa(n)})
	}
	return records
}

// catches checks that the sound artifact passes, and that each flaw is named.
func catches(t *testing.T, check func(flaw string) error, complaints map[string]string) {
	t.Helper()
	if err := check(""); err != nil {
		t.Errorf("a sound one: %v", err)
	}
	for flaw, want := range complaints {
		if err := check(flaw); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("one that %s: got %v, want %q in it", flaw, err, want)
		}
	}
}

func TestBrokenReadersAreCaught(t *testing.T) {
	catches(t, func(flaw string) error {
		s := subject(plugins.Reader, func() (artifact.Reader, error) { return &digits{flaw: flaw}, nil })
		return plugintest.Reader{Subject: s, Records: 10}.Check(t.Context())
	}, map[string]string{
		"skips on restart":        "{next=7}",
		"counts from its restart": "and another from",
		"ignores the limit":       "1 to 1 were asked for",
		"reuses its buffer":       "with the limit",
		"pads numbers":            "canonical spelling",
		"places within the cut":   "with the limit",
		"locates too much":        "decoded by itself",
		"loses the remainder":     "the partitions together",
	})
}

func TestBrokenProcessorsAreCaught(t *testing.T) {
	catches(t, func(flaw string) error {
		s := subject(plugins.Processor, func() (artifact.Processor, error) { return item.NewChunkProcessor(&doubler{flaw: flaw}) })
		return plugintest.Processor{Subject: s, Input: sample()}.Check(t.Context())
	}, map[string]string{"keeps state": "in chunks of 1", "depends on its chunk": "in chunks of 1"})
}

func TestBrokenWritersAreCaught(t *testing.T) {
	checkOf := func(adapt func(*target) (artifact.Writer, error)) func(string) error {
		return func(flaw string) error {
			to := &target{flaw: flaw, lanes: map[int]lane{}}
			s := subject(plugins.Writer, func() (artifact.Writer, error) { return adapt(to) })
			return plugintest.Writer{Subject: s, Records: sample(), Refused: []string{refused}, Stored: to.stored, Idempotent: true}.Check(t.Context())
		}
	}
	path := filepath.Join(t.TempDir(), "out")
	catches(t, checkOf(func(to *target) (artifact.Writer, error) { return item.NewFileWriter(path, nil, to) }),
		map[string]string{"overwrites": "does not append", "heads each chunk": "in chunks of 1"})
	catches(t, checkOf(func(to *target) (artifact.Writer, error) { return item.NewWriter(to) }),
		map[string]string{"names no item": "after a failed write", "ignores keys": "after a restart"})
	catches(t, checkOf(func(to *target) (artifact.Writer, error) { return item.NewTxWriter(to) }), map[string]string{
		"writes at once":         "while the transaction is open",
		"keeps half a write":     "a failed write",
		"does not compare":       "compare-and-set",
		"has no fence":           "an earlier epoch's open transaction",
		"yields to an old claim": "the claim of an earlier epoch",
		"loses its checkpoint":   "the checkpoint",
		"evicts all":             "another ticket",
		"evicts none":            "the successor",
		"never forgets":          "after Forget",
	})
}
