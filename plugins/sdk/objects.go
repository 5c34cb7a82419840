package sdk

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/internal/telemetry"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// object is an instance or a transaction that the host holds.
//
// The host does not wait for a call that it has cancelled, so its next call
// may arrive early. The locks give the artifact the order that it would see if
// it were compiled in.
type object struct {
	value any
	// life has the scope, the logger and the contexts as they were when the object
	// was made, and ends with the object.
	life context.Context
	// release closes or rolls back the value.
	release func(context.Context) error

	inUse sync.RWMutex // read-locked by each call, and locked to end the object
	turn  sync.Mutex   // held by calls that must not overlap
	ended bool
}

// manner says how a method's calls relate to others.
type manner int

const (
	concurrent manner = iota
	inTurn
	// opening is inTurn, with a context that lasts as long as the object: a
	// reader may start a query in Open, and fetch its rows in later calls.
	opening
)

// use runs one call on o.
func (o *object) use(call context.Context, how manner, run func(context.Context) error) error {
	o.inUse.RLock()
	defer o.inUse.RUnlock()
	if how != concurrent {
		o.turn.Lock()
		defer o.turn.Unlock()
	}
	if o.ended {
		return errGone
	}
	if how == opening {
		return during(call, o.life, run)
	}
	return during(call, context.WithoutCancel(o.life), run)
}

// during gives run a child of parent that is cancelled if the host cancels the
// call. gRPC's own context will not do, since it also ends on success.
func during(call, parent context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(telemetry.Carry(call, recap.SheetOf(call).Attach(parent)))
	if call.Err() != nil {
		cancel()
	}
	defer context.AfterFunc(call, cancel)()
	return run(ctx)
}

var errGone = fault.Interrupted.Errorf("the artifact is closed, or its transaction has ended")

// objects is the table of what the host holds.
type objects struct {
	mu   sync.Mutex
	byID map[protocol.ID]*object
}

// add takes o in, unless the call that made it was cancelled. The host ends the
// ID after any call that it cancels, so o is released one way or the other.
func (t *objects) add(call context.Context, id protocol.ID, o *object) error {
	t.mu.Lock()
	err := call.Err()
	if err == nil {
		t.byID[id] = o
	}
	t.mu.Unlock()
	if err != nil {
		return errors.Join(err, o.release(context.WithoutCancel(o.life)))
	}
	return nil
}

func (t *objects) get(id protocol.ID) (*object, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, ok := t.byID[id]
	return o, ok
}

func (t *objects) remove(id protocol.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byID, id)
}

// end waits for an object's calls and runs the last one. The object stays in
// the table meanwhile, so a rollback waits for a commit that the host gave up on.
func (t *objects) end(call context.Context, id protocol.ID, last func(context.Context, *object) error) (found bool, err error) {
	o, ok := t.get(id)
	if !ok {
		return false, nil
	}
	defer t.remove(id)
	o.inUse.Lock()
	defer o.inUse.Unlock()
	if o.ended {
		return false, nil
	}
	o.ended = true
	return true, during(call, context.WithoutCancel(o.life), func(ctx context.Context) error { return last(ctx, o) })
}
