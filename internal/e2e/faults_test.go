//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace/millrace/internal/testserver"
)

// fault is one kind of trouble. inject reports whether there was anything to hit.
type fault struct {
	name    string
	applies func(*chaos) bool
	inject  func(*chaos) bool
}

func always(*chaos) bool        { return true }
func withSlaves(c *chaos) bool  { return c.mode.remote }
func withTable(c *chaos) bool   { return c.target == toTable }
func withPlugins(c *chaos) bool { return c.plugins }

// pastLease is longer than a master or a slave may be silent.
const pastLease = 11 * time.Second

var faults = []fault{
	{"master killed", always, func(c *chaos) bool {
		c.current.kill()
		return c.current.wait() == -1
	}},
	{"master frozen, replaced and thawed", always, (*chaos).replaceFrozenMaster},
	{"master stopped by SIGTERM", always, func(c *chaos) bool {
		c.current.signal(syscall.SIGTERM)
		return c.checkStop()
	}},
	{"master stopped by command", always, func(c *chaos) bool {
		list := c.command("list", "--limit", "1")
		if list.wait() != 0 || len(decode[[]summary](list)) == 0 {
			return false
		}
		return c.command("stop", fmt.Sprint(decode[[]summary](list)[0].Execution)).wait() == 0 && c.checkStop()
	}},
	{"disk full", always, (*chaos).fillDisk},

	{"slave killed", withSlaves, func(c *chaos) bool { return c.replaceSlave(syscall.SIGKILL) }},
	{"slave drained", withSlaves, func(c *chaos) bool { return c.replaceSlave(syscall.SIGTERM) }},
	{"slave frozen and thawed", withSlaves, func(c *chaos) bool {
		slave := c.slaves[c.random.IntN(len(c.slaves))]
		slave.signal(syscall.SIGSTOP)
		c.outlastLease()
		slave.signal(syscall.SIGCONT)
		return true
	}},
	{"Redis restarted", withSlaves, func(c *chaos) bool {
		c.redis.Kill()
		c.dwell()
		c.check(c.redis.Start())
		return true
	}},
	{"Redis flushed", withSlaves, func(c *chaos) bool {
		c.check(c.redisClient().FlushAll(c.t.Context()).Err())
		return true
	}},
	{"Redis full", withSlaves, func(c *chaos) bool {
		client := c.redisClient()
		c.check(client.ConfigSet(c.t.Context(), "maxmemory", "1").Err())
		c.dwell()
		c.check(client.ConfigSet(c.t.Context(), "maxmemory", "0").Err())
		return true
	}},
	{"Redis failed over to a replica that lags", withSlaves, (*chaos).failOverRedis},
	{"Redis connections cut", withSlaves, func(c *chaos) bool {
		c.toRedis.cut()
		return true
	}},

	{"database crashed", withTable, func(c *chaos) bool {
		c.postgres.Crash()
		c.check(c.postgres.Start())
		return true
	}},
	{"database connections cut", withTable, func(c *chaos) bool {
		c.toTarget.cut()
		return true
	}},
	{"commit's answer lost", withTable, func(c *chaos) bool {
		c.toTarget.commitsToLose.Store(1)
		eventually(c.t, "a commit", func() bool { return c.toTarget.commitsToLose.Load() == 0 || c.completed() })
		return c.toTarget.commitsToLose.Swap(0) == 0
	}},

	{"plugin killed", withPlugins, func(c *chaos) bool { return c.signalPlugin(syscall.SIGKILL) }},
	{"plugin frozen", withPlugins, func(c *chaos) bool { return c.signalPlugin(syscall.SIGSTOP) }},
}

// dwell lets a fault last for up to two seconds.
func (c *chaos) dwell() { time.Sleep(time.Duration(c.random.Int64N(int64(2 * time.Second)))) }

// outlastLease ends around the moment at which another takes the work over.
func (c *chaos) outlastLease() {
	time.Sleep(pastLease - 3*time.Second)
	c.dwell()
}

func (c *chaos) replaceFrozenMaster() bool {
	frozen := c.current
	frozen.signal(syscall.SIGSTOP)
	time.Sleep(pastLease)
	c.current = c.world.run()
	c.dwell()
	frozen.signal(syscall.SIGCONT)
	// One that froze before it had the job, or while it held the lock of a SQLite
	// repository, may be the one to go on.
	eventually(c.t, "one of two masters to end", func() bool { return frozen.hasEnded() || c.current.hasEnded() })
	if !frozen.hasEnded() && c.current.wait() != 0 {
		c.current = frozen
	}
	return true
}

// checkStop checks that the table holds what a master that has stopped says.
func (c *chaos) checkStop() bool {
	if c.current.wait() != 3 || c.current.stdout.String() == "" {
		return false
	}
	if s := c.current.summary(); c.target == toTable {
		c.dwell()
		if rows := c.rows(); rows != s.Written {
			c.t.Fatalf("stopped with %+v, but the table has %d rows", s, rows)
		}
	}
	return true
}

// fillDisk fails every write to a file, of the master or of a slave, for a while.
func (c *chaos) fillDisk() bool {
	victim := c.current
	if c.mode == remotePartitions && c.target == toFile && c.random.IntN(2) == 0 {
		victim = c.slaves[0]
	}
	if c.target == toTable && slices.ContainsFunc(c.env, func(v string) bool { return strings.HasPrefix(v, "MILLRACE_REPO=") }) {
		return false // the master writes no file
	}
	limit := func(bytes uint64) bool {
		return !victim.hasEnded() && unix.Prlimit(victim.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil) == nil
	}
	if !limit(1) {
		return false
	}
	time.Sleep(time.Second)
	c.dwell()
	limit(unix.RLIM_INFINITY)
	return true
}

func (c *chaos) replaceSlave(signal syscall.Signal) bool {
	i := c.random.IntN(len(c.slaves))
	c.slaves[i].signal(signal)
	c.slaves[i] = c.startSlave()
	return true
}

// failOverRedis moves everyone to a copy that has missed the last writes.
func (c *chaos) failOverRedis() bool {
	ctx, old := c.t.Context(), c.redis
	c.check(c.redisClient().ConfigSet(ctx, "repl-diskless-sync-delay", "0").Err())
	c.redis = testserver.NewRedis(c.t, "repl-diskless-load swapdb")
	replica := c.redisClient()
	c.check(replica.Do(ctx, "replicaof", "127.0.0.1", old.Port).Err())
	eventually(c.t, "the replica", func() bool { return strings.Contains(replica.Info(ctx, "replication").Val(), "master_link_status:up") })
	c.check(replica.Do(ctx, "replicaof", "no", "one").Err())
	time.Sleep(time.Duration(c.random.Int64N(int64(300 * time.Millisecond))))
	c.toRedis.upstream.Store(c.redis.Addr())
	old.Kill()
	return true
}

func (c *chaos) signalPlugin(signal syscall.Signal) bool {
	hosts := append([]*process{c.current}, c.slaves...)
	children := hosts[c.random.IntN(len(hosts))].children()
	return len(children) > 0 && syscall.Kill(children[0], signal) == nil
}
