package transport

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// dispatcher makes a master's decisions. It is a function of the events that it
// is given: it does no I/O and reads no clock.
//
// Its time is the master's own ticks, which come back through the stream that
// holds the slaves' heartbeats. So a Redis that is down, or a master that is
// frozen or behind, stops the clock and gets no slave taken for dead.
type dispatcher struct {
	master   string
	now      int // ticks that have come back
	lastTick int
	lastTask int64
	tasks    map[int64]*task
	slaves   map[string]*slaveState
}

type task struct {
	entry     string // in the queue, once known
	offeredAt int
	slave     string // empty until one accepts
	// sent and received are the last Seq in each direction, and sentEarlier is
	// what sent was at the previous heartbeat.
	sent, sentEarlier, received int
	// doubts counts the ticks or heartbeats in a row that found something missing.
	doubts int
}

type slaveState struct{ slots, heardAt int }

// maxDoubts allows for a heartbeat that crossed a message, and for one more.
const maxDoubts = 3

// decisions is what the master is to do about an event.
type decisions struct {
	// deliver holds accepts and messages for their conversations.
	deliver []Frame
	end     []verdict
	// cancel holds frames for slaves.
	cancel []Frame
	// withdraw holds queue entries, and dead slaves' names.
	withdraw, dead []string
}

type verdict struct {
	task int64
	err  error
}

func newDispatcher(master string) *dispatcher {
	return &dispatcher{master: master, tasks: map[int64]*task{}, slaves: map[string]*slaveState{}}
}

// offer returns the number of a new task.
func (d *dispatcher) offer() int64 {
	d.lastTask++
	d.tasks[d.lastTask] = &task{offeredAt: d.now}
	return d.lastTask
}

// queued notes a task's entry in the queue.
func (d *dispatcher) queued(id int64, entry string) {
	if t := d.tasks[id]; t != nil {
		t.entry, t.offeredAt = entry, d.now
	}
}

// say addresses and numbers a message. It reports false unless a slave holds the task.
func (d *dispatcher) say(id int64, frame *Frame) bool {
	t := d.tasks[id]
	if t == nil || t.slave == "" {
		return false
	}
	t.sent++
	frame.Master, frame.Slave, frame.Task, frame.Seq = d.master, t.slave, id, t.sent
	return true
}

// close calls a task off. One that a slave holds goes on until that slave's last word.
func (d *dispatcher) close(id int64, force bool) (out decisions) {
	switch t := d.tasks[id]; {
	case t == nil:
	case t.slave == "" || force:
		d.finish(&out, id, &chunk.LostError{Reason: "the task was called off"})
	default:
		out.callOff(d.master, t.slave, id)
	}
	return out
}

// overdue returns up to limit of the oldest offers that have waited for a whole tick.
func (d *dispatcher) overdue(limit int) (ids []int64, entries []string) {
	for _, id := range d.ids() {
		if t := d.tasks[id]; t.slave == "" && t.entry != "" && d.now > t.offeredAt && len(ids) < limit {
			ids, entries = append(ids, id), append(entries, t.entry)
		}
	}
	return ids, entries
}

// slots returns the concurrency of the slaves that have been heard from.
func (d *dispatcher) slots() (sum int) {
	for _, s := range d.slaves {
		sum += s.slots
	}
	return sum
}

func (d *dispatcher) ids() []int64 { return slices.Sorted(maps.Keys(d.tasks)) }

// handle takes a frame from the reply stream.
func (d *dispatcher) handle(f Frame) (out decisions) {
	t := d.tasks[f.Task]
	switch {
	case f.Kind == KindRefusal && f.Master == d.master && t != nil && t.slave == "":
		d.finish(&out, f.Task, fault.Fatal.Errorf("slave %s speaks version %d, and this master %d; run the same release of Millrace on both, "+
			"or give each release a --queue of its own", f.Slave, f.Version, Version))
	case f.Version != Version:
	case f.Kind == KindTick:
		d.tick(&out, f)
	case f.Slave == "":
	case f.Master != d.master:
		out.disown(f)
	default:
		d.hear(&out, f, t)
	}
	return out
}

