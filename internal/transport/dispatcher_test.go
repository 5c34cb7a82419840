package transport

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

const self = "master"

func from(slave string, kind Kind, task int64) Frame {
	return Frame{Header: Header{Version: Version, Kind: kind, Master: self, Slave: slave, Task: task}}
}

func (f Frame) with(change func(*Frame)) Frame {
	change(&f)
	return f
}

func said(slave string, seq int) Frame {
	return from(slave, KindSay, 1).with(func(f *Frame) { f.Seq = seq })
}

func beats(n int, held ...Held) []Frame {
	return slices.Repeat([]Frame{from("a", KindHeartbeat, 0).with(func(f *Frame) { f.Held = held })}, n)
}

// ticks returns n like the given one, numbered from 1.
func ticks(n int, like Frame) (frames []Frame) {
	like.Header = from("", KindTick, 0).Header
	for like.Seq = 1; like.Seq <= n; like.Seq++ {
		frames = append(frames, like)
	}
	return frames
}

func (out decisions) lines() (lines []string) {
	for _, f := range out.deliver {
		lines = append(lines, fmt.Sprintf("%s %d", f.Kind, f.Seq))
	}
	for _, v := range out.end {
		how := "fail"
		if lost, ok := errors.AsType[*chunk.LostError](v.err); ok {
			how = map[bool]string{false: "lose", true: "died"}[lost.Died]
		}
		lines = append(lines, how)
	}
	for _, f := range out.cancel {
		lines = append(lines, "cancel "+f.Slave+" for "+f.Master)
	}
	for _, name := range slices.Concat(out.withdraw, out.dead) {
		lines = append(lines, "delete "+name)
	}
	return lines
}

// Each case starts with task 1 in the queue.
func TestDispatcherDecides(t *testing.T) {
	accept := from("a", KindAccept, 1)
	held := func(frames ...Frame) []Frame { return append([]Frame{accept}, frames...) }
	last := said("a", 1).with(func(f *Frame) { f.Last = true })
	newer := func(f *Frame) { f.Version++ }
	for name, c := range map[string]struct {
		frames []Frame
		want   string
	}{
		"repeats are dropped":        {held(accept, said("a", 1), said("a", 1), said("a", 2)), "accept 0, say 1, say 2"},
		"a gap loses the task":       {held(said("a", 2)), "accept 0, lose, cancel a for master"},
		"the first to accept wins":   {held(from("b", KindAccept, 1), said("b", 1)), "accept 0, cancel b for master, cancel b for master"},
		"the last word is final":     {held(last, last), "accept 0, say 1"},
		"work is given back":         {held(last.with(func(f *Frame) { f.Failure = fault.Export(ErrLeaving) })), "accept 0, lose"},
		"a lease lasts":              {held(ticks(leaseTicks, Frame{})...), "accept 0"},
		"a lease lapses":             {held(ticks(leaseTicks+1, Frame{})...), "accept 0, died, delete a"},
		"a repeated tick is no time": {held(slices.Repeat(ticks(1, Frame{}), 99)...), "accept 0"},
		"a flush kills nobody":       {held(ticks(1, Frame{Reset: true})...), "accept 0, lose, delete a"},
		"a heartbeat may cross":      {held(beats(maxDoubts-1, Held{1, 1, 0})...), "accept 0"},
		"a message never came":       {held(beats(maxDoubts, Held{1, 1, 0})...), "accept 0, lose, cancel a for master"},
		"a last word never came":     {held(beats(maxDoubts)...), "accept 0, lose, cancel a for master"},
		"an unknown task is held":    {beats(1, Held{Task: 9}), "cancel a for master"},
		"an offer waits for ever":    {ticks(999, Frame{}), ""},
		"an offer vanishes":          {ticks(1, Frame{Gone: []int64{1}}), "lose, delete entry"},
		"an answer precedes Gone":    {held(ticks(1, Frame{Gone: []int64{1}})...), "accept 0"},
		"a taker never answers":      {ticks(leaseTicks, Frame{Taken: []int64{1}}), "lose, delete entry"},
		"a predecessor's slave":      {[]Frame{accept.with(func(f *Frame) { f.Master = "old" })}, "cancel a for old"},
		"another version is ignored": {[]Frame{accept.with(newer), {}}, ""},
		"another version refuses":    {[]Frame{from("a", KindRefusal, 1).with(newer)}, "fail, delete entry"},
	} {
		d := newDispatcher(self)
		d.queued(d.offer(), "entry")
		var lines []string
		for _, frame := range c.frames {
			lines = append(lines, d.handle(frame).lines()...)
		}
		if got := strings.Join(lines, ", "); got != c.want {
			t.Errorf("%s: decided %q, want %q", name, got, c.want)
		}
	}
}
