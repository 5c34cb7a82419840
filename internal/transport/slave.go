package transport

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
)

// Service is the slave's end of a remote scaling mode.
type Service struct {
	Name string
	// Open returns the worker for one master's run of a step.
	Open func(step *chunk.Step) Worker
}

// Worker does the tasks of one step. Calls of Serve overlap.
type Worker interface {
	// Serve returns the task's last message. ctx ends if the task is called off.
	Serve(ctx context.Context, task *Task) (Message, error)
	// Close is called once the master has gone and all tasks have ended.
	Close() error
}

// Task is a slave's end of a task. Its first message is the offer.
type Task struct {
	*Conversation
	// Draining ends, with the cause chunk.ErrStopped, when the slave is to leave.
	Draining context.Context
	// Idle frees the task's slot, for a task that goes on but has no more work to do.
	Idle func()
	// AfterSent, if the worker sets it, is called once the last message's data is no longer needed.
	AfterSent func()

	trace string

	// These are guarded by the slave's lock.
	accepted       bool
	sent, received int
}

// givenBack is the class of a task's error for which another slave should have the task.
var givenBack = fault.Class{"given-back"}

// ErrLeaving is what a [Worker] returns to give a task back while its slave
// drains. The master's end gets a [*chunk.LostError].
var ErrLeaving = givenBack.Errorf("it is leaving")

// Slave takes tasks from any master on its bus.
type Slave struct {
	Bus  SlaveBus
	Name string
	// Slots bounds the tasks at work.
	Slots    int
	Factory  chunk.Factory
	Services []Service

	notices  *notices
	free     *semaphore.Weighted
	busy     atomic.Int64
	life     context.Context
	draining context.Context
	tasks    sync.WaitGroup
	loops    sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session // by master
}

// Run serves until ctx ends, which drops all tasks at once. When draining ends
// first, it takes no more tasks and returns once those in hand are done.
func (s *Slave) Run(ctx, draining context.Context) {
	life, end := context.WithCancel(ctx)
	s.life, s.draining, s.sessions = life, draining, map[string]*session{}
	s.notices, s.free = newNotices(artifact.Logger(ctx)), semaphore.NewWeighted(int64(s.Slots))
	s.loops.Go(s.listen)

	taking, cancel := within(life, draining)
	defer cancel()
	for taking.Err() == nil && s.free.Acquire(taking, 1) == nil {
		// The call is left to end by itself, as it may be just about to get an offer.
		var entry Entry
		_ = insist(taking, s.notices.waitingForRedis, func() (err error) { // fails only with taking
			entry, err = s.Bus.Take(life, s.Name)
			return err
		})
		if entry.ID == "" || !s.start(entry) {
			s.free.Release(1)
		}
	}
	s.tasks.Wait()
	end()
	s.loops.Wait()

	leaving, cancelLeaving := context.WithTimeout(context.WithoutCancel(ctx), tickInterval)
	defer cancelLeaving()
	_ = s.Bus.Leave(leaving, s.Name) // what is left expires
}

// Busy returns the number of tasks at work.
func (s *Slave) Busy() int { return int(s.busy.Load()) }

// start answers an offer, and reports whether a task now has the slot.
func (s *Slave) start(entry Entry) bool {
	answer := Frame{Header: entry.Header, Slots: s.Slots}
	answer.Version, answer.Kind, answer.Slave = Version, KindAccept, s.Name
	switch {
	case entry.Kind != KindOffer || entry.Session == "" || entry.Master == "":
		s.notices.say("dropped a malformed message from the queue", "entry", entry.ID)
		_ = s.answer(entry, Frame{})
		return false
	case entry.Version != Version:
		s.notices.say("refused work from another release of Millrace", "version", entry.Version, "expected", Version)
		answer.Kind = KindRefusal
		_ = s.answer(entry, answer)
		return false
	}
	// The task is held first, since the master may reply to the answer at once.
	session, task := s.hold(entry.Frame)
	if err := s.answer(entry, answer); task != nil && err != nil {
		task.end(err)
	}
	if task == nil {
		return false
	}
	s.mu.Lock()
	task.accepted = true
	s.mu.Unlock()
	slots := int64(1)
	if entry.Alone && s.free.Acquire(task.alive, int64(s.Slots)-1) == nil {
		slots = int64(s.Slots)
	}
	s.busy.Add(1)
	task.Idle = sync.OnceFunc(func() {
		s.busy.Add(-1)
		s.free.Release(slots)
	})
	s.tasks.Go(func() { session.serve(entry.Task, task) })
	return true
}

func (s *Slave) answer(entry Entry, frame Frame) error {
	return s.post(s.life, func(ctx context.Context) error { return s.Bus.Answer(ctx, entry.ID, frame) })
}

// post repeats a call for as long as the master would wait for it.
func (s *Slave) post(ctx context.Context, call func(context.Context) error) error {
	patience, cancel := context.WithTimeoutCause(ctx, leaseTicks*tickInterval, errCutOff)
	defer cancel()
	return insist(patience, s.notices.waitingForRedis, func() error { return call(ctx) })
}

// listen passes on what masters say.
func (s *Slave) listen() {
	for s.life.Err() == nil {
		var frame Frame
		_ = insist(s.life, s.notices.waitingForRedis, func() (err error) { // fails only with the slave
			frame, err = s.Bus.Listen(s.life, s.Name)
			return err
		})
		s.mu.Lock()
		if session := s.sessions[frame.Master]; session != nil && frame.Version == Version {
			session.hear(frame)
		}
		s.mu.Unlock()
	}
}
