package chunk_test

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// probe is an artifact's line to the fixture.
type probe struct {
	*fixture
	suffix string
}

func (f *fixture) probe(ctx context.Context) probe {
	if name, ok := artifact.ScopeOf(ctx).Partition.Text("name"); ok {
		return probe{f, "@" + name}
	}
	return probe{fixture: f}
}

// call traces a call and acts on it. Errors are traced by their last word.
func (p probe) call(ctx context.Context, words ...any) error {
	for i, word := range words {
		switch word := word.(type) {
		case error:
			words[i] = word.Error()[strings.LastIndex(word.Error(), " ")+1:]
		case *int:
			if words[i] = nil; word != nil {
				words[i] = *word
			}
		}
	}
	call := strings.TrimSpace(fmt.Sprintln(words...)) + p.suffix
	p.trace.Add("%s", call)
	return p.act(ctx, call)
}

// write lets the action of "write N" refuse any list that holds N.
func (p probe) write(ctx context.Context, items []int) error {
	err := p.call(ctx, "write", items)
	for i := 0; err == nil && i < len(items); i++ {
		err = p.act(ctx, fmt.Sprint("write ", items[i], p.suffix))
	}
	return err
}

func (f *fixture) artifacts() []plugins.Artifact {
	type none = plugins.NoProperties
	hooked := func(define func(probe) hook.Definition) func(context.Context, none) (artifact.Hook, error) {
		return func(ctx context.Context, _ none) (artifact.Hook, error) { return hook.New(define(f.probe(ctx))) }
	}
	return []plugins.Artifact{
		plugins.Reader("numbers", func(ctx context.Context, c struct{ Last int }) (artifact.Reader, error) {
			return item.NewReader(&numbers{stream{probe: f.probe(ctx), role: "Reader"}, c.Last})
		}).WithClasses(bad, worse, worst, busy),
		plugins.Processor("processor", func(ctx context.Context, _ none) (artifact.Processor, error) {
			p := f.probe(ctx)
			return item.NewProcessor(item.ProcessorFunc[int, int](func(ctx context.Context, n int) (int, error) { return n, p.call(ctx, "process", n) }))
		}),
		plugins.Writer("writer", func(ctx context.Context, _ none) (artifact.Writer, error) {
			return item.NewWriter(&writer{stream{probe: f.probe(ctx), role: "Writer"}})
		}),
		plugins.Writer("store", func(ctx context.Context, _ none) (artifact.Writer, error) {
			return item.NewTxWriter(&store{probe: f.probe(ctx)})
		}),
		plugins.Partitioner("mapper", func(ctx context.Context, c mapping) (artifact.Partitioner, error) {
			return mapper{f.probe(ctx), c}, nil
		}),
		plugins.Listener("listener", hooked(listener)),
		plugins.CheckpointAlgorithm("pairs", hooked(pairs)),
		plugins.Batchlet("batchlet", hooked(worker)),
		plugins.Decider("decider", hooked(decider)),
		plugins.Collector("collector", hooked(collector)),
		plugins.Analyzer("analyzer", hooked(analyzer)),
		plugins.Reducer("reducer", hooked(reducer)),
	}
}

// stream has the number of items so far as its checkpoint, and none while that is 0.
type stream struct {
	probe
	role  string
	count int
	open  bool
}

func (s *stream) Open(ctx context.Context, checkpoint executioncontext.Context) error {
	s.count, s.open = int(executioncontext.Get[int64](checkpoint, "count")), true
	return s.call(ctx, "open"+s.role, s.count)
}

func (s *stream) Checkpoint(ctx context.Context) (checkpoint executioncontext.Context, _ error) {
	if s.count > 0 {
		checkpoint = checkpoint.With(executioncontext.Set("count", int64(s.count)))
	}
	if err := ctx.Err(); err != nil {
		return checkpoint, err
	}
	return checkpoint, s.call(ctx, "checkpoint"+s.role)
}

func (s *stream) Close() error {
	if !s.open { // it was made only to be checked
		return nil
	}
	return s.call(context.Background(), "close"+s.role)
}

type numbers struct {
	stream
	last int
}

func (r *numbers) Read(ctx context.Context) (int, error) {
	if r.count == r.last {
		_ = r.call(ctx, "read end")
		return 0, io.EOF
	}
	err := r.call(ctx, "read", r.count+1)
	if bad.Has(err) {
		err = item.BadRecord("", "", err)
	} else if err != nil {
		return 0, err
	}
	r.count++
	return r.count, err
}

type writer struct{ stream }

func (w *writer) Write(ctx context.Context, items []int, _ []string) error {
	err := w.write(ctx, items)
	if err == nil {
		w.count += len(items)
	}
	return err
}

// store is a writer with transactions, for a step without partitions. It is its own transaction.
type store struct {
	probe
	step string
}

func (s *store) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	s.step = setup.Step
	return artifact.Traits{}, nil
}

func (s *store) Claim(context.Context, artifact.Owner) (artifact.Claim, error) {
	return artifact.Claim{Checkpoint: s.stored[s.step]}, nil
}

func (s *store) Begin(ctx context.Context, _ artifact.TxOptions) (item.Tx[int], error) {
	return s, s.call(ctx, "begin")
}

func (s *store) Commit(ctx context.Context, commit artifact.Commit) error {
	err := s.call(ctx, "commit")
	if err == nil {
		s.stored[s.step] = commit.Checkpoint
	}
	return err
}

func (s *store) Write(ctx context.Context, items []int) error { return s.write(ctx, items) }
func (s *store) Rollback(ctx context.Context) error           { return s.call(ctx, "rollback") }
func (*store) Evict(context.Context, artifact.Owner) error    { return nil }
func (*store) Publish(context.Context) error                  { return nil }
func (*store) Forget(context.Context) error                   { return nil }

// mapping makes a partition of each letter of Names.
type mapping struct {
	Names    string
	Threads  int
	Override bool
}

type mapper struct {
	probe
	mapping
}

func (m mapper) Partition(ctx context.Context, _ int) (partitions []executioncontext.Context, _ error) {
	for _, name := range m.Names {
		partitions = append(partitions, executioncontext.New(executioncontext.Set("name", string(name))))
	}
	return partitions, m.call(ctx, "map")
}

func (m mapper) Mapping(context.Context) (artifact.Mapping, error) {
	return artifact.Mapping{Threads: m.Threads, Override: m.Override}, nil
}
