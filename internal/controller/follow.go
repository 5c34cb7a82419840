package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

const (
	// lookTimeout and launchTimeout end an attempt on a connection that has gone silent.
	lookTimeout   = 15 * time.Second
	launchTimeout = time.Minute
	// The pauses between attempts grow from firstPause to lastPause.
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second
)

// persist repeats a request that is safe to repeat while the controller cannot
// answer it, for as long as the client has patience.
func (c *Client) persist(ctx context.Context, timeout time.Duration, attempt func(context.Context) (api.Summary, error)) (api.Summary, error) {
	var since time.Time
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		attempting, cancel := context.WithTimeout(ctx, timeout)
		s, err := attempt(attempting)
		cancel()
		switch {
		case ctx.Err() != nil && err != nil:
			return s, context.Cause(ctx)
		case err == nil || !passing(err):
			return s, err
		case since.IsZero():
			since = time.Now()
			artifact.Logger(ctx).Warn("waiting for the controller", "cause", err)
		}
		if time.Since(since) >= c.config.Patience {
			return s, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
	}
}

func passing(err error) bool {
	problem, _ := errors.AsType[*api.Problem](err)
	return problem != nil && (problem.Status == http.StatusServiceUnavailable || problem.Status == http.StatusTooManyRequests)
}

// Patient returns the controller's history, in which a look at an execution
// rides out a lost connection or a restart.
func (c *Client) Patient() api.History { return patient{c} }

type patient struct{ *Client }

func (p patient) Execution(ctx context.Context, id int64) (api.Summary, error) {
	return p.persist(ctx, lookTimeout, func(ctx context.Context) (api.Summary, error) { return p.Client.Execution(ctx, id) })
}

// Run implements [api.Control]. If the instance is running already, it follows that.
func (c *Client) Run(stopping context.Context, launch api.Launch) (api.Summary, error) {
	ctx, log := context.WithoutCancel(stopping), artifact.Logger(stopping)
	s, err := c.launch(stopping, launch)
	switch problem, _ := errors.AsType[*api.Problem](err); {
	case problem != nil && problem.ReasonCode == job.RefusedRunning && problem.Last != nil && (problem.Last.Rerun > 0) == (launch.Verb == api.Rerun):
		s = *problem.Last
		log.Info("following the job, which is running already", "job", s.Job, "execution", s.Execution)
	case err != nil:
		return s, err
	default:
		log.Info("started", "job", s.Job, "execution", s.Execution)
	}

	var stopped int64 // the execution that has been asked to
	mustStop := func(s api.Summary) bool {
		if c.config.Watch != nil {
			c.config.Watch(s)
		}
		return stopping.Err() != nil && s.Execution != stopped && !s.Over()
	}
	for {
		if s, err = api.Follow(ctx, c.Patient(), s, mustStop); err != nil || s.Over() {
			break
		}
		stopped = s.Execution
		_, err = c.persist(ctx, lookTimeout, func(ctx context.Context) (api.Summary, error) { return c.Signal(ctx, stopped, api.Stop) })
		if err != nil && api.ProblemOf(err).Status != http.StatusConflict { // it has ended, or been taken over
			break
		}
	}
	if err != nil {
		// The job did start, so this is no mistake in the call.
		err = api.Problemf(http.StatusServiceUnavailable, api.ReasonUnreachable, "execution %d may still be running; the same command follows it again: %w", s.Execution, err)
	}
	return s, err
}

// launch repeats its request under one key. Once a request may have arrived, a
// stop no longer ends that: only the answer tells what there is to stop.
func (c *Client) launch(stopping context.Context, launch api.Launch) (api.Summary, error) {
	r := request{method: "POST", path: executionPath(launch.Execution, "/"+string(launch.Verb)), key: cmp.Or(launch.Key, rand.Text())}
	switch launch.Verb {
	case api.Start:
		r.path, r.body = prefix+"/executions", startBody{launch.Job, launch.Parameters, launch.New}
	case api.Restart:
		r.body = againBody{launch.Parameters}
	case api.Rerun:
		r.body = rerunBody{launch.Parameters, launch.Overwrite}
	}
	inDoubt := false
	s, err := c.persist(context.WithoutCancel(stopping), launchTimeout, func(ctx context.Context) (api.Summary, error) {
		if stopping.Err() != nil && !inDoubt {
			return api.Summary{}, context.Cause(stopping)
		}
		s, err := call[api.Summary](ctx, c, r)
		dialing, _ := errors.AsType[*net.OpError](err)
		inDoubt = inDoubt || passing(err) && (dialing == nil || dialing.Op != "dial")
		return s, err
	})
	if inDoubt && passing(err) {
		err = fmt.Errorf("the job may have started: %w", err)
	}
	return s, err
}
