package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/internal/telemetry"
	"github.com/millrace/millrace/internal/wire"
)

// The causes with which a slave drops a task.
var (
	errCalledOff = givenBack.Errorf("the master has called the work off")
	errGap       = givenBack.Errorf("a message from the master was lost")
	errCutOff    = givenBack.Errorf("the slave cannot reach Redis")
)

// session is what a slave keeps for one master's run of a step. It lasts, and
// sends heartbeats, until the master's reply stream is gone.
type session struct {
	slave   *Slave
	header  Header
	open    func() (*opened, error)
	worker  Worker // set by open
	serving sync.WaitGroup
	tasks   map[int64]*Task // guarded by the slave's lock
}

type opened struct {
	Worker
	step *chunk.Step
}

// hold enters an offer as a task, or returns nil if the slave has it already.
func (s *Slave) hold(offer Frame) (*session, *Task) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.sessions[offer.Master]
	if n == nil {
		n = &session{slave: s, header: Header{Version: Version, Session: offer.Session, Master: offer.Master, Slave: s.Name}, tasks: map[int64]*Task{}}
		service, step := offer.Service, offer.Step
		n.open = sync.OnceValues(func() (*opened, error) { return n.openWorker(service, step) })
		s.sessions[offer.Master] = n
		s.loops.Go(n.beat)
	}
	if n.tasks[offer.Task] != nil {
		return n, nil
	}
	id, task := offer.Task, &Task{Draining: s.draining, trace: offer.Trace}
	task.Conversation = newConversation(s.life, func(ctx context.Context, frame Frame) error { return n.reply(ctx, id, task, frame) })
	task.deliver(Frame{Body: offer.Body, Data: offer.Data})
	n.tasks[id] = task
	n.serving.Add(1)
	return n, task
}

func (n *session) openWorker(service string, encoded []byte) (_ *opened, err error) {
	defer fault.Recover(&err)
	s := n.slave
	at := slices.IndexFunc(s.Services, func(known Service) bool { return known.Name == service })
	if at < 0 {
		return nil, fmt.Errorf("there is no service %q", service)
	}
	step := &chunk.Step{}
	if err := wire.Unmarshal(encoded, step); err != nil {
		return nil, err
	}
	// The key names files.
	if step.Key != n.header.Session || !chunk.IsKey(step.Key) {
		return nil, errors.New("the step's key is malformed")
	}
	if step.Artifacts, err = s.Factory.Artifacts(s.life, step.Definition); err != nil {
		return nil, err
	}
	artifact.Logger(s.life).Info("working", "step", step.Title, "mode", service)
	n.worker = s.Services[at].Open(step)
	return &opened{n.worker, step}, nil
}

// hear takes a frame from the master, with the slave's lock held.
func (n *session) hear(frame Frame) {
	switch task := n.tasks[frame.Task]; {
	case task == nil:
	case frame.Kind == KindCancel:
		task.end(errCalledOff)
	case frame.Kind != KindSay || frame.Seq <= task.received: // a repeat
	case frame.Seq > task.received+1:
		task.end(errGap)
	default:
		task.received++
		task.deliver(Frame{Body: frame.Body})
	}
}

// reply sends a task's next frame. A heartbeat counts it only once it is in
// the stream, so a master that reads of it there has missed it.
func (n *session) reply(ctx context.Context, id int64, task *Task, frame Frame) error {
	s := n.slave
	frame.Header = n.header
	frame.Kind, frame.Task, frame.Seq = KindSay, id, task.sent+1
	err := s.post(ctx, func(ctx context.Context) error { return s.Bus.Reply(ctx, frame) })
	if err != nil {
		task.end(givenBack.Wrap(err))
	}
	// A failed frame may have arrived, so its number is not used again.
	s.mu.Lock()
	defer s.mu.Unlock()
	task.sent++
	return err
}

// serve does a task and says its last word.
func (n *session) serve(id int64, task *Task) {
	s := n.slave
	last, err := n.work(task)
	task.Idle()
	if cause := task.Err(); cause != nil {
		err = givenBack.Wrap(cause)
	} else if err != nil {
		err = fmt.Errorf("on slave %s: %w", s.Name, err)
	}
	if err != nil {
		last = Frame{Failure: fault.Export(err)}
	}
	last.Last = true
	task.end(errCalledOff)
	if task.sending.Acquire(s.life, 1) == nil {
		_ = n.reply(s.life, id, task, last) // the master sees from heartbeats that the task is gone
		task.sending.Release(1)
	}
	if task.AfterSent != nil {
		task.AfterSent()
	}

	s.mu.Lock()
	delete(n.tasks, id)
	s.mu.Unlock()
	n.serving.Done()
}

func (n *session) work(task *Task) (last Frame, err error) {
	defer fault.Recover(&err)
	if err := task.Err(); err != nil {
		return last, err
	}
	worker, err := n.open()
	if err != nil {
		return last, fault.Fatal.Wrap(err)
	}
	ctx := telemetry.Follow(worker.step.Attach(task.alive), task.trace)
	ctx, end := telemetry.Begin(ctx, telemetry.Work{Kind: telemetry.Task, Job: worker.step.JobState.Name, Step: worker.step.State.Name, Name: n.slave.Name})
	defer func() { end(err) }()
	message, err := worker.Serve(artifact.WithLogger(ctx, artifact.Logger(ctx).With("step", worker.step.Title)), task)
	if err != nil {
		return last, err
	}
	return message.frame(KindSay)
}

func (n *session) beat() {
	s := n.slave
	for heard := time.Now(); sleep(s.life, tickInterval); {
		ctx, cancel := context.WithTimeout(s.life, tidyTime)
		err := s.Bus.Reply(ctx, n.heartbeat())
		cancel()
		if errors.Is(err, ErrNoSession) {
			break
		}
		if err == nil {
			heard = time.Now()
		} else if time.Since(heard) > leaseTicks*tickInterval {
			n.drop(errCutOff, false) // the master has given them to others, or will
		}
	}
	n.drop(ErrNoSession, true)
	n.serving.Wait()
	if n.worker == nil {
		return
	}
	if err := n.worker.Close(); err != nil {
		artifact.Logger(s.life).Warn("a step's artifacts did not close", "cause", err)
	}
}

func (n *session) heartbeat() Frame {
	n.slave.mu.Lock()
	defer n.slave.mu.Unlock()
	frame := Frame{Header: n.header, Slots: n.slave.Slots}
	frame.Kind = KindHeartbeat
	for id, task := range n.tasks {
		if task.accepted {
			frame.Held = append(frame.Held, Held{id, task.sent, task.received})
		}
	}
	return frame
}

// drop ends the session's tasks and, with forget, the session.
func (n *session) drop(cause error, forget bool) {
	n.slave.mu.Lock()
	defer n.slave.mu.Unlock()
	for _, task := range n.tasks {
		task.end(cause)
	}
	if forget {
		delete(n.slave.sessions, n.header.Master)
	}
}
