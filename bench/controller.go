package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/internal/historydata"
	"github.com/millrace/millrace/internal/testserver"
)

// visit is what a side asks of a controller.
type visit struct {
	// history is the store whose repository holds as many executions as the case has rows. Left out, it is a new one.
	history store
	call    func(*client, context.Context) error
}

type store string

const (
	inSQLite   store = "SQLite"
	inPostgres store = "PostgreSQL"
)

// launchedRows is the size of the job that is launched into a history.
const launchedRows = 1000

func controllerCases() (cases []benchmark) {
	for _, in := range []struct {
		name  string
		store store
	}{{"sqlite", inSQLite}, {"postgres", inPostgres}} {
		add := func(name, title, output string, call func(*client, context.Context) error) {
			cases = append(cases, benchmark{
				name: name + "-" + in.name, title: fmt.Sprintf("%s, executions in %s", title, in.store), rows: 1e6, output: output,
				job:       side{job: fileToFile.job, controller: &visit{in.store, call}},
				yardstick: side{title: "limit", limit: 200 * time.Millisecond}, target: 1,
			})
		}
		add("launch", "POST until 202", "out.csv", (*client).launch)
		add("list", "the newest 100", none, (*client).list)
		add("console", "the console's first page", none, (*client).openConsole)
	}
	return cases
}

// history is a repository of so many executions.
type history struct {
	store      store
	executions int
}

func (w *workspace) repository(ctx context.Context, h history) (string, error) {
	if location, ok := w.histories[h]; ok {
		return location, nil
	}
	name := fmt.Sprint("history", h.executions)
	location := w.path(name + ".db")
	if h.store == "" {
		return w.path("controller.db"), nil
	}
	if h.store == inPostgres {
		s, err := w.server(ctx, postgres)
		if err != nil {
			return "", err
		}
		if err := testserver.Exec(ctx, s.url, "create database "+name); err != nil {
			return "", err
		}
		location = s.url + "&dbname=" + name
	}
	err := historydata.Fill(ctx, location, int64(h.executions))
	if err == nil && h.store == inPostgres {
		err = testserver.Exec(ctx, location, "vacuum", "checkpoint")
	}
	if err == nil {
		w.histories[h] = location
	}
	return location, err
}

// serve starts a controller, and waits until it is ready.
func (c *contender) serve(ctx context.Context, b benchmark) error {
	h := history{c.controller.history, max(b.rows, pageSize)}
	repository, err := c.repository(ctx, h)
	if err != nil {
		return err
	}
	port, err := testserver.FreePort()
	if err := errors.Join(err, os.MkdirAll(c.jobsOf(b), 0o700)); err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	c.client = &client{
		base: "http://" + address, token: rand.Text(),
		http: http.Client{Transport: &http.Transport{MaxConnsPerHost: browserConnections, MaxIdleConnsPerHost: browserConnections}},
	}
	p := newProcess(ctx, filepath.Join(c.bin, "master"), "serve", "--listen", address, "--jobs", c.jobsOf(b), "--repo", repository)
	p.Env = append(p.Env, "MILLRACE_TOKEN="+c.client.token)
	if err := c.crew.start(p); err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		_, err := c.client.get(ctx, "/healthz?ready")
		return err == nil, nil
	})
}

// poll asks until it is done, and stays below a controller's limit on requests.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
