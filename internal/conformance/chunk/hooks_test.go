package chunk_test

import (
	"context"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
)

// at, with and withTwo return callbacks that trace their name and arguments.
func at(p probe, name string) func(context.Context) error {
	return func(ctx context.Context) error { return p.call(ctx, name) }
}

func with[A any](p probe, name string) func(context.Context, A) error {
	return func(ctx context.Context, a A) error { return p.call(ctx, name, a) }
}

func withTwo[A, B any](p probe, name string) func(context.Context, A, B) error {
	return func(ctx context.Context, a A, b B) error { return p.call(ctx, name, a, b) }
}

func listener(p probe) hook.Definition {
	return hook.Items[int, int]{
		Lifecycle: hook.Lifecycle{
			BeforeJob: at(p, "beforeJob"), AfterJob: at(p, "afterJob"), BeforeStep: at(p, "beforeStep"), AfterStep: at(p, "afterStep"),
			BeforeChunk: at(p, "beforeChunk"), AfterChunk: at(p, "afterChunk"), OnChunkError: with[error](p, "chunkError"),
		},
		BeforeRead: at(p, "beforeRead"), AfterRead: with[*int](p, "afterRead"), OnReadError: with[error](p, "readError"),
		BeforeProcess: with[int](p, "beforeProcess"), AfterProcess: withTwo[int, *int](p, "afterProcess"), OnProcessError: withTwo[*int, error](p, "processError"),
		BeforeWrite: with[[]int](p, "beforeWrite"), AfterWrite: with[[]int](p, "afterWrite"), OnWriteError: withTwo[[]int, error](p, "writeError"),
		OnSkipRead:    func(ctx context.Context, _ artifact.Origin, err error) error { return p.call(ctx, "skipRead", err) },
		OnSkipProcess: withTwo[*int, error](p, "skipProcess"), OnSkipWrite: withTwo[*int, error](p, "skipWrite"),
		OnRetryRead:    with[error](p, "retryRead"),
		OnRetryProcess: withTwo[*int, error](p, "retryProcess"), OnRetryWrite: withTwo[[]int, error](p, "retryWrite"),
	}
}

// pairs ends a chunk after two reads, and gives it ten seconds.
func pairs(p probe) hook.Definition {
	var reads int
	return hook.CheckpointAlgorithm{
		Timeout: func(ctx context.Context) (time.Duration, error) { return 10 * time.Second, p.call(ctx, "timeout") },
		Begin:   func(ctx context.Context) error { reads = 0; return p.call(ctx, "beginCheckpoint") },
		Ready:   func(ctx context.Context) (bool, error) { reads++; return reads == 2, p.call(ctx, "ready") },
		End:     at(p, "endCheckpoint"),
	}
}

func worker(p probe) hook.Definition {
	return hook.Batchlet{Run: func(ctx context.Context) (string, error) { return "", p.call(ctx, "run") }, Stop: at(p, "stop")}
}

func decider(p probe) hook.Definition {
	return hook.Decider{Decide: func(ctx context.Context, _ []artifact.State) (string, error) { return "on", p.call(ctx, "decide") }}
}

// collector notes its partition and the number of its call.
func collector(p probe) hook.Definition {
	var calls int
	return hook.Collector{Collect: func(ctx context.Context) (executioncontext.Context, error) {
		calls++
		return executioncontext.New(executioncontext.Set("note", p.suffix[1:]+strconv.Itoa(calls))), p.call(ctx, "collect")
	}}
}

func analyzer(p probe) hook.Definition {
	return hook.Analyzer{
		AnalyzeData: func(ctx context.Context, data executioncontext.Context) error {
			return p.call(ctx, "data", noted(data))
		},
		AnalyzeStatus: func(ctx context.Context, partition artifact.State) error {
			return p.call(ctx, "status", partition.Status, partition.ExitStatus)
		},
	}
}

func reducer(p probe) hook.Definition {
	return hook.Reducer{
		Begin: at(p, "beginPartitions"), BeforeCompletion: at(p, "beforeCompletion"), Rollback: at(p, "rollbackPartitions"),
		AfterCompletion: with[bool](p, "afterCompletion"),
	}
}