func (d *dispatcher) hear(out *decisions, f Frame, t *task) {
	if d.slaves[f.Slave] == nil {
		d.slaves[f.Slave] = &slaveState{}
	}
	slave := d.slaves[f.Slave]
	if slave.heardAt = d.now; f.Slots > 0 {
		slave.slots = min(f.Slots, chunk.MaxWindow)
	}
	switch {
	case f.Kind == KindHeartbeat:
		d.heartbeat(out, f)
	case f.Kind == KindAccept && t != nil && t.slave == "":
		t.slave, t.doubts = f.Slave, 0
		f.Last = false // only a message ends a task
		out.deliver = append(out.deliver, f)
	case t == nil || t.slave != f.Slave:
		out.disown(f)
	case f.Kind != KindSay || f.Seq <= t.received: // a repeat
	case f.Seq > t.received+1:
		d.lose(out, f.Task, "a message from slave %s was lost", f.Slave)
	case givenBack.Has(f.Failure.Err()):
		delete(d.tasks, f.Task)
		out.end = append(out.end, verdict{f.Task, &chunk.LostError{Reason: fmt.Sprintf("slave %s gave the work back: %s", f.Slave, f.Failure.Message)}})
	default:
		t.received++
		if out.deliver = append(out.deliver, f); f.Last {
			delete(d.tasks, f.Task)
		}
	}
}

func (d *dispatcher) heartbeat(out *decisions, f Frame) {
	listed := make(map[int64]Held, len(f.Held))
	for _, held := range f.Held {
		if listed[held.Task] = held; d.tasks[held.Task] == nil || d.tasks[held.Task].slave != f.Slave {
			out.callOff(f.Master, f.Slave, held.Task)
		}
	}
	for _, id := range d.ids() {
		t := d.tasks[id]
		if t.slave != f.Slave {
			continue
		}
		held, isHeld := listed[id]
		if t.doubts++; isHeld && held.Sent <= t.received && held.Received >= t.sentEarlier {
			t.doubts = 0
		}
		if t.sentEarlier = t.sent; t.doubts >= maxDoubts {
			d.lose(out, id, "a message to or from slave %s was lost", f.Slave)
		}
	}
}

func (d *dispatcher) tick(out *decisions, f Frame) {
	if f.Master != d.master || f.Seq <= d.lastTick {
		return
	}
	d.now, d.lastTick = d.now+1, f.Seq
	for _, name := range slices.Sorted(maps.Keys(d.slaves)) {
		if f.Reset || d.now-d.slaves[name].heardAt > leaseTicks {
			delete(d.slaves, name)
			out.dead = append(out.dead, name)
		}
	}
	for _, id := range d.ids() {
		switch t := d.tasks[id]; {
		case f.Reset && (t.slave != "" || t.entry != ""):
			d.lose(out, id, "Redis has lost its data")
		case t.slave != "" && d.slaves[t.slave] == nil:
			d.finish(out, id, &chunk.LostError{Reason: fmt.Sprintf("slave %s died or fell silent", t.slave), Died: true})
		case t.slave != "":
		case slices.Contains(f.Gone, id):
			// A slave answers before it deletes the entry, so the answer would be here.
			d.lose(out, id, "the work vanished from the queue")
		case slices.Contains(f.Taken, id):
			if t.doubts++; t.doubts >= leaseTicks-1 {
				d.lose(out, id, "the slave that took the work never answered")
			}
		}
	}
}

func (d *dispatcher) lose(out *decisions, id int64, format string, args ...any) {
	d.finish(out, id, &chunk.LostError{Reason: fmt.Sprintf(format, args...)})
}

// finish ends a task before its slave's last word.
func (d *dispatcher) finish(out *decisions, id int64, err error) {
	t := d.tasks[id]
	delete(d.tasks, id)
	out.end = append(out.end, verdict{id, err})
	switch {
	case d.slaves[t.slave] != nil:
		out.callOff(d.master, t.slave, id)
	case t.slave == "" && t.entry != "":
		out.withdraw = append(out.withdraw, t.entry)
	}
}

// disown calls off the tasks that a frame is about, as they are not its slave's.
func (out *decisions) disown(f Frame) {
	if f.Task != 0 && !f.Last {
		out.callOff(f.Master, f.Slave, f.Task)
	}
	for _, held := range f.Held {
		out.callOff(f.Master, f.Slave, held.Task)
	}
}

func (out *decisions) callOff(master, slave string, id int64) {
	out.cancel = append(out.cancel, Frame{Header: Header{Version: Version, Kind: KindCancel, Master: master, Slave: slave, Task: id}})
}
