package main

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace/millrace/internal/testserver"
)

// cluster is a Redis server with slave processes.
type cluster struct {
	redis   *testserver.Redis
	slaves  []*process
	running sync.WaitGroup
	// alive ends when the cluster is stopped, or with the error of a slave that
	// exited before that. A master that ignored it would wait for ever.
	alive context.Context
	end   context.CancelCauseFunc
}

func startCluster(ctx context.Context, slaves int, env []string, program string, flags ...string) (*cluster, error) {
	redis, err := testserver.StartRedis()
	if err != nil {
		return nil, err
	}
	c := &cluster{redis: redis}
	c.alive, c.end = context.WithCancelCause(ctx)
	for range slaves {
		slave := newProcess(c.alive, env, program, append([]string{"--redis", redis.URL()}, flags...)...)
		if err := slave.Start(); err != nil {
			c.stop()
			return nil, err
		}
		c.slaves = append(c.slaves, slave)
		c.running.Go(func() { c.end(slave.explain(errors.Join(errors.New("exited early"), slave.Wait()))) })
	}
	return c, nil
}

// stop ends the cluster, and returns the peak memory of its largest slave.
func (c *cluster) stop() (peak int64) {
	c.end(nil)
	c.running.Wait()
	c.redis.Close()
	for _, slave := range c.slaves {
		peak = max(peak, peakMemory(slave.ProcessState))
	}
	return peak
}
