package chunk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// rollbackTimeout bounds a rollback, which must run even for a cancelled chunk.
const rollbackTimeout = 5 * time.Second

// outputs recycles the buffers that file writers encode into.
var outputs = sync.Pool{New: func() any { return new([]byte) }}

// stageAhead does as much of the writing as is safe before the chunk's turn.
func (w *work) stageAhead(ctx context.Context) error {
	if _, isFile := w.writer.(artifact.FileWriter); isFile && !w.NeedsCommit() {
		return w.stage(ctx, Turn{Skips: w.step.Skip.Limit})
	}
	if !w.chunk.Ahead || !w.traits.Independent {
		return nil
	}
	writer, transactional := w.writer.(artifact.TxWriter)
	if !transactional {
		return w.stage(ctx, Turn{Skips: w.step.Skip.Limit})
	}
	// An error met now is not final: an earlier chunk may yet commit what this
	// one needs. The chunk is simply left to be staged in its turn.
	w.dropDoomed(w.step.Skip.Limit)
	err := w.begin(ctx, writer, true)
	if err == nil && w.live.batch.Len() > 0 {
		err = w.callWriter(ctx, w.live.batch, w.writeTx)
	}
	if w.contribution.Staged = err == nil; err != nil {
		w.rollback()
	}
	if artifact.HookFailed.Has(err) {
		return err
	}
	return nil
}

func (w *work) Settle(ctx context.Context, turn Turn) error {
	start := time.Now()
	return w.conclude(ctx, start, w.inTime(w.sheet.Attach(ctx), func(ctx context.Context) error { return w.stage(ctx, turn) }))
}

// stage writes the live records, with skip and retry.
func (w *work) stage(ctx context.Context, turn Turn) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	doomed := w.dropDoomed(turn.Skips)
	var err error
	switch writer := w.writer.(type) {
	case artifact.TxWriter:
		err = w.stageTx(ctx, writer, turn)
	case artifact.FileWriter:
		err = (&sifter{work: w, skips: turn.Skips, write: func(ctx context.Context, _ int, batch record.Batch) error { return w.encode(ctx, writer, batch) }}).run(ctx)
	case artifact.PlainWriter:
		// What it writes cannot be taken back, so it gets no chunk that must fail.
		if !doomed {
			err = w.stagePlain(ctx, writer, turn)
		}
	}
	if err != nil {
		return fmt.Errorf("write: %w", err)
	}
	w.contribution.Staged = true
	return nil
}

// encode adds records to the contribution's output.
func (w *work) encode(ctx context.Context, writer artifact.FileWriter, batch record.Batch) error {
	if w.encoded == nil {
		w.encoded, _ = outputs.Get().(*[]byte)
		w.contribution.Output = (*w.encoded)[:0]
	}
	encoded, err := writer.Encode(ctx, w.contribution.Output, batch)
	if err == nil {
		*w.encoded, w.contribution.Output = encoded, encoded
	}
	return err
}

// writeTx adds records to the transaction, and to the writer's spool if it has one.
func (w *work) writeTx(ctx context.Context, batch record.Batch) error {
	before := len(w.contribution.Output)
	if writer, ok := w.writer.(artifact.FileWriter); ok && w.traits.Spooled {
		if err := w.encode(ctx, writer, batch); err != nil {
			return err
		}
	}
	err := w.tx.Write(ctx, batch)
	if err != nil {
		w.contribution.Output = w.contribution.Output[:before]
	}
	return err
}

func (w *work) stagePlain(ctx context.Context, writer artifact.PlainWriter, turn Turn) error {
	if err := w.openPlain(ctx, writer, executioncontext.Context{}); err != nil {
		return err
	}
	keys := make([]string, w.live.batch.Len())
	for row := range keys {
		keys[row] = fmt.Sprintf("%s-%d-%d", w.step.Key, w.partition.Index, w.chunk.First+int64(w.live.origin(row)))
	}
	s := sifter{work: w, skips: turn.Skips, keepsPrefix: true, write: func(ctx context.Context, start int, batch record.Batch) error {
		return writer.Write(ctx, batch, slices.Clip(keys[start:start+batch.Len()]))
	}}
	return s.run(ctx)
}

func (w *work) stageTx(ctx context.Context, writer artifact.TxWriter, turn Turn) error {
	s := sifter{work: w, skips: turn.Skips, rollsBack: true, write: func(ctx context.Context, _ int, batch record.Batch) error {
		err := guard(func() error { return w.writeTx(ctx, batch) })
		if fault.Panic.Has(err) {
			return fault.Fatal.Wrap(err) // the write is not undone, so sifting could double records
		}
		return err
	}}
	for {
		err := w.begin(ctx, writer, turn.Impatient)
		if err == nil {
			err = s.run(ctx)
		} else if again, hookErr := w.hooks.retry(ctx, w.failed(artifact.PhaseWrite, w.live.batch, err), s.repeats); again {
			err = cmp.Or(hookErr, errRollBack)
		}
		if !errors.Is(err, errRollBack) {
			return err
		}
		w.rollback()
		w.rollbacks++
		w.failures = slices.DeleteFunc(w.failures, func(f failure) bool { return f.phase == artifact.PhaseWrite })
		if err := s.pause(ctx); err != nil {
			return err
		}
	}
}

func (w *work) begin(ctx context.Context, writer artifact.TxWriter, impatient bool) error {
	return guard(func() error {
		tx, err := writer.Begin(ctx, artifact.TxOptions{Owner: w.chunk.Owner, Impatient: impatient})
		if err == nil {
			w.tx = tx
		}
		return err
	})
}

func (w *work) Commit(ctx context.Context, commit artifact.Commit) error {
	tx := w.tx
	if w.tx = nil; tx == nil {
		return fault.Fatal.Errorf("a chunk was told to commit before it was staged")
	}
	return guard(func() error { return tx.Commit(ctx, commit) })
}

// rollback has no error to give: a transaction that cannot be rolled back has
// lost its connection, and the lane's next claim ends what is left of it.
func (w *work) rollback() {
	if w.tx != nil {
		ctx, cancel := context.WithTimeout(context.Background(), rollbackTimeout)
		defer cancel()
		_ = guard(func() error { return w.tx.Rollback(ctx) })
		w.tx, w.written, w.contribution.Output = nil, nil, w.contribution.Output[:0]
	}
}

func (w *work) Release() {
	w.rollback()
	if w.encoded != nil {
		outputs.Put(w.encoded)
		w.encoded, w.contribution.Output = nil, nil
	}
}
