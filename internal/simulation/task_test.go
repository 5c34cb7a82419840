package simulation

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/remotechunk"
)

// rig is a master and a slave of three slots, with no step on top.
type rig struct {
	*world
	*transport.Master
	serve  func(context.Context, *transport.Task) (transport.Message, error)
	closed atomic.Int32
}

type rigWorker struct{ *rig }

func (r rigWorker) Close() error { r.closed.Add(1); return nil }

func (r rigWorker) Serve(ctx context.Context, task *transport.Task) (transport.Message, error) {
	return r.serve(ctx, task)
}

func withRig(t *testing.T, service, key string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{world: newWorld(t, 1, plan{})}
		h := newHost(r.ctx)
		slave := &transport.Slave{Bus: link{r.bus, h}, Name: "a", Slots: 3, Factory: artifacts{r.world, h}, Services: []transport.Service{
			{Name: "known", Open: func(*chunk.Step) transport.Worker { return rigWorker{r} }},
		}}
		r.processes.Go(func() { slave.Run(h.life, h.stopping) })
		var err error
		if r.Master, err = transport.Open(r.ctx, r.dialer(r.master), service, &chunk.Step{Key: key}); err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		test(t, r)
	})
}

func (r *rig) offer(offers ...transport.Offer) []*transport.Call {
	calls, err := r.Offer(r.ctx, offers...)
	if err != nil {
		r.t.Fatal(err)
	}
	return calls
}

func TestSlavesErrorReachesTheMasterWithItsClass(t *testing.T) {
	for _, c := range []struct {
		service, key string
		serve        func() (transport.Message, error)
		class        fault.Class
		text         string
	}{
		{"unknown", chunk.NewKey(), nil, fault.Fatal, `no service "unknown"`},
		{"known", "../key", nil, fault.Fatal, "key is malformed"},
		{"known", chunk.NewKey(), func() (transport.Message, error) { panic("oops") }, fault.Panic, "oops"},
		{"known", chunk.NewKey(), func() (m transport.Message, _ error) { return m, fault.Deadlock.Errorf("stuck") }, fault.Deadlock, "on slave a: stuck"},
		{"known", chunk.NewKey(), func() (transport.Message, error) {
			return transport.Message{Data: make([]byte, transport.MaxMessageBytes+1)}, nil
		}, fault.Fatal, "set a smaller chunk"},
	} {
		withRig(t, c.service, c.key, func(t *testing.T, r *rig) {
			r.serve = func(context.Context, *transport.Task) (transport.Message, error) { return c.serve() }
			if _, err := r.offer(transport.Offer{})[0].Receive(r.ctx, new(any)); !c.class.Has(err) || !strings.Contains(err.Error(), c.text) {
				t.Errorf("got %v, want %q of class %s", err, c.text, c.class.Name())
			}
		})
	}
}

func TestSlaveKeepsToItsSlotsAndRunsASuspectAlone(t *testing.T) {
	withRig(t, "known", chunk.NewKey(), func(t *testing.T, r *rig) {
		var atWork atomic.Int32
		r.serve = func(context.Context, *transport.Task) (transport.Message, error) {
			atWork.Add(1)
			defer atWork.Add(-1)
			time.Sleep(time.Second)
			beside := atWork.Load()
			time.Sleep(time.Second)
			return transport.Message{Body: beside}, nil
		}
		want := []int{3, 3, 3, 1, 1, 2, 2}
		for i, call := range r.offer([]transport.Offer{4: {Alone: true}, 6: {}}...) {
			var got int
			if _, err := call.Receive(r.ctx, &got); err != nil || got != want[i] {
				t.Errorf("task %d was one of %d, want %d: %v", i, got, want[i], err)
			}
		}
	})
}

func TestSlaveDropsWorkThatNobodyWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		leave  func(*rig, *transport.Call)
		within time.Duration
	}{
		"call closed":     {func(_ *rig, call *transport.Call) { call.Close() }, 10 * latency},
		"master killed":   {func(r *rig, _ *transport.Call) { r.master.kill() }, sessionLife + 2*time.Second},
		"Redis goes down": {func(r *rig, _ *transport.Call) { r.bus.outage(30 * time.Second) }, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, "known", chunk.NewKey(), func(t *testing.T, r *rig) {
				dropped := make(chan time.Time, 1)
				r.serve = func(ctx context.Context, _ *transport.Task) (transport.Message, error) {
					<-ctx.Done()
					dropped <- time.Now()
					return transport.Message{}, ctx.Err()
				}
				call := r.offer(transport.Offer{})[0]
				if _, err := call.Accepted(r.ctx); err != nil {
					t.Fatal(err)
				}
				if call.Send(r.ctx, transport.Message{Data: []byte{1}}) == nil {
					t.Error("data was sent that cannot arrive")
				}
				start := time.Now()
				c.leave(r, call)
				if took := (<-dropped).Sub(start); took > c.within {
					t.Errorf("the work went on for %s", took)
				}
				r.Close()
				if time.Sleep(time.Minute); r.closed.Load() != 1 {
					t.Errorf("the worker was closed %d times", r.closed.Load())
				}
			})
		})
	}
}

func TestStatefulWriterNeedsPartitions(t *testing.T) {
	eachMode(t, func(t *testing.T, w *world) {
		w.Target, w.Stateful = plain, true
		w.join(2)
		if w.Partitions > 0 {
			w.complete()
		} else if _, err := w.execute(); err == nil || err.Error() != remotechunk.ErrStateful.Error() || len(w.table.snapshot()) > 0 {
			t.Errorf("wrote %v, and ended with %v", w.table.snapshot(), err)
		}
	})
}
