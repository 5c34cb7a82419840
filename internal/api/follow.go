package api

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/artifact"
)

// The pauses between two looks at an execution grow from firstPause to lastPause.
const (
	firstPause = 20 * time.Millisecond
	lastPause  = 500 * time.Millisecond
)

// Follow looks at an execution again and again, and at those that take it over,
// until the job is over or enough returns true. With an error, it returns the
// last that it saw.
func Follow(ctx context.Context, history History, s Summary, enough func(Summary) bool) (Summary, error) {
	log, awaited := artifact.Logger(ctx), int64(0)
	for pause := firstPause; !enough(s) && !s.Over(); pause = min(2*pause, lastPause) {
		id := s.Execution
		switch {
		case s.Successor != 0:
			id, pause = s.Successor, firstPause
			log.Info("the job has been taken over", "execution", id)
		case s.AwaitsTakeover && awaited != id:
			awaited = id
			log.Warn("waiting for a controller to take the job over", "cause", s.ReasonText)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return s, context.Cause(ctx)
		}
		next, err := history.Execution(ctx, id)
		if err != nil {
			return s, err
		}
		s = next
	}
	return s, nil
}
