package hook

import (
	"cmp"
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
)

// Items is a listener to a step that reads I and writes O. Both map to records
// as record.Layout describes, and may leave columns out.
//
// The engine works a chunk at a time, so the calls for a chunk's reads come once
// it has been read, and BeforeProcess comes for all its items before the first is
// processed. Calls for different chunks overlap in a scaled step.
//
// A record whose values do not fit I or O may be one that the step is about to
// reject. So AfterRead and BeforeProcess pass over it, a list leaves it out, and
// a call about its error is given nil. Only if the step accepts it do
// AfterProcess and AfterWrite fail, since the listener's type is then wrong.
type Items[I, O any] struct {
	Lifecycle

	BeforeRead func(ctx context.Context) error
	// AfterRead is given nil at the end of the input.
	AfterRead   func(ctx context.Context, item *I) error
	OnReadError func(ctx context.Context, err error) error

	BeforeProcess func(ctx context.Context, item I) error
	// AfterProcess is given a nil result for an item that was filtered out.
	AfterProcess   func(ctx context.Context, item I, result *O) error
	OnProcessError func(ctx context.Context, item *I, err error) error

	BeforeWrite  func(ctx context.Context, items []O) error
	AfterWrite   func(ctx context.Context, items []O) error
	OnWriteError func(ctx context.Context, items []O, err error) error

	// A skip is told just before its chunk commits. A write skips single items.
	OnSkipRead    func(ctx context.Context, origin artifact.Origin, err error) error
	OnSkipProcess func(ctx context.Context, item *I, err error) error
	OnSkipWrite   func(ctx context.Context, item *O, err error) error

	// A retry is told after the error, and before the repeat.
	OnRetryRead    func(ctx context.Context, err error) error
	OnRetryProcess func(ctx context.Context, item *I, err error) error
	OnRetryWrite   func(ctx context.Context, items []O, err error) error
}

func (items Items[I, O]) define(h *dispatcher) {
	input, inputErr := record.LayoutOf[I]()
	output, outputErr := record.LayoutOf[O]()
	l := &unroller[I, O]{items, input, output}
	h.on(artifact.Read, l.BeforeRead != nil || l.AfterRead != nil || l.OnReadError != nil, l.read)
	h.on(artifact.BeforeProcess, l.BeforeProcess != nil, l.beforeProcess)
	h.on(artifact.AfterProcess, l.AfterProcess != nil || l.OnProcessError != nil, l.afterProcess)
	h.on(artifact.BeforeWrite, l.BeforeWrite != nil, l.beforeWrite)
	h.on(artifact.AfterWrite, l.AfterWrite != nil || l.OnWriteError != nil, l.afterWrite)
	h.on(artifact.Skip, l.OnSkipRead != nil || l.OnSkipProcess != nil || l.OnSkipWrite != nil, l.skip)
	h.on(artifact.Retry, l.OnRetryRead != nil || l.OnRetryProcess != nil || l.OnRetryWrite != nil, l.retry)
	h.flaw = cmp.Or(inputErr, outputErr)
	l.Lifecycle.define(h)
}
