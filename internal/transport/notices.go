package transport

import (
	"errors"
	"log/slog"
	"sync"
	"time"
)

// noticeInterval is how often a wait that goes on is mentioned again.
const noticeInterval = 15 * time.Second

// notices says what is being waited for, without flooding the log.
type notices struct {
	log *slog.Logger

	mu      sync.Mutex
	said    map[string]time.Time
	failure error
}

func newNotices(log *slog.Logger) *notices {
	return &notices{log: log, said: map[string]time.Time{}, failure: errors.New("it does not answer")}
}

func (n *notices) say(message string, attributes ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.said[message]) >= noticeInterval {
		n.said[message] = time.Now()
		n.log.Warn(message, attributes...)
	}
}

func (n *notices) waitingForRedis(err error) {
	n.say("waiting for Redis", "cause", err)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.failure = err
}

func (n *notices) lastFailure() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failure
}
