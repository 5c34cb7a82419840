package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// promptly bounds the calls that nobody can cancel.
const promptly = 10 * time.Second

type none = protocol.None

// remote is an instance or a transaction in a plugin's process.
type remote struct {
	process *process
	id      protocol.ID
	title   string // as in: reader "csv"
	// untimed exempts calls from the configured timeout.
	untimed bool
}

// call calls a method of r, and holds a good result to the checks.
func call[Args, Result any](ctx context.Context, r remote, m protocol.Method[Args, Result], args Args, checks ...func(Result) error) (Result, error) {
	reply, err := exchange(ctx, r, m, args)
	if err != nil || reply.Error != nil {
		return reply.Result, cmp.Or(err, reply.Error.Err())
	}
	for _, check := range checks {
		if err := check(reply.Result); err != nil {
			var zero Result
			return zero, r.faulty(string(m), err)
		}
	}
	return reply.Result, nil
}

// tell calls a method that has no result.
func tell[Args any](ctx context.Context, r remote, m protocol.Method[Args, none], args Args) error {
	_, err := call(ctx, r, m, args)
	return err
}

// exchange returns the plugin's reply, or why there is none.
func exchange[Args, Result any](ctx context.Context, r remote, m protocol.Method[Args, Result], args Args) (protocol.Reply[Result], error) {
	p := r.process
	if p.life.Err() != nil {
		<-p.gone
		return protocol.Reply[Result]{}, p.obituary
	}
	if limit := p.config.CallTimeout; limit > 0 && !r.untimed {
		defer p.within(limit, "did not answer "+r.method(string(m)))()
	}
	reply, err := m.Call(ctx, p.conn, r.id, args)
	if err == nil {
		return reply, nil
	}
	code := status.Code(err)
	if code == codes.Unavailable {
		p.end(errLost)
	}
	switch _, timed := ctx.Deadline(); {
	case ctx.Err() != nil:
		return reply, fault.Interrupted.Wrap(ctx.Err())
	case p.life.Err() != nil:
		<-p.gone
		return reply, p.obituary
	case timed && (code == codes.DeadlineExceeded || code == codes.Canceled): // the plugin's clock was first
		return reply, fault.Interrupted.Wrap(context.DeadlineExceeded)
	case code == codes.Unimplemented:
		return reply, r.faulty(string(m), errors.ErrUnsupported)
	}
	return reply, r.faulty(string(m), errors.New(status.Convert(err).Message()))
}

// blaming passes on the error of a call on so many records, unless it blames
// one that is not among them.
func (r remote) blaming(method string, records int, err error) error {
	if index, ok := fault.ItemOf(err); ok && (index < 0 || index >= records) {
		return r.faulty(method, fmt.Errorf("it blames record %d of %d for: %s", index, records, err.Error()))
	}
	return err
}

// faulty returns the error for a reply that breaks the protocol.
func (r remote) faulty(method string, err error) error {
	return fault.Fatal.Errorf("plugin %s is faulty: %s: %w", r.process.path, r.method(method), err)
}

func (r remote) method(name string) string {
	if r.title == "" {
		return name
	}
	return name + " of " + r.title
}

// release ends r in bounded time, whatever became of the caller's context.
func (r remote) release(m protocol.Method[none, none]) error {
	defer r.process.within(promptly, "did not answer "+r.method(string(m)))()
	return tell(context.Background(), r, m, none{})
}

// instance is an artifact in a plugin.
type instance struct {
	remote
	takes record.Schema
}

// Takes implements item.Taker.
func (i instance) Takes() record.Schema { return i.takes }

// Close returns once the plugin has stopped working for the instance. That is
// so if the process is dead, which is thus no error.
func (i instance) Close() error {
	if err := i.release(protocol.Close); i.process.life.Err() == nil {
		return err
	}
	return nil
}
