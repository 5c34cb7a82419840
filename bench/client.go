package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/internal/historydata"
)

const (
	browserConnections = 6
	pageSize           = 100
	executions         = "/api/v1/executions"
)

// client calls a controller.
type client struct {
	base, token string
	http        http.Client
	// launched is the execution that has not been waited for, or 0.
	launched int64
}

// visit times a call on new connections, and then waits for any job that it has launched.
func (c *client) visit(ctx context.Context, v *visit) (usage, error) {
	c.http.CloseIdleConnections()
	start := time.Now()
	err := v.call(c, ctx)
	used := usage{wall: time.Since(start)}
	if err == nil && c.launched != 0 {
		err = c.wait(ctx)
	}
	return used, err
}

func (c *client) send(ctx context.Context, method, path, body string, want int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != want {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

func (c *client) get(ctx context.Context, path string) ([]byte, error) {
	return c.send(ctx, http.MethodGet, path, "", http.StatusOK)
}

func decode[T any](answer []byte, err error) (value T, _ error) {
	if err == nil {
		err = json.Unmarshal(answer, &value)
	}
	return value, err
}

// getList fails unless the answer has from least to most items.
func (c *client) getList(ctx context.Context, path string, least, most int) error {
	items, err := decode[[]json.RawMessage](c.get(ctx, path))
	if err == nil && (len(items) < least || len(items) > most) {
		err = fmt.Errorf("%s lists %d, and not from %d to %d", path, len(items), least, most)
	}
	return err
}

func (c *client) launch(ctx context.Context) error {
	s, err := decode[summary](c.send(ctx, http.MethodPost, executions, `{"job": "bench", "new": true}`, http.StatusAccepted))
	c.launched = s.Execution
	return err
}

func (c *client) wait(ctx context.Context) error {
	path := fmt.Sprint(executions, "/", c.launched)
	c.launched = 0
	return poll(ctx, func() (bool, error) {
		s, err := decode[summary](c.get(ctx, path))
		if err == nil && s.Status != "STARTING" && s.Status != "STARTED" && s.Status != "COMPLETED" {
			err = fmt.Errorf("the job is %s: %s", s.Status, s.ReasonText)
		}
		return s.Status == "COMPLETED", err
	})
}

func (c *client) complete(ctx context.Context) error {
	if err := c.launch(ctx); err != nil {
		return err
	}
	return c.wait(ctx)
}

func (c *client) list(ctx context.Context) error {
	return c.getList(ctx, executions, pageSize, pageSize)
}

// openConsole makes the requests of a signed-in browser with an empty cache. It renders nothing.
func (c *client) openConsole(ctx context.Context) error {
	var seen sync.Map
	if err := c.getWithAssets(ctx, "/", &seen); err != nil {
		return err
	}
	if _, ok := seen.Load("/js/pages/jobs.js"); !ok {
		return errors.New("the console's page does not lead to the script of its first view")
	}
	if _, err := c.get(ctx, "/api/v1/session"); err != nil {
		return err
	}
	var calls errgroup.Group
	calls.Go(func() error { return c.getList(ctx, "/api/v1/jobs", 2, historydata.Jobs+2) })
	calls.Go(func() error { return c.getList(ctx, executions+"?running=true&limit=1000", 0, 0) })
	calls.Go(func() error { return c.getList(ctx, executions+"?status=FAILED&limit=25", 1, 25) })
	return calls.Wait()
}

// asset finds what a page links to, and what a script imports.
var asset = regexp.MustCompile(`(?m)(?:<link [^>]*href=|<script [^>]*src=|^import (?:[^;"]* from )?)"([^"]+)"`)

func (c *client) getWithAssets(ctx context.Context, name string, seen *sync.Map) error {
	text, err := c.get(ctx, name)
	var assets errgroup.Group
	for _, match := range asset.FindAllSubmatch(text, -1) {
		next := path.Join(path.Dir(name), string(match[1]))
		if _, known := seen.LoadOrStore(next, true); !known {
			assets.Go(func() error { return c.getWithAssets(ctx, next, seen) })
		}
	}
	return errors.Join(err, assets.Wait())
}
