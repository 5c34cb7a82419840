package item

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// Store is a typed writer that keeps each lane's checkpoint with its data, and
// so writes exactly once. Its methods have the contracts of artifact.TxWriter;
// setup.Schema is that of the records from which the items are made.
type Store[T any] interface {
	Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error)
	Claim(ctx context.Context, owner artifact.Owner) (artifact.Claim, error)
	Begin(ctx context.Context, options artifact.TxOptions) (Tx[T], error)
	Evict(ctx context.Context, owner artifact.Owner) error
	Publish(ctx context.Context) error
	Forget(ctx context.Context) error
}

// Tx is a [Store]'s transaction, with the contracts of artifact.Tx.
type Tx[T any] interface {
	Write(ctx context.Context, items []T) error
	Commit(ctx context.Context, commit artifact.Commit) error
	Rollback(ctx context.Context) error
}

// NewTxWriter adapts a typed store.
func NewTxWriter[T any](s Store[T]) (artifact.Writer, error) {
	in, err := newInput[T]()
	return &txWriter[T]{closer{s}, in, s}, err
}

type txWriter[T any] struct {
	closer
	input[T]
	Store[T]
}

func (w *txWriter[T]) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	if err := w.bind(setup.Schema); err != nil {
		return artifact.Traits{}, err
	}
	return w.Store.Bind(ctx, setup)
}

func (w *txWriter[T]) Begin(ctx context.Context, options artifact.TxOptions) (artifact.Tx, error) {
	tx, err := w.Store.Begin(ctx, options)
	if err != nil {
		return nil, err
	}
	return typedTx[T]{tx, &w.input}, nil
}

type typedTx[T any] struct {
	Tx[T]
	input *input[T]
}

func (t typedTx[T]) Write(ctx context.Context, batch record.Batch) error {
	items, err := t.input.items(batch)
	if err != nil {
		return err
	}
	return t.Tx.Write(ctx, items)
}
