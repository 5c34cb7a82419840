package artifact

import (
	"context"
	"sync"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
)

// State is a job's or a step's [Context] at one moment.
type State struct {
	Name string `msgpack:"name"`
	// ID is that of the job's execution, or of the step's.
	ID       int64 `msgpack:"id"`
	Instance int64 `msgpack:"instance"`
	// Properties holds the job's or the step's own, less those with secrets.
	Properties map[string]string `msgpack:"properties,omitempty"`
	// Status is STARTED until the work has ended, and then how it ended.
	Status string `msgpack:"status"`
	// ExitStatus is empty until something sets it.
	ExitStatus string `msgpack:"exitStatus,omitempty"`
	// Data is a step's persistent user data. A job's is that of its steps so far,
	// a later step's over an earlier one's.
	Data executioncontext.Context `msgpack:"data"`
	// Metrics and Failure are set once the work has ended.
	Metrics Metrics         `msgpack:"metrics"`
	Failure *fault.Portable `msgpack:"failure,omitempty"`
}

// Metrics is the eight counters of JSR 352. They cover one execution of a step,
// with all its partitions, and only chunks that committed.
type Metrics struct {
	// Read leaves out the records that could not be read.
	Read         int64 `msgpack:"read" json:"read"`
	Write        int64 `msgpack:"write" json:"write"`
	Filter       int64 `msgpack:"filter" json:"filter"`
	Commit       int64 `msgpack:"commit" json:"commit"`
	Rollback     int64 `msgpack:"rollback" json:"rollback"`
	ReadSkips    int64 `msgpack:"readSkips" json:"readSkips"`
	ProcessSkips int64 `msgpack:"processSkips" json:"processSkips"`
	WriteSkips   int64 `msgpack:"writeSkips" json:"writeSkips"`
}

// Context is what the artifacts of a running job, or step, share. It is safe
// for concurrent use.
//
// Each branch of a split and each partition has a copy of the job's, and each
// partition has a step context of its own. A slave that is sent chunks has
// copies whose changes stay there.
type Context struct {
	mu        sync.Mutex
	state     State
	secrets   map[string]string
	transient any
	err       error
}

// NewContext returns a context. secrets holds the properties that must not
// leave this process.
func NewContext(state State, secrets map[string]string) *Context {
	return &Context{state: state, secrets: secrets, err: state.Failure.Err()}
}

// Fork returns a copy.
func (c *Context) Fork() *Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Context{state: c.state, secrets: c.secrets, transient: c.transient, err: c.err}
}

// State returns the context as it is now.
func (c *Context) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Update changes the state. The runtime uses it; artifacts have the setters.
func (c *Context) Update(change func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
}

// Property returns one of the job's or the step's own properties, or "".
func (c *Context) Property(name string) string {
	if secret, ok := c.secrets[name]; ok {
		return secret
	}
	return c.State().Properties[name]
}

// SetExitStatus sets the text that transitions match. It changes no status.
func (c *Context) SetExitStatus(status string) { c.Update(func(s *State) { s.ExitStatus = status }) }

// Data returns State.Data.
func (c *Context) Data() executioncontext.Context { return c.State().Data }

// SetData adds to a step's persistent data, which is stored with each
// checkpoint and at the step's end, and handed back on a restart. Later steps
// read it as ${context.KEY}.
func (c *Context) SetData(entries ...executioncontext.Entry) {
	c.Update(func(s *State) { s.Data = s.Data.With(entries...) })
}

// Transient returns what SetTransient was given in this process.
func (c *Context) Transient() any {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.transient
}

// SetTransient keeps a value for as long as the context lives.
func (c *Context) SetTransient(value any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transient = value
}

// Err returns the error that failed the work, once that has ended.
func (c *Context) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// End records how the work ended. Only the runtime calls it.
func (c *Context) End(status string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state.Status, c.state.Failure, c.err = status, fault.Export(err), err
}

type (
	jobKey  struct{}
	stepKey struct{}
)

// WithJob returns a context from which [JobOf] returns job.
func WithJob(ctx context.Context, job *Context) context.Context {
	return context.WithValue(ctx, jobKey{}, job)
}

// WithStep returns a context from which [StepOf] returns step.
func WithStep(ctx context.Context, step *Context) context.Context {
	return context.WithValue(ctx, stepKey{}, step)
}

// JobOf returns the running job's context, or an empty one outside a job.
func JobOf(ctx context.Context) *Context { return contextOf(ctx.Value(jobKey{})) }

// StepOf returns the running step's context, or an empty one outside a step.
func StepOf(ctx context.Context) *Context { return contextOf(ctx.Value(stepKey{})) }

func contextOf(value any) *Context {
	if c, ok := value.(*Context); ok {
		return c
	}
	return &Context{}
}
