package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// trial is one run of a contender: it is prepared, timed and checked.
type trial struct {
	*contender
	b benchmark
	// dir is empty before the run, and input replaces the case's.
	dir, input string
}

func (t *trial) run(ctx context.Context) (used usage, err error) {
	if err := os.Mkdir(t.dir, 0o700); err != nil {
		return used, err
	}
	// Deleting an output that was never synced spares the next run its write-back.
	defer os.RemoveAll(t.dir)
	if t.b.table.want != "" {
		if err := t.resetTable(ctx); err != nil {
			return used, err
		}
	}
	if t.job != "" {
		used, err = t.runJob(ctx)
	} else {
		used, err = t.do(ctx, t.command)
	}
	if err != nil {
		return used, err
	}
	if err := t.check(ctx); err != nil {
		return used, fmt.Errorf("%s: %w", cmp.Or(t.title, "master"), err)
	}
	return used, nil
}

// expand replaces the variables that [benchmark] lists, and makes the files that they name.
func (t *trial) expand(ctx context.Context, text string) (_ string, err error) {
	known := map[string]string{
		"input": t.input, "output": filepath.Join(t.dir, t.b.output), "run": t.dir, "rows": strconv.Itoa(t.b.rows),
		"db": t.db.url, "port": strconv.Itoa(t.db.port), "redis": t.redis.url, "module": t.module,
	}
	text = os.Expand(text, func(name string) string {
		if known[name] != "" {
			return known[name]
		}
		if name == "input" {
			name = t.b.input
		}
		path, failure := t.file(ctx, name, t.b.rows)
		err = errors.Join(err, failure)
		return path
	})
	return text, err
}

// do expands a command, and runs it.
func (t *trial) do(ctx context.Context, command []string) (usage, error) {
	words := make([]string, len(command))
	for i, word := range command {
		var err error
		if words[i], err = t.expand(ctx, word); err != nil {
			return usage{}, err
		}
	}
	p, err := t.execute(ctx, words)
	if err != nil {
		return usage{}, err
	}
	return p.usage(), nil
}

func (t *trial) resetTable(ctx context.Context) error {
	table := t.b.table
	commands := [][]string{table.engine.exec("drop table if exists "+table.name, table.create)}
	if table.holds != "" {
		commands = append(commands, table.engine.load(table.name, "${"+table.holds+"}"))
	}
	for _, command := range append(commands, table.engine.settle(table.name, table.holds != "")) {
		if _, err := t.do(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// summary is what is checked of a job's summary.
type summary struct {
	Execution          int64
	Status, ReasonText string
	Attempt            int
}

func (t *trial) runJob(ctx context.Context) (usage, error) {
	if t.failsOn != "" {
		t.input = filepath.Join(t.dir, "in.csv")
	}
	path, err := t.writeJob(ctx)
	if err != nil {
		return usage{}, err
	}
	if t.controller != nil {
		return t.client.visit(ctx, t.controller)
	}
	command := append([]string{cmp.Or(t.side.program, "master"), "run", path, "--json", "--repo", filepath.Join(t.dir, "repo.db")}, t.flags...)
	if t.failsOn != "" {
		if err := t.failOnce(ctx, command); err != nil {
			return usage{}, err
		}
	}
	p, err := t.execute(ctx, command)
	if err != nil {
		return usage{}, err
	}
	var s summary
	if json.Unmarshal(p.stdout.Bytes(), &s) != nil || s.Status != "COMPLETED" {
		return usage{}, p.explain(errors.New("the summary does not say COMPLETED"))
	}
	if t.failsOn != "" && s.Attempt != 2 {
		return usage{}, p.explain(errors.New("the run was not a restart"))
	}
	return p.usage(), nil
}

// jobsOf returns the folder of a case's job file.
func (w *workspace) jobsOf(b benchmark) string { return w.path("jobs", b.name) }

func (t *trial) writeJob(ctx context.Context) (string, error) {
	path := filepath.Join(t.jobsOf(t.b), "bench.yaml")
	if strings.HasPrefix(t.job, "<") {
		path = filepath.Join(t.jobsOf(t.b), "bench.xml")
	}
	text, err := t.expand(ctx, t.job)
	return path, errors.Join(err, os.MkdirAll(t.jobsOf(t.b), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// failOnce runs the job on its broken input, and then mends that.
func (t *trial) failOnce(ctx context.Context, command []string) error {
	place := func(name string) error {
		path, err := t.file(ctx, name, t.b.rows)
		return errors.Join(err, os.RemoveAll(t.input), os.Link(path, t.input))
	}
	if err := place(t.failsOn); err != nil {
		return err
	}
	if p, err := t.execute(ctx, command); p == nil || p.ProcessState.ExitCode() != 1 {
		return errors.Join(errors.New("the job did not fail on its broken input"), err)
	}
	return place(t.b.input)
}

func (t *trial) check(ctx context.Context) error {
	if t.b.output != none {
		if err := t.compare(ctx, filepath.Join(t.dir, t.b.output), t.b.want); err != nil {
			return err
		}
	}
	table := t.b.table
	if table.want == "" {
		return nil
	}
	dump := filepath.Join(t.dir, "table"+table.engine.dumps)
	if _, err := t.do(ctx, table.engine.dump(dump)); err != nil {
		return err
	}
	return t.compare(ctx, dump, table.want)
}

// compare fails unless a file has the records of the CSV file want. Another format is read back first.
func (t *trial) compare(ctx context.Context, path, want string) error {
	if filepath.Ext(path) != ".csv" {
		from := path
		path = filepath.Join(t.dir, "read-back.csv")
		if _, err := t.execute(ctx, []string{"obvious", "copy", from, path}); err != nil {
			return err
		}
	}
	expected, err := t.file(ctx, want, t.b.rows)
	if err != nil {
		return err
	}
	return sameText(path, expected, t.unordered)
}
