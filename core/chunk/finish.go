package chunk

import (
	"context"
	"errors"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/outfile"
)

// Finished is a lane that will not run again.
type Finished struct {
	Partition  Partition
	Checkpoint Checkpoint
}

// Publish shows the lanes' output to the world. It may be repeated.
func (s *Step) Publish(ctx context.Context, lanes []Finished) error {
	files := filesOf(lanes)
	if err := outfile.Publish(ctx, s.Key, files); err != nil {
		return fault.Fatal.Wrap(err)
	}
	for _, file := range outfile.ByFile(files) {
		if !files[file[0]].Spooled {
			continue
		}
		err := s.withWriter(ctx, lanes[file[0]].Partition, func(w artifact.Writer) error {
			finisher, ok := w.(artifact.Finisher)
			if !ok {
				return errors.New("the writer cannot finish the files that it began")
			}
			return outfile.Finish(ctx, s.Key, files, file, finisher, s.outputPath)
		})
		if err != nil {
			return fault.Fatal.Wrap(err)
		}
	}
	return s.eachTxWriter(ctx, lanes, func(w artifact.TxWriter) error { return w.Publish(ctx) })
}

// Forget deletes the lanes' work files and the checkpoints in their target.
func (s *Step) Forget(ctx context.Context, lanes []Finished) error {
	return errors.Join(outfile.Discard(s.Key, filesOf(lanes)),
		s.eachTxWriter(ctx, lanes, func(w artifact.TxWriter) error { return w.Forget(ctx) }))
}

func filesOf(lanes []Finished) []outfile.State {
	files := make([]outfile.State, len(lanes))
	for i, lane := range lanes {
		files[i] = lane.Checkpoint.File
	}
	return files
}

func (s *Step) eachTxWriter(ctx context.Context, lanes []Finished, call func(artifact.TxWriter) error) error {
	if s.Batchlet {
		return nil
	}
	if !s.WriterPerLane {
		lanes = lanes[:min(len(lanes), 1)]
	}
	for _, lane := range lanes {
		if file := lane.Checkpoint.File; file.Path != "" && !file.Spooled {
			continue
		}
		err := s.withWriter(ctx, lane.Partition, func(w artifact.Writer) error {
			if writer, ok := w.(artifact.TxWriter); ok {
				return call(writer)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withWriter calls a partition's bound writer, and again if that is interrupted.
func (s *Step) withWriter(ctx context.Context, partition Partition, call func(artifact.Writer) error) error {
	return Persist(ctx, func() (err error) {
		p, err := NewProcessor(ctx, s, partition)
		if err != nil {
			return err
		}
		defer closeInto(&err, p)
		return guard(func() error { return call(p.writer) })
	})
}

// Persist repeats a call that is safe to repeat while it is interrupted, as
// patiently as a lane would. If a stop ends that, it returns [ErrStopped].
func Persist(ctx context.Context, call func() error) error {
	err := repeat(ctx, recovery.Limit, call)
	if fault.Interrupted.Has(err) && errors.Is(context.Cause(ctx), ErrStopped) {
		return ErrStopped
	}
	return err
}

func repeat(ctx context.Context, limit int, call func() error) error {
	for repeats := 0; ; repeats++ {
		err := call()
		if !fault.Interrupted.Has(err) || repeats == limit || recovery.Pause(ctx, repeats) != nil {
			return err
		}
	}
}

// CountRest returns how many records a lane has after a checkpoint, as far as
// its reader gets. It decodes and processes none of them.
func (s *Step) CountRest(ctx context.Context, partition Partition, at Checkpoint) (count int64, err error) {
	if s.Batchlet {
		return 0, nil
	}
	provider, err := OpenProvider(ctx, &Step{Schema: s.Schema, Size: chunkBytes / 64, Artifacts: s.Artifacts}, partition, at)
	if err != nil {
		return 0, err
	}
	defer closeInto(&err, provider)
	for {
		chunk, err := provider.Next(ctx)
		if isEnd(err) {
			return count, nil
		}
		if err != nil {
			return count, err
		}
		count += int64(chunk.Cut.Count)
	}
}
