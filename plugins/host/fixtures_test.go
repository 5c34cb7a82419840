//go:build unix

package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

var overdrawn = fault.Constraint.Sub("overdrawn")

type wordsConfig struct {
	Words []string `prop:"words,required" doc:"What to read."`
	From  int64
}

type fileConfig struct{ Path property.Path }

// fixtures is what this test binary serves when a host starts it.
func fixtures() []plugins.Artifact {
	return append([]plugins.Artifact{
		plugins.Reader("words", func(_ context.Context, c wordsConfig) (artifact.Reader, error) {
			return item.NewReader(&words{c})
		}),
		plugins.Reader("lines", func(context.Context, plugins.NoProperties) (artifact.Reader, error) { return &lines{}, nil }),
		plugins.Func("obey", obey).WithDoc("Does what each item says.").WithClasses(overdrawn),
		plugins.Processor("liar", func(context.Context, plugins.NoProperties) (artifact.Processor, error) { return liar{}, nil }),
		plugins.Writer("file", func(_ context.Context, c fileConfig) (artifact.Writer, error) {
			return item.NewFileWriter(string(c.Path), []byte("head\n"), encoder{})
		}),
		plugins.Writer("plain", func(context.Context, plugins.NoProperties) (artifact.Writer, error) {
			return item.NewWriter(&journal{})
		}),
		plugins.Writer("store", func(context.Context, plugins.NoProperties) (artifact.Writer, error) {
			return item.NewTxWriter(&store{})
		}),
		plugins.Partitioner("grid", func(ctx context.Context, _ plugins.NoProperties) (artifact.Partitioner, error) {
			return grid{artifact.ScopeOf(ctx)}, nil
		}),
	}, slices.Concat(hookFixtures(), optionalFixtures())...)
}

var (
	released = make(chan struct{})
	held     *os.File
)

// obey does what an item says, and returns any other in upper case.
func obey(ctx context.Context, order string) (string, error) {
	switch verb, object, _ := strings.Cut(order, " "); verb {
	case "drop":
		return "", item.ErrFiltered
	case "refuse":
		return "", overdrawn.Errorf("no funds")
	case "cut":
		return "", fmt.Errorf("connection: %w", io.EOF)
	case "panic":
		panic("as told")
	case "crash":
		go panic("out of reach")
		select {}
	case "pid":
		return strconv.Itoa(os.Getpid()), nil
	case "env":
		return os.Getenv(object), nil
	case "print":
		fmt.Println(object)
	case "hold":
		var err error
		held, err = os.OpenFile(object, os.O_WRONLY, 0)
		fmt.Fprintln(held, os.Getpid())
		return order, err
	case "wait":
		artifact.Logger(ctx).Warn("waiting")
		select {
		case <-released:
		case <-ctx.Done():
			artifact.Logger(ctx).Warn("cancelled")
		}
	case "release":
		close(released)
	}
	return strings.ToUpper(order), nil
}

// obeyEach stops at the first item that fails, and names it.
func obeyEach(ctx context.Context, items []string) (done []string, _ error) {
	for i, order := range items {
		text, err := obey(ctx, order)
		if err != nil {
			return done, fault.AtItem(i, err)
		}
		done = append(done, text)
	}
	return done, nil
}

type words struct{ wordsConfig }

func (w *words) Open(_ context.Context, checkpoint executioncontext.Context) error {
	w.From += executioncontext.Get[int64](checkpoint, "next")
	return nil
}

func (w *words) Read(ctx context.Context) (string, error) {
	if int(w.From) == len(w.Words) {
		return "", io.EOF
	}
	word := w.Words[w.From]
	if w.From++; word == "bad" {
		return "", item.BadRecord(fmt.Sprint("word ", w.From), word, errors.New("unreadable"))
	}
	return obey(ctx, word)
}

func (w *words) Checkpoint(context.Context) (executioncontext.Context, error) {
	return executioncontext.New(executioncontext.Set("next", w.From)), nil
}

// lines returns one raw cut, in which an empty line is a bad record.
type lines struct{ done bool }

func (*lines) Schema(context.Context) (record.Schema, error) { return schema(), nil }
func (*lines) Open(context.Context, artifact.Start) error    { return nil }

func (l *lines) Next(context.Context, artifact.Limit) (artifact.Cut, error) {
	if l.done {
		return artifact.Cut{Ignored: 2, Position: executioncontext.New(executioncontext.Set("end", true))}, io.EOF
	}
	l.done = true
	return artifact.Cut{Count: 3, Format: []byte("\n"), Raw: []byte("a\n\nc"), Progress: 0.5}, nil
}

func (*lines) Decode(_ context.Context, _ record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	all := strings.Split(string(raw), string(format))
	empty := slices.Index(all, "")
	return batchOf(slices.Delete(all, empty, empty+1)...), []artifact.Failure{artifact.Fail(empty, fault.Parse.Errorf("empty"))}, nil
}

