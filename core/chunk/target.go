package chunk

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/outfile"
)

// target is the lane owner's half of a writer: it decides where the checkpoint
// lives. One serves one epoch.
type target interface {
	// claim takes the lane over and returns where it truly stands.
	claim(ctx context.Context, saved Checkpoint) (Checkpoint, error)
	// commit moves the lane past a staged chunk, and adds the writer's state to next.
	commit(ctx context.Context, chunk Prepared, from int64, next *Checkpoint) error
	// save is called on a timer, beside commit, with a committed checkpoint.
	save(ctx context.Context, at Checkpoint) error
	// close makes at durable as far as the target holds it, and completes it.
	close(ctx context.Context, at *Checkpoint) error
}

func newTarget(p *Processor, owner artifact.Owner, journal Journal) target {
	switch writer := p.writer.(type) {
	case artifact.TxWriter:
		if p.traits.Spooled {
			return &mixedTarget{txTarget{writer: writer, owner: owner}, fileTarget{processor: p, owner: owner}}
		}
		return &txTarget{writer: writer, owner: owner}
	case artifact.FileWriter:
		return &fileTarget{processor: p, owner: owner, journal: journal}
	default:
		return &plainTarget{p, journal}
	}
}

// txTarget keeps the checkpoint in the target, whose word alone counts.
type txTarget struct {
	writer artifact.TxWriter
	owner  artifact.Owner
	wasOn  bool // the lane was not done when claimed
}

func (t *txTarget) claim(ctx context.Context, saved Checkpoint) (Checkpoint, error) {
	var claim artifact.Claim
	err := guard(func() (err error) {
		claim, err = t.writer.Claim(ctx, t.owner)
		return err
	})
	if err != nil {
		return saved, fmt.Errorf("claim the checkpoint: %w", err)
	}
	at, err := DecodeCheckpoint(claim.Checkpoint)
	t.wasOn = !at.Done
	if err != nil || len(claim.Checkpoint) > 0 {
		return at, err
	}
	// The first commit waits for the disk, so no crash explains this.
	if saved.Counts.Read > 0 {
		return saved, fault.Fatal.Errorf("%d records are committed, but the target has no checkpoint for them; "+
			"point the writer at the database that it had, or start over with --new", saved.Counts.Read)
	}
	return saved, nil
}

func (t *txTarget) commit(ctx context.Context, chunk Prepared, from int64, next *Checkpoint) error {
	encoded, err := next.Encode()
	if err != nil {
		return err
	}
	return chunk.Commit(ctx, artifact.Commit{From: from, To: next.Counts.Read, Checkpoint: encoded, Durable: from == 0 || next.Done})
}

func (t *txTarget) save(context.Context, Checkpoint) error { return nil }

func (t *txTarget) close(ctx context.Context, at *Checkpoint) error {
	if !at.Done || !t.wasOn {
		return nil
	}
	last := &work{chunk: Chunk{Owner: t.owner}}
	err := last.begin(ctx, t.writer, false)
	if err == nil {
		err = t.commit(ctx, last, at.Counts.Read, at)
	}
	if err != nil {
		return &redo{fmt.Errorf("commit: %w", err), artifact.PhaseWrite}
	}
	return nil
}

// fileTarget appends to a segment, and saves checkpoints after syncing it.
type fileTarget struct {
	processor *Processor
	owner     artifact.Owner
	journal   Journal
	file      *outfile.Writer
}

func (t *fileTarget) claim(_ context.Context, saved Checkpoint) (Checkpoint, error) {
	if saved.Done {
		return saved, nil
	}
	step, traits := t.processor.step, t.processor.traits
	var err error
	if t.file, err = outfile.Open(step.outputPath(traits.Path), traits.Header, saved.File, step.Key, t.owner.Lane, t.owner.Epoch); err != nil {
		return saved, fault.Fatal.Wrap(err)
	}
	saved.File.Path, saved.File.Spooled = t.file.State().Path, traits.Spooled
	return saved, nil
}

func (t *fileTarget) commit(_ context.Context, chunk Prepared, _ int64, next *Checkpoint) error {
	err := t.file.Append(chunk.Contribution().Output)
	next.File = t.state()
	return fault.Fatal.Wrap(err)
}

func (t *fileTarget) save(ctx context.Context, at Checkpoint) error {
	if err := t.file.Sync(); err != nil {
		return fault.Fatal.Wrap(err)
	}
	return t.journal.Save(ctx, at)
}

func (t *fileTarget) close(_ context.Context, at *Checkpoint) error {
	if t.file == nil {
		return nil
	}
	err := t.file.Close()
	at.File = t.state()
	return fault.Fatal.Wrap(err)
}

func (t *fileTarget) state() outfile.State {
	state := t.file.State()
	state.Spooled = t.processor.traits.Spooled
	return state
}

// mixedTarget keeps a spool's checkpoint in the transactions of a table, each of
// which waits until its part of the spool is on disk.
type mixedTarget struct {
	table txTarget
	spool fileTarget
}

func (t *mixedTarget) claim(ctx context.Context, saved Checkpoint) (Checkpoint, error) {
	at, err := t.table.claim(ctx, saved)
	if err != nil {
		return at, err
	}
	return t.spool.claim(ctx, at)
}

func (t *mixedTarget) commit(ctx context.Context, chunk Prepared, from int64, next *Checkpoint) error {
	if err := t.spool.commit(ctx, chunk, from, next); err != nil {
		return err
	}
	if err := t.spool.file.Sync(); err != nil {
		return fault.Fatal.Wrap(err)
	}
	err := t.table.commit(ctx, chunk, from, next)
	if lost, ok := errors.AsType[*LostError](err); ok {
		return fault.Interrupted.Errorf("%s", lost.Reason) // the spool has the chunk, so the epoch cannot go on
	}
	return err
}

func (t *mixedTarget) save(context.Context, Checkpoint) error { return nil }

// close leaves the spool's state as it was committed, unless that is all of it.
func (t *mixedTarget) close(ctx context.Context, at *Checkpoint) error {
	closed := *at
	if err := t.spool.close(ctx, &closed); err != nil || !at.Done {
		return err
	}
	*at = closed
	return t.table.close(ctx, at)
}

// plainTarget saves a checkpoint after each chunk.
type plainTarget struct {
	processor *Processor
	journal   Journal
}

func (t *plainTarget) claim(_ context.Context, saved Checkpoint) (Checkpoint, error) {
	return saved, nil
}

// commit can ask a stateful writer itself, since that writes only in turn and in this process.
func (t *plainTarget) commit(ctx context.Context, _ Prepared, _ int64, next *Checkpoint) error {
	if writer, ok := t.processor.writer.(artifact.PlainWriter); ok && t.processor.traits.Stateful {
		err := guard(func() (err error) {
			next.Writer, err = writer.State(ctx)
			return err
		})
		if err != nil {
			return fmt.Errorf("the writer's checkpoint: %w", err)
		}
		next.remember(ctx)
	}
	return t.journal.Save(ctx, *next)
}

func (t *plainTarget) save(context.Context, Checkpoint) error   { return nil }
func (t *plainTarget) close(context.Context, *Checkpoint) error { return nil }
