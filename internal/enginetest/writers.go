package enginetest

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Target is a kind of writer.
type Target string

// The targets.
const (
	// Table is an artifact.TxWriter.
	Table Target = "table"
	// File is an artifact.FileWriter of out.txt.
	File Target = "file"
	// Plain is an artifact.PlainWriter that ignores a key which it has seen.
	Plain Target = "plain"
)

// Targets lists them all.
var Targets = []Target{Table, File, Plain}

const header = "number\n"

// writer is what the targets' writers share.
type writer struct{ rig *Rig }

func (w writer) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return w.rig.Traits, nil
}

func (w writer) Close() error { return w.rig.pass(context.Background(), Close) }

// accept returns the numbers of the records before the first that is refused.
func (w writer) accept(ctx context.Context, batch record.Batch) ([]int, error) {
	values, numbers := valuesOf(batch)
	if err := w.rig.pass(ctx, Write, numbers...); err != nil {
		return nil, err
	}
	for i, v := range values {
		if err := v.refusal('w'); err != nil && w.rig.Locates {
			return numbers[:i], fault.AtItem(i, err)
		} else if err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

type fileWriter struct{ writer }

func (w fileWriter) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Path: filepath.Join(w.rig.Dir, "out.txt"), Header: []byte(header)}, nil
}

func (w fileWriter) Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	numbers, err := w.accept(ctx, batch)
	for _, n := range numbers {
		dst = fmt.Appendln(dst, n)
	}
	return dst, err
}

type plain struct {
	mu    sync.Mutex
	byKey map[string]int
}

// plainWriter's state is the number of records that it has written.
type plainWriter struct {
	writer
	written int64
}

func (w *plainWriter) Open(_ context.Context, state executioncontext.Context) error {
	w.written = executioncontext.Get[int64](state, "written")
	return nil
}

func (w *plainWriter) Write(ctx context.Context, batch record.Batch, keys []string) error {
	numbers, err := w.accept(ctx, batch)
	p := &w.rig.plain
	defer locked(&p.mu)()
	if p.byKey == nil {
		p.byKey = map[string]int{}
	}
	for i, n := range numbers {
		if _, seen := p.byKey[keys[i]]; !seen {
			p.byKey[keys[i]] = n
		}
	}
	w.written += int64(len(numbers))
	return err
}

func (w *plainWriter) State(context.Context) (executioncontext.Context, error) {
	return executioncontext.New(executioncontext.Set("written", w.written)), nil
}
