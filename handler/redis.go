package handler

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/partition"
)

const (
	serviceName = "remote partitioning"
	// lotSize makes the cost of a Redis transaction small beside that of its slices.
	lotSize = 32
	// stopPatience is how long a slave has to confirm a stop: its lane's grace, and
	// time to record where it stands.
	stopPatience = chunk.StopGrace + 3*time.Second
)

// request is what a slave says: a call of its lane's journal, or the result.
type request struct {
	Begin   bool                      `msgpack:"begin,omitempty"`
	Resume  *chunk.Checkpoint         `msgpack:"resume,omitempty"`
	Reject  *rejection                `msgpack:"reject,omitempty"`
	Save    *chunk.Checkpoint         `msgpack:"save,omitempty"`
	Collect *executioncontext.Context `msgpack:"collect,omitempty"`
	// These two get no response.
	Report *chunk.Progress `msgpack:"report,omitempty"`
	Result *chunk.Result   `msgpack:"result,omitempty"`
}

type rejection struct {
	First   int64          `msgpack:"first"`
	Rejects []chunk.Reject `msgpack:"rejects"`
}

// response answers a request, unless Stop is set.
type response struct {
	Stop    bool             `msgpack:"stop,omitempty"`
	Epoch   int64            `msgpack:"epoch,omitempty"`
	Saved   chunk.Checkpoint `msgpack:"saved"`
	Failure *fault.Portable  `msgpack:"failure,omitempty"`
}

// Redis sends slices to slaves. A slave has no repository: it keeps its lane's
// journal through the master.
type Redis struct{ Dial transport.Dialer }

// Mode implements [partition.Handler].
func (Redis) Mode() string { return serviceName }

// Open implements [partition.Handler].
func (r Redis) Open(ctx context.Context, step *chunk.Step) (partition.Session, error) {
	master, err := transport.Open(ctx, r.Dial, serviceName, step)
	if err != nil {
		return nil, err
	}
	if step.Batchlet {
		return redisSession{master, chunk.Unbounded}, nil
	}
	return redisSession{master, stopPatience}, nil
}

type redisSession struct {
	master       *transport.Master
	stopPatience time.Duration
}

// Window always leaves some slices in the queue, for slaves that join.
func (s redisSession) Window() int  { return s.master.Slots() + lotSize/2 }
func (s redisSession) LotSize() int { return lotSize }
func (s redisSession) Close()       { s.master.Close() }

func (s redisSession) Dispatch(ctx context.Context, lot []partition.Slice) ([]partition.Await, error) {
	offers := make([]transport.Offer, len(lot))
	for i, slice := range lot {
		offers[i] = transport.Offer{Message: transport.Message{Body: &slice.Partition}, Alone: slice.Suspect}
	}
	calls, err := s.master.Offer(ctx, offers...)
	awaits := make([]partition.Await, len(calls))
	for i, call := range calls {
		awaits[i] = func(ctx context.Context) (chunk.Result, error) {
			defer call.Close()
			result, err := s.attend(ctx, call, lot[i].Journal)
			if errors.Is(err, context.Canceled) && ctx.Err() != nil {
				return chunk.Result{Stopped: true}, nil // and not settled
			}
			return result, err
		}
	}
	return awaits, err
}

// attend keeps the journal of a slice that runs on a slave.
func (s redisSession) attend(stop context.Context, call *transport.Call, journal partition.Journal) (chunk.Result, error) {
	slave, err := call.Accepted(stop)
	if err != nil {
		return chunk.Result{}, err
	}
	journal.Log(slave)
	ctx, cancel := chunk.WithGrace(stop, s.stopPatience)
	defer cancel()
	defer context.AfterFunc(stop, func() {
		_ = call.Send(ctx, transport.Message{Body: &response{Stop: true}}) // else the lane is fenced
	})()
	for {
		var req request
		if _, err := call.Receive(ctx, &req); err != nil {
			if errors.Is(err, io.EOF) {
				err = fault.Fatal.Errorf("slave %s ended without a result", slave)
			}
			return chunk.Result{}, err
		}
		switch {
		case req.Result != nil:
			if failure := req.Result.Failure; failure != nil {
				failure.Message += " (on slave " + slave + ")"
			}
			return *req.Result, nil
		case req.Report != nil:
			journal.Report(*req.Report)
		default:
			// If this fails, Receive tells why, after any result that came first.
			_ = call.Send(ctx, transport.Message{Body: respond(ctx, journal, req)})
		}
	}
}

func respond(ctx context.Context, journal chunk.Journal, req request) *response {
	var res response
	var err error
	switch {
	case req.Begin:
		res.Epoch, res.Saved, err = journal.Begin(ctx)
	case req.Resume != nil:
		err = journal.Resume(ctx, *req.Resume)
	case req.Reject != nil:
		err = journal.Reject(ctx, req.Reject.First, req.Reject.Rejects)
	case req.Save != nil:
		err = journal.Save(ctx, *req.Save)
	case req.Collect != nil:
		err = journal.Collect(ctx, *req.Collect)
	default:
		err = fault.Fatal.Errorf("the slave's request is empty")
	}
	res.Failure = fault.Export(err)
	return &res
}
