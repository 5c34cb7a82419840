package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
)

// contender is one side of a case, with the servers and processes that last for all its runs.
type contender struct {
	*workspace
	side
	crew      *crew
	db, redis server
	// flags are for the master and its slaves.
	flags   []string
	client  *client // of the controller
	closers []func()
}

// start brings a side up. The caller stops it, even after an error.
func (c *contender) start(b benchmark) (err error) {
	ctx := c.crew.alive
	if b.table.engine != nil {
		if c.db, err = c.server(ctx, b.table.engine); err != nil {
			return err
		}
		if c.db, err = c.db.delayed(b.delay); err != nil {
			return err
		}
		c.closers = append(c.closers, c.db.close)
	}
	if c.slaves > 0 || c.needsRedis {
		if c.redis, err = startRedis(); err != nil {
			return err
		}
		c.closers = append(c.closers, c.redis.close)
		if c.redis, err = c.redis.delayed(b.delay); err != nil {
			return err
		}
		c.closers, c.flags = append(c.closers, c.redis.close), []string{"--redis", c.redis.url}
	}
	if c.side.plugins != "" {
		folder, err := c.workspace.plugins(ctx, c.side.plugins)
		if err != nil {
			return err
		}
		c.flags = append(c.flags, "--plugins", folder)
	}
	flags := slices.Clone(c.flags)
	if c.serial {
		flags = append(flags, "--concurrency", "1")
	}
	for range c.slaves {
		if err := c.crew.start(newProcess(ctx, filepath.Join(c.bin, "slave"), flags...)); err != nil {
			return err
		}
	}
	if c.controller != nil {
		return c.serve(ctx, b)
	}
	return nil
}

// stop returns what the slaves or the controller have used.
func (c *contender) stop() usage {
	used := c.crew.stop()
	for _, end := range c.closers {
		end()
	}
	c.closers = nil
	return used
}

// run times one run from a clean start, and checks what it made.
func (c *contender) run(b benchmark) (usage, error) {
	if c.limit > 0 {
		return usage{wall: c.limit}, nil
	}
	b.rows, b.output = max(b.rows/max(c.share, 1), 1), cmp.Or(c.output, b.output)
	if c.controller != nil && c.controller.history != "" {
		b.rows = launchedRows
	}
	used, err := c.trial(b).run(c.crew.alive)
	if err != nil {
		err = errors.Join(context.Cause(c.crew.alive), err)
	}
	return used, err
}

func (c *contender) trial(b benchmark) *trial { return &trial{contender: c, b: b, dir: c.path("run")} }
