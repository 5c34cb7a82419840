package hook

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/executioncontext"
)

// Collector runs in each partition, and sends data to the step's [Analyzer].
// Data that is on its way at a crash is lost.
type Collector struct {
	// Collect is required. It follows each commit, or the partition's batchlet.
	Collect func(ctx context.Context) (executioncontext.Context, error)
	Close   func() error
}

func (c Collector) define(h *dispatcher) {
	h.require(c.Collect != nil, "Collector.Collect")
	h.close = c.Close
	h.handlers[artifact.Collect] = func(ctx context.Context, _ artifact.Event) (artifact.Reply, error) {
		data, err := c.Collect(ctx)
		return artifact.Reply{Data: data}, err
	}
}

// Analyzer hears from a step's partitions, on the master. Its calls never overlap.
type Analyzer struct {
	// AnalyzeData is given what a [Collector] returned.
	AnalyzeData func(ctx context.Context, data executioncontext.Context) error
	// AnalyzeStatus is told how a partition ended, after its last data.
	AnalyzeStatus func(ctx context.Context, partition artifact.State) error
	Close         func() error
}

func (a Analyzer) define(h *dispatcher) {
	h.close = a.Close
	h.on(artifact.AnalyzeData, a.AnalyzeData != nil, func(ctx context.Context, event artifact.Event) error {
		return a.AnalyzeData(ctx, event.Data)
	})
	h.on(artifact.AnalyzeStatus, a.AnalyzeStatus != nil, func(ctx context.Context, event artifact.Event) error {
		return a.AnalyzeStatus(ctx, event.Steps[0])
	})
}

// Reducer encloses all the partitions of a step, on the master.
type Reducer struct {
	// Begin precedes the partitioner.
	Begin func(ctx context.Context) error
	// BeforeCompletion follows the partitions if all completed, and otherwise
	// Rollback does.
	BeforeCompletion func(ctx context.Context) error
	Rollback         func(ctx context.Context) error
	// AfterCompletion comes last.
	AfterCompletion func(ctx context.Context, committed bool) error
	Close           func() error
}

func (r Reducer) define(h *dispatcher) {
	h.close = r.Close
	h.at(artifact.BeginPartitions, r.Begin)
	h.at(artifact.BeforeCompletion, r.BeforeCompletion)
	h.at(artifact.Rollback, r.Rollback)
	h.on(artifact.AfterCompletion, r.AfterCompletion != nil, func(ctx context.Context, event artifact.Event) error {
		return r.AfterCompletion(ctx, event.Committed)
	})
}
