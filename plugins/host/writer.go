package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

func writerFor(i instance, kind protocol.WriterKind) (artifact.Writer, error) {
	switch kind {
	case protocol.FileWriter:
		return fileWriter{i}, nil
	case protocol.PlainWriter:
		return plainWriter{writer{i}}, nil
	case protocol.TxWriter:
		return txWriter{writer{i}}, nil
	}
	return nil, errors.New("the writer is none of the kinds file, plain and store")
}

type writer struct{ instance }

func (w writer) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	return call(ctx, w.remote, protocol.WriterBind, setup)
}

type fileWriter struct{ instance }

func (w fileWriter) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	return call(ctx, w.remote, protocol.WriterBind, setup, func(traits artifact.Traits) error {
		if !filepath.IsAbs(traits.Path) {
			return fmt.Errorf("the path %q is not absolute", traits.Path)
		}
		return nil
	})
}

func (w fileWriter) Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	out, err := call(ctx, w.remote, protocol.FileEncode, protocol.Records{Batch: batch}, func(out protocol.Encoded) error {
		if out.Bytes == nil {
			return errors.New("the bytes are missing")
		}
		return nil
	})
	if err != nil {
		return dst, w.blaming(string(protocol.FileEncode), batch.Len(), err)
	}
	return append(dst, out.Bytes...), nil
}

type plainWriter struct{ writer }

func (w plainWriter) Open(ctx context.Context, state executioncontext.Context) error {
	return tell(ctx, w.remote, protocol.PlainOpen, state)
}

func (w plainWriter) Write(ctx context.Context, batch record.Batch, keys []string) error {
	err := tell(ctx, w.remote, protocol.PlainWrite, protocol.KeyedRecords{Batch: batch, Keys: keys})
	return w.blaming(string(protocol.PlainWrite), batch.Len(), err)
}

func (w plainWriter) State(ctx context.Context) (executioncontext.Context, error) {
	return call(ctx, w.remote, protocol.PlainState, none{})
}

type txWriter struct{ writer }

func (w txWriter) Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error) {
	return call(ctx, w.remote, protocol.StoreClaim, owner)
}

func (w txWriter) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	t := tx{w.remote}
	t.id = w.process.nextID()
	reply, err := exchange(ctx, w.remote, protocol.StoreBegin, protocol.Begin{Tx: t.id, TxOptions: options})
	if err != nil {
		_ = t.Rollback(ctx) // it may have begun
		return nil, err
	}
	if reply.Error != nil {
		return nil, reply.Error.Err()
	}
	return t, nil
}

func (w txWriter) Evict(ctx context.Context, owner artifact.Owner) error {
	return tell(ctx, w.remote, protocol.StoreEvict, owner)
}

func (w txWriter) Publish(ctx context.Context) error {
	return tell(ctx, w.remote, protocol.StorePublish, none{})
}

func (w txWriter) Forget(ctx context.Context) error {
	return tell(ctx, w.remote, protocol.StoreForget, none{})
}

type tx struct{ remote }

func (t tx) Write(ctx context.Context, batch record.Batch) error {
	err := tell(ctx, t.remote, protocol.TxWrite, protocol.Records{Batch: batch})
	return t.blaming(string(protocol.TxWrite), batch.Len(), err)
}

func (t tx) Commit(ctx context.Context, commit artifact.Commit) error {
	reply, err := exchange(ctx, t.remote, protocol.TxCommit, commit)
	if err != nil {
		_ = t.Rollback(ctx)                // the call may not have arrived
		return fault.Interrupted.Wrap(err) // or it may have committed
	}
	return reply.Error.Err()
}

func (t tx) Rollback(context.Context) error { return t.release(protocol.TxRollback) }
