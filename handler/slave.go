package handler

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/transport"
)

// reportInterval is how often a slave tells of a slice's progress.
const reportInterval = 500 * time.Millisecond

// Service returns the slave's end of [Redis].
func Service() transport.Service {
	return transport.Service{Name: serviceName, Open: func(step *chunk.Step) transport.Worker { return worker{step} }}
}

type worker struct{ step *chunk.Step }

func (worker) Close() error { return nil }

// Serve runs a slice. A slave that drains stops it, and the master sends the
// rest to another.
func (w worker) Serve(ctx context.Context, task *transport.Task) (transport.Message, error) {
	var partition chunk.Partition
	if _, err := task.Receive(ctx, &partition); err != nil {
		return transport.Message{}, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(task.Draining, func() { stop(chunk.ErrStopped) })()

	attending, end := context.WithCancel(ctx)
	j := &journal{task: task, attending: attending, calling: semaphore.NewWeighted(1), responses: make(chan response, 1)}
	var background sync.WaitGroup
	background.Go(func() { j.listen(stop) })
	background.Go(j.report)
	defer background.Wait()
	defer end()

	result := runSlice(running, w.step, partition, j)
	return transport.Message{Body: &request{Result: &result}}, nil
}

// journal is a [chunk.Journal] in the master.
type journal struct {
	task      *transport.Task
	attending context.Context // ends with the task
	calling   *semaphore.Weighted
	responses chan response
	progress  atomic.Pointer[chunk.Progress]
}

func (j *journal) listen(stop context.CancelCauseFunc) {
	defer close(j.responses)
	for {
		var res response
		if _, err := j.task.Receive(j.attending, &res); err != nil {
			return
		}
		if res.Stop {
			stop(chunk.ErrStopped)
			continue
		}
		select {
		case j.responses <- res:
		case <-j.attending.Done():
		}
	}
}

func (j *journal) report() {
	for {
		select {
		case <-j.attending.Done():
			return
		case <-time.After(reportInterval):
		}
		// A report must not overtake the Resume that voids it.
		if j.calling.Acquire(j.attending, 1) != nil {
			return
		}
		if progress := j.progress.Swap(nil); progress != nil {
			// The slice's end must not cut a message short. A failure ends the task.
			_ = j.task.Send(context.WithoutCancel(j.attending), transport.Message{Body: &request{Report: progress}})
		}
		j.calling.Release(1)
	}
}

// call waits for its response whatever becomes of the caller's context, since
// the next call would take that response for its own.
func (j *journal) call(req *request) (response, error) {
	if err := j.calling.Acquire(j.attending, 1); err != nil {
		return response{}, fault.Fatal.Wrap(err)
	}
	defer j.calling.Release(1)
	if err := j.task.Send(j.attending, transport.Message{Body: req}); err != nil {
		return response{}, fault.Fatal.Wrap(err)
	}
	res, ok := <-j.responses
	if !ok {
		return res, fault.Fatal.Errorf("the master no longer answers")
	}
	return res, res.Failure.Err()
}

func (j *journal) Begin(context.Context) (int64, chunk.Checkpoint, error) {
	j.progress.Store(nil)
	res, err := j.call(&request{Begin: true})
	return res.Epoch, res.Saved, err
}

func (j *journal) Resume(_ context.Context, at chunk.Checkpoint) error {
	_, err := j.call(&request{Resume: &at})
	return err
}

func (j *journal) Reject(_ context.Context, first int64, rejects []chunk.Reject) error {
	_, err := j.call(&request{Reject: &rejection{first, rejects}})
	return err
}

func (j *journal) Save(_ context.Context, checkpoint chunk.Checkpoint) error {
	_, err := j.call(&request{Save: &checkpoint})
	return err
}

func (j *journal) Collect(_ context.Context, data executioncontext.Context) error {
	_, err := j.call(&request{Collect: &data})
	return err
}

func (j *journal) Report(progress chunk.Progress) { j.progress.Store(&progress) }
