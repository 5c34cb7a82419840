package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
)

func (a artifacts) Hooks(context.Context, executioncontext.Context) (hooks artifact.Hooks, _ error) {
	if a.hooks == nil {
		return hooks, nil
	}
	for _, definition := range a.hooks(a.host) {
		made, err := hook.New(definition)
		if err != nil {
			return hooks, err
		}
		hooks.Add(made)
	}
	return hooks, nil
}

// diary is what hooks have noted, on any host.
type diary struct {
	mu    sync.Mutex
	lines []string
}

func (d *diary) note(words ...any) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprint(words...))
	return nil
}

// want takes the lines, and compares them in any order.
func (d *diary) want(t *testing.T, lines ...string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.Sort(d.lines); !slices.Equal(d.lines, slices.Sorted(slices.Values(lines))) {
		t.Errorf("got %q, want %q", d.lines, lines)
	}
	d.lines = nil
}

// analyzer notes the data and the ends of partitions.
func (d *diary) analyzer() hook.Analyzer {
	return hook.Analyzer{
		AnalyzeData:   func(_ context.Context, data executioncontext.Context) error { return d.note("data ", textOf(data)) },
		AnalyzeStatus: func(_ context.Context, end artifact.State) error { return d.note(end.Status, " ", end.ExitStatus) },
	}
}

func setText(ctx context.Context, text string) {
	artifact.StepOf(ctx).SetData(executioncontext.Set("text", text))
}

func textOf(data executioncontext.Context) string { return executioncontext.Get[string](data, "text") }

var collectData = hook.Collector{Collect: func(ctx context.Context) (executioncontext.Context, error) {
	return artifact.StepOf(ctx).Data(), nil
}}

func TestListenersHearOfRecordsThatSlavesProcess(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		var heard diary
		w.hooks = func(on *host) []hook.Definition {
			return []hook.Definition{hook.Items[int, int]{
				OnProcessError: func(_ context.Context, n *int, _ error) error { return heard.note(*n, " on a slave: ", on != w.master) },
				OnSkipProcess:  func(_ context.Context, n *int, err error) error { return heard.note(*n, " skipped for ", err) },
			}}
		}
		w.join(2)
		w.join(2)
		w.complete()
		var want []string
		for n := range max(w.Partitions, 1) * w.PerLane {
			if refused(n) {
				want = append(want, fmt.Sprint(n, " on a slave: true"), fmt.Sprint(n, " skipped for ", n))
			}
		}
		heard.want(t, want...)
	})
}

func TestAListenersErrorOnASlaveFailsTheStep(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		w.hooks = func(*host) []hook.Definition {
			return []hook.Definition{hook.Items[int, int]{AfterWrite: func(_ context.Context, items []int) error {
				if slices.Contains(items, 9) {
					return errors.New("not nine")
				}
				return nil
			}}}
		}
		w.join(2)
		counts, err := w.execute()
		if !artifact.HookFailed.Has(err) {
			t.Fatalf("got %v, want the listener's error", err)
		}
		w.checkHalfDone(counts)
		w.hooks = nil
		w.complete()
	})
}

func TestAPartitionsDataOutlivesItsSlaveAndReachesTheAnalyzer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, plan{Partitions: 1, PerLane: 10, Size: 4, MaxRuns: 3, Target: transactional})
		var heard diary
		w.hooks = func(*host) []hook.Definition {
			return []hook.Definition{collectData, heard.analyzer(), hook.Lifecycle{AfterChunk: func(ctx context.Context) error {
				setText(ctx, textOf(artifact.StepOf(ctx).Data())+"x")
				return nil
			}}}
		}
		first := w.join(1)
		w.at(6, func(_ context.Context, on *host) {
			if on == first {
				on.kill()
				w.join(1)
			}
		})
		w.complete()
		heard.want(t, "data x", "data xx", "data xxx", "COMPLETED COMPLETED")
	})
}

func TestBatchletsOnSlavesAreStoppedTakenOverAndCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, plan{Partitions: 2, MaxRuns: 3, Batchlet: true})
		var heard diary
		var run func(context.Context, *host) string
		w.hooks = func(on *host) []hook.Definition {
			return []hook.Definition{collectData, heard.analyzer(), hook.Batchlet{Run: func(ctx context.Context) (string, error) { return run(ctx, on), nil }}}
		}
		first := w.join(2)

		run = func(ctx context.Context, _ *host) string {
			setText(ctx, "half")
			<-ctx.Done()
			time.Sleep(time.Minute) // longer than any grace
			return ""
		}
		time.AfterFunc(10*time.Second, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.master.drain()
		})
		if _, err := w.execute(); !errors.Is(err, chunk.ErrStopped) {
			t.Fatalf("got %v, want a stop", err)
		}
		heard.want(t, "data half", "data half", "STOPPED STOPPED", "STOPPED STOPPED")

		run = func(ctx context.Context, on *host) string {
			if on == first {
				on.kill()
				w.join(1)
			}
			return "from " + textOf(artifact.StepOf(ctx).Data())
		}
		if _, err := w.execute(); err != nil {
			t.Fatal(err)
		}
		heard.want(t, "data half", "data half", "COMPLETED from half", "COMPLETED from half")
	})
}

func TestABatchletOnASlaveSharesItsStepsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, plan{Partitions: 1, MaxRuns: 3, Batchlet: true, Undivided: true})
		var heard diary
		w.hooks = func(*host) []hook.Definition {
			return []hook.Definition{
				hook.Lifecycle{
					BeforeStep: func(ctx context.Context) error { setText(ctx, "there"); return nil },
					AfterStep: func(ctx context.Context) error {
						state := artifact.StepOf(ctx).State()
						return heard.note(state.ExitStatus, ": ", textOf(state.Data))
					},
				},
				hook.Batchlet{Run: func(ctx context.Context) (string, error) {
					setText(ctx, textOf(artifact.StepOf(ctx).Data())+" and back")
					return "done", nil
				}},
			}
		}
		w.join(1)
		if _, err := w.execute(); err != nil {
			t.Fatal(err)
		}
		heard.want(t, "done: there and back")
	})
}
