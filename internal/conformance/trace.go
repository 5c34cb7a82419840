package conformance

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

// Trace is a list of calls. The zero value is empty, and it is safe for concurrent use.
type Trace struct {
	mu    sync.Mutex
	calls []string
	grown chan struct{} // closed by the next Add, if anybody waits
}

// Add appends a call, formatted as by fmt.Sprintf.
func (tr *Trace) Add(format string, args ...any) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.calls = append(tr.calls, fmt.Sprintf(format, args...))
	if tr.grown != nil {
		close(tr.grown)
		tr.grown = nil
	}
}

// Take returns the calls so far, and empties the trace.
func (tr *Trace) Take() []string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	calls := tr.calls
	tr.calls = nil
	return calls
}

// Want takes the calls, and fails the test unless they are these, in order.
func (tr *Trace) Want(t testing.TB, want ...string) {
	t.Helper()
	if got := tr.Take(); !slices.Equal(got, want) {
		t.Errorf("calls:\n got %q\nwant %q", got, want)
	}
}

// WantAnyOrder is Want for calls that run side by side.
func (tr *Trace) WantAnyOrder(t testing.TB, want ...string) {
	t.Helper()
	got := tr.Take()
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("calls, in any order:\n got %q\nwant %q", got, want)
	}
}

// Await returns once the trace holds a call, or fails the test after
// [Patience]. An artifact may use it too, on any goroutine.
func (tr *Trace) Await(t testing.TB, call string) {
	t.Helper()
	for timeout := time.After(Patience); ; {
		tr.mu.Lock()
		if tr.grown == nil {
			tr.grown = make(chan struct{})
		}
		found, grown := slices.Contains(tr.calls, call), tr.grown
		tr.mu.Unlock()
		if found {
			return
		}
		select {
		case <-grown:
		case <-timeout:
			t.Errorf("the call %q never came", call)
			return
		}
	}
}