func (*lines) Locate(_ context.Context, format, raw []byte, indexes []int) (origins []artifact.Origin, _ error) {
	for _, i := range indexes {
		origins = append(origins, artifact.Origin{Place: fmt.Sprint("line ", i+1), Raw: bytes.Split(raw, format)[i]})
	}
	return origins, nil
}

// liar breaks a processor's contract in the way that its first record names.
type liar struct{}

func (liar) Bind(_ context.Context, input record.Schema) (record.Schema, error) { return input, nil }

func (liar) Process(_ context.Context, in record.Batch) (artifact.Output, error) {
	failure := artifact.Fail(0, errors.New("no"))
	lie, _ := in[0].At(0)
	if lie == "blame" {
		return artifact.Output{}, fault.AtItem(2, errors.New("no"))
	}
	return map[string]artifact.Output{
		"beyond":   {Batch: in, Kept: []int32{0, 2}},
		"short":    {Batch: in.Slice(0, 1)},
		"wide":     {Batch: slices.Concat(in, in)},
		"count":    {Batch: in, Kept: []int32{0}},
		"order":    {Batch: in, Kept: []int32{1, 0}},
		"both":     {Batch: in, Kept: []int32{0, 1}, Failures: []artifact.Failure{failure}},
		"twice":    {Failures: []artifact.Failure{failure, failure}},
		"no error": {Failures: []artifact.Failure{{}}},
	}[lie], nil
}

type encoder struct{}

func (encoder) Encode(ctx context.Context, dst []byte, items []string) ([]byte, error) {
	done, err := obeyEach(ctx, items)
	if err != nil {
		return dst, err
	}
	return append(dst, strings.Join(done, ";")...), nil
}

// journal is a plain writer whose state is all that it has written.
type journal struct{ text string }

func (j *journal) Open(_ context.Context, state executioncontext.Context) error {
	j.text = executioncontext.Get[string](state, "text")
	return nil
}

func (j *journal) Write(ctx context.Context, items, keys []string) error {
	done, err := obeyEach(ctx, items)
	for i, text := range done {
		j.text += "," + keys[i] + ":" + text
	}
	return err
}

func (j *journal) Checkpoint(context.Context) (executioncontext.Context, error) {
	return executioncontext.New(executioncontext.Set("text", j.text)), nil
}

func (*journal) Close() error { return fault.Transient.Errorf("cannot flush") }

// store notes what happens to it, and gives the notes as a lane's checkpoint.
type store struct{ notes []byte }

func (s *store) note(what ...any) error {
	s.notes = fmt.Appendf(s.notes, "%v", what)
	return nil
}

func (s *store) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Independent: true, Replaces: true}, s.note("bind", setup.Step, setup.Late)
}

func (s *store) Claim(_ context.Context, owner artifact.Owner) (artifact.Claim, error) {
	if owner.Epoch < 1 {
		return artifact.Claim{}, fault.Interrupted.Errorf("fenced")
	}
	return artifact.Claim{New: true, Checkpoint: s.notes}, nil
}

func (s *store) Begin(_ context.Context, options artifact.TxOptions) (item.Tx[string], error) {
	return storeTx{s}, s.note("begin", options)
}

func (s *store) Evict(_ context.Context, owner artifact.Owner) error { return s.note("evict", owner) }
func (s *store) Publish(context.Context) error                       { return s.note("publish") }
func (s *store) Forget(context.Context) error                        { return s.note("forget") }

type storeTx struct{ *store }

func (t storeTx) Write(ctx context.Context, items []string) error {
	done, err := obeyEach(ctx, items)
	if err != nil {
		return err
	}
	return t.note("write", done)
}

func (t storeTx) Commit(ctx context.Context, commit artifact.Commit) error {
	if _, err := obey(ctx, string(commit.Checkpoint)); err != nil {
		return err
	}
	return t.note("commit", commit)
}

func (t storeTx) Rollback(context.Context) error { return t.note("rollback") }

// grid puts its scope and a value of each type into its partitions.
type grid struct{ scope artifact.Scope }

func (g grid) Partition(_ context.Context, size int) (all []executioncontext.Context, _ error) {
	for i := range size {
		all = append(all, g.scope.Partition.With(executioncontext.Set("n", int64(i)<<40), executioncontext.Set("f", 1.0),
			executioncontext.Set("b", []byte{255}), executioncontext.Set("at", g.scope.Job+g.scope.Dir+g.scope.Parameters["p"])))
	}
	return all, nil
}

func (grid) PartitionNames(_ context.Context, partitions []executioncontext.Context) (names []string, _ error) {
	for _, values := range partitions {
		names = append(names, fmt.Sprint(executioncontext.Get[int64](values, "n"), "/", executioncontext.Get[float64](values, "f")))
	}
	return names, nil
}

func (grid) Relocate(_ context.Context, plan []artifact.Planned) (all []executioncontext.Context, _ error) {
	for _, planned := range plan {
		all = append(all, planned.Position.With(executioncontext.Set("done", planned.Done)))
	}
	return all, nil
}
