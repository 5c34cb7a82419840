package transport

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/millrace/millrace/core/fault"
)

// observer is what a master's calls know from the dispatcher's decisions alone.
type observer map[int64]*observed

type observed struct {
	slave string
	seq   int
}

// follow fails unless each task has one slave, whose messages come once and in
// order, and one end, after which nothing comes.
func (open observer) follow(out decisions) error {
	for _, f := range out.deliver {
		switch task := open[f.Task]; {
		case task == nil || f.Master != self || f.Version != Version:
			return fmt.Errorf("delivered the stale %+v", f)
		case f.Kind == KindAccept && task.slave == "":
			task.slave = f.Slave
		case f.Kind == KindSay && f.Slave == task.slave && f.Seq == task.seq+1:
			task.seq++
		default:
			return fmt.Errorf("delivered %+v after %+v", f, task)
		}
		if f.Last {
			delete(open, f.Task)
		}
	}
	for _, v := range out.end {
		if open[v.task] == nil || v.err == nil {
			return fmt.Errorf("ended task %d again, or with no cause", v.task)
		}
		delete(open, v.task)
	}
	for _, f := range out.cancel {
		if f.Slave == "" {
			return fmt.Errorf("called task %d off with no slave", f.Task)
		}
	}
	return nil
}

// randomFrame is often what the dispatcher waits for, and often nearly so.
func randomFrame(r *rand.Rand, d *dispatcher) Frame {
	rarely := func() bool { return r.IntN(12) == 0 }
	task := func() int64 { return d.lastTask + 1 - r.Int64N(4) }
	kinds := []Kind{KindAccept, KindAccept, KindSay, KindSay, KindSay, KindSay, KindHeartbeat, KindTick, KindTick, KindRefusal, KindOffer, KindCancel}
	f := from([]string{"a", "a", "a", "b", ""}[r.IntN(5)], kinds[r.IntN(len(kinds))], task())
	f.Seq, f.Slots, f.Last, f.Reset = r.IntN(3), r.IntN(5)-1, rarely(), rarely()
	if t := d.tasks[f.Task]; f.Kind == KindTick {
		f.Seq += d.lastTick
	} else if t != nil {
		f.Seq += t.received
	}
	f.Held, f.Taken = []Held{{task(), r.IntN(3), r.IntN(3)}}, []int64{task()}
	if rarely() {
		f.Gone, f.Failure = []int64{task()}, fault.Export(ErrLeaving)
	}
	if rarely() {
		f.Master = "old"
	}
	if rarely() {
		f.Version++
	}
	return f
}

func playRandomEvents(seed uint64) (history []decisions, err error) {
	r, d, open := rand.New(rand.NewPCG(seed, 0)), newDispatcher(self), observer{}
	follow := func(out decisions) {
		if history = append(history, out); err == nil {
			err = open.follow(out)
		}
		if err == nil && len(open) != len(d.tasks) {
			err = fmt.Errorf("%d calls are open for %d tasks", len(open), len(d.tasks))
		}
	}
	for range 150 {
		switch r.IntN(16) {
		case 0, 1:
			id := d.offer()
			open[id] = &observed{}
			d.queued(id, fmt.Sprint(id))
		case 2:
			follow(d.close(d.lastTask-r.Int64N(3), r.IntN(2) == 0))
		case 3:
			d.say(d.lastTask-r.Int64N(3), &Frame{})
		default:
			follow(d.handle(randomFrame(r, d)))
		}
	}
	// Once all slaves are silent, nothing may be left waiting.
	for _, tick := range ticks(leaseTicks+1, Frame{}) {
		tick.Seq = d.lastTick + 1
		tick.Taken, _ = d.overdue(len(d.tasks))
		follow(d.handle(tick))
	}
	if err == nil && len(open)+len(d.slaves) > 0 {
		err = fmt.Errorf("%d tasks and %d slaves outlived a lease", len(open), len(d.slaves))
	}
	return history, err
}

func TestDispatcherKeepsItsPromisesOnAnyEvents(t *testing.T) {
	for seed := range uint64(2000) {
		history, err := playRandomEvents(seed)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if again, _ := playRandomEvents(seed); !reflect.DeepEqual(history, again) {
			t.Fatalf("seed %d: the same events led to other decisions", seed)
		}
	}
}
