package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// contender is Millrace or a yardstick, set up for one case.
type contender struct {
	*workspace
	route  route
	ledger ledger
	table  table // unless the route is fileToFile
	// command prepares a run that keeps its files in the folder dir.
	command func(ctx context.Context, dir string) *process
	// summarizes means that the run prints a job's summary, and unordered that
	// its file may have the rows in any order.
	summarizes, unordered bool
	cluster               *cluster // nil without slaves
}

func outputIn(dir string) string { return filepath.Join(dir, "output.csv") }

// millrace returns the contender that runs b's job. The caller stops it.
func (w *workspace) millrace(ctx context.Context, b benchmark, t table) (*contender, error) {
	l, err := w.ledger(b.rows)
	if err != nil {
		return nil, err
	}
	plugins, err := w.pluginFlags(ctx, b.plugins)
	if err != nil {
		return nil, err
	}
	c := &contender{workspace: w, route: b.route, ledger: l, table: t, summarizes: true}
	var env []string
	if b.route != fileToFile {
		env = []string{"LEDGER_DB=" + t.url()}
	}
	flags := append([]string{"--json"}, plugins...)
	if b.slaves > 0 {
		slaveFlags := plugins
		if b.scaleOut {
			slaveFlags = append(slaveFlags, "--concurrency", "1")
		}
		if c.cluster, err = startCluster(ctx, b.slaves, env, filepath.Join(w.bin, "slave"), slaveFlags...); err != nil {
			return nil, err
		}
		flags = append(flags, "--redis", c.cluster.redis.URL())
	}
	c.command = func(ctx context.Context, dir string) *process {
		args := []string{"run", w.path("jobs", b.job+".yaml")}
		if b.route != tableToFile {
			args = append(args, "input="+l.input)
		}
		if b.route != fileToTable {
			args = append(args, "output="+outputIn(dir))
		}
		args = append(append(args, "--repo", filepath.Join(dir, "repo.db")), flags...)
		return newProcess(ctx, env, filepath.Join(w.bin, cmp.Or(b.program, "master")), args...)
	}
	return c, nil
}

// yardstick returns the contender that b is measured against. The caller stops it.
func (w *workspace) yardstick(ctx context.Context, b benchmark, t table) (*contender, error) {
	if b.scaleOut {
		b.rows, b.slaves = b.rows/b.slaves, 1
		return w.millrace(ctx, b, t)
	}
	l, err := w.ledger(b.rows)
	if err != nil {
		return nil, err
	}
	command := func(ctx context.Context, dir string) *process {
		switch b.route {
		case fileToTable:
			return t.copy(ctx, "ledger from", l.finished)
		case tableToFile:
			return t.copy(ctx, "ledger to", outputIn(dir))
		}
		return newProcess(ctx, nil, w.path("plain", "plain"), l.input, outputIn(dir))
	}
	return &contender{workspace: w, route: b.route, ledger: l, table: t, command: command, unordered: b.route == tableToFile}, nil
}

// stop ends the slaves, and returns the peak memory of the largest, or 0.
func (c *contender) stop() int64 {
	if c.cluster == nil {
		return 0
	}
	return c.cluster.stop()
}

// run times one run from a clean start, and checks what it made.
func (c *contender) run(ctx context.Context) (wall time.Duration, peak int64, err error) {
	dir, err := os.MkdirTemp(c.dir, "run-")
	if err != nil {
		return 0, 0, err
	}
	// Deleting an output that was never synced spares the next run its write-back.
	defer os.RemoveAll(dir)
	if c.route == fileToTable {
		if err := c.table.reset(ctx); err != nil {
			return 0, 0, err
		}
	}
	if c.cluster != nil {
		ctx = c.cluster.alive
	}
	p := c.command(ctx, dir)
	if wall, err = p.timed(); err != nil {
		return 0, 0, errors.Join(context.Cause(ctx), err)
	}
	return wall, peakMemory(p.ProcessState), p.explain(c.check(ctx, dir, p.stdout.Bytes()))
}

func (c *contender) check(ctx context.Context, dir string, stdout []byte) error {
	var summary struct{ Status string }
	if c.summarizes && (json.Unmarshal(stdout, &summary) != nil || summary.Status != "COMPLETED") {
		return errors.New("the summary does not say COMPLETED")
	}
	got, err := c.made(ctx, dir)
	if want := c.ledger.want; err == nil && (got.size != want.size || got.hash != want.hash && !c.unordered) {
		return fmt.Errorf("wrong output: its %d bytes are not the %d expected ones", got.size, want.size)
	}
	return err
}

func (c *contender) made(ctx context.Context, dir string) (digest, error) {
	if c.route == fileToTable {
		return c.table.digest(ctx, outputIn(dir))
	}
	return digestOfFile(outputIn(dir))
}
