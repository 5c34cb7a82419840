package hook

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// unroller turns events about batches into the calls of [Items]. It scans a
// batch only for a function that is set.
type unroller[I, O any] struct {
	Items[I, O]
	input  *record.Layout[I]
	output *record.Layout[O]
}

func (l *unroller[I, O]) read(ctx context.Context, event artifact.Event) (err error) {
	var in scanned[I]
	if l.AfterRead != nil {
		if in, err = scan(l.input, event.Schema, event.Batch); err != nil {
			return err
		}
	}
	failures, row := event.Failures, 0
	for index := range event.Batch.Len() + len(failures) {
		if len(failures) > 0 && failures[0].Index == index {
			err, failures = l.readOne(ctx, nil, failures[0].Error.Err()), failures[1:]
		} else {
			if l.AfterRead == nil {
				err = l.readOne(ctx, nil, nil)
			} else if item := in.at(row); item != nil {
				err = l.readOne(ctx, item, nil)
			}
			row++
		}
		if err != nil {
			return err
		}
	}
	if event.End || event.Err != nil {
		return l.readOne(ctx, nil, event.Err)
	}
	return nil
}

// readOne tells of a read that gave item, or failed.
func (l *unroller[I, O]) readOne(ctx context.Context, item *I, failure error) error {
	if l.BeforeRead != nil {
		if err := l.BeforeRead(ctx); err != nil {
			return err
		}
	}
	switch {
	case failure == nil && l.AfterRead != nil:
		return l.AfterRead(ctx, item)
	case failure != nil && l.OnReadError != nil:
		return l.OnReadError(ctx, failure)
	}
	return nil
}

func (l *unroller[I, O]) beforeProcess(ctx context.Context, event artifact.Event) error {
	in, err := scan(l.input, event.Schema, event.Batch)
	if err != nil {
		return err
	}
	return in.each(func(item *I) error {
		if item == nil {
			return nil
		}
		return l.BeforeProcess(ctx, *item)
	})
}

func (l *unroller[I, O]) afterProcess(ctx context.Context, event artifact.Event) error {
	if event.Err != nil {
		return tellEach(ctx, l.input, event, l.OnProcessError)
	}
	kept, failures := event.Output.Kept, event.Output.Failures
	if l.AfterProcess == nil && len(failures) == 0 {
		return nil
	}
	in, err := scan(l.input, event.Schema, event.Batch)
	var out scanned[O]
	if err == nil && l.AfterProcess != nil {
		if out, err = scan(l.output, event.OutputSchema, event.Output.Batch); err == nil {
			err = out.check()
		}
	}
	for row, next := 0, 0; err == nil && row < len(in.items); row++ {
		switch {
		case len(failures) > 0 && failures[0].Index == row:
			if l.OnProcessError != nil {
				err = l.OnProcessError(ctx, in.at(row), failures[0].Error.Err())
			}
			failures = failures[1:]
		case l.AfterProcess == nil:
		case in.misfits[row] != nil:
			err = misfit[I](in.misfits[row])
		case next < len(out.items) && (len(kept) == 0 || int(kept[next]) == row):
			err = l.AfterProcess(ctx, in.items[row], &out.items[next])
			next++
		default:
			err = l.AfterProcess(ctx, in.items[row], nil)
		}
	}
	return err
}

func (l *unroller[I, O]) beforeWrite(ctx context.Context, event artifact.Event) error {
	out, err := scan(l.output, event.Schema, event.Batch)
	if err != nil {
		return err
	}
	return l.BeforeWrite(ctx, out.fitting())
}

func (l *unroller[I, O]) afterWrite(ctx context.Context, event artifact.Event) error {
	if event.Err != nil {
		return tellAll(ctx, l.output, event, l.OnWriteError)
	}
	if l.AfterWrite == nil {
		return nil
	}
	out, err := scan(l.output, event.Schema, event.Batch)
	if err != nil {
		return err
	}
	if err := out.check(); err != nil {
		return err
	}
	return l.AfterWrite(ctx, out.items)
}

func (l *unroller[I, O]) skip(ctx context.Context, event artifact.Event) error {
	switch {
	case event.Phase == artifact.PhaseProcess:
		return tellEach(ctx, l.input, event, l.OnSkipProcess)
	case event.Phase == artifact.PhaseWrite:
		return tellEach(ctx, l.output, event, l.OnSkipWrite)
	case l.OnSkipRead != nil:
		return l.OnSkipRead(ctx, *event.Origin, event.Err)
	}
	return nil
}

func (l *unroller[I, O]) retry(ctx context.Context, event artifact.Event) error {
	switch {
	case event.Phase == artifact.PhaseProcess:
		return tellEach(ctx, l.input, event, l.OnRetryProcess)
	case event.Phase == artifact.PhaseWrite:
		return tellAll(ctx, l.output, event, l.OnRetryWrite)
	case l.OnRetryRead != nil:
		return l.OnRetryRead(ctx, event.Err)
	}
	return nil
}

// tellEach gives listen, unless it is nil, the event's error with each item.
func tellEach[T any](ctx context.Context, layout *record.Layout[T], event artifact.Event, listen func(context.Context, *T, error) error) error {
	if listen == nil {
		return nil
	}
	batch, err := scan(layout, event.Schema, event.Batch)
	if err != nil {
		return err
	}
	return batch.each(func(item *T) error { return listen(ctx, item, event.Err) })
}

// tellAll gives listen, unless it is nil, the event's error with the whole list.
func tellAll[T any](ctx context.Context, layout *record.Layout[T], event artifact.Event, listen func(context.Context, []T, error) error) error {
	if listen == nil {
		return nil
	}
	batch, err := scan(layout, event.Schema, event.Batch)
	if err != nil {
		return err
	}
	return listen(ctx, batch.fitting(), event.Err)
}
