package controller

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/api"
)

// ClientConfig says how to reach a controller.
type ClientConfig struct {
	URL, Token string
	// Authorities, unless nil, replaces the system's.
	Authorities *x509.CertPool
	// User is named in the audit record.
	User string
	// Patience is how long a job is followed without an answer.
	Patience time.Duration
	// Watch, unless nil, is shown each look at a job that [Client.Run] follows.
	Watch func(api.Summary)
}

// Client implements [api.Service] through a controller.
type Client struct {
	config ClientConfig
	http   *http.Client
}

var _ api.Service = (*Client)(nil)

// NewClient refuses to send the token over a network in the clear.
func NewClient(config ClientConfig) (*Client, error) {
	address, err := url.Parse(config.URL)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "":
		return nil, errors.New("expected a URL such as https://host:8420")
	case address.Scheme == "http" && !IsLoopback(address.Host):
		return nil, errors.New("http would show the token to the network; use https")
	}
	config.URL = strings.TrimRight(config.URL, "/")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: config.Authorities}
	return &Client{config, &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}, nil
}

// Close ends the connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	return nil
}

// request is one to the controller.
type request struct {
	method, path string
	query        url.Values
	// body is an export if it is an io.Reader, and else sent as JSON unless nil.
	body any
	key  string
}

// send passes the body of a success to read. A failure is a Problem.
func (c *Client) send(ctx context.Context, r request, read func(io.Reader) error) error {
	body, isExport := r.body.(io.Reader)
	mediaType := "text/csv"
	if !isExport && r.body != nil {
		data, _ := json.Marshal(r.body) // texts and flags
		body, mediaType = bytes.NewReader(data), "application/json"
	}
	ctx, cancel := context.WithTimeout(ctx, longTimeout)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, r.method, strings.TrimSuffix(c.config.URL+r.path+"?"+r.query.Encode(), "?"), body)
	if err != nil {
		return err
	}
	out.Header.Set("Authorization", "Bearer "+c.config.Token)
	out.Header.Set(userHeader, url.QueryEscape(c.config.User))
	if body != nil {
		out.Header.Set("Content-Type", mediaType)
	}
	if r.key != "" {
		out.Header.Set(keyHeader, r.key)
	}
	response, err := c.http.Do(out)
	if err != nil {
		return c.unreachable(errors.Unwrap(err)) // a url.Error, which repeats the URL
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return read(response.Body)
	}
	problem := &api.Problem{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(problem) == nil && problem.ReasonCode != "" {
		return problem
	}
	if response.StatusCode >= http.StatusInternalServerError || response.StatusCode == http.StatusTooManyRequests { // a proxy's
		return c.unreachable(errors.New(response.Status))
	}
	return api.Mistakef("%s answers %s, and not as a controller does; check the URL and its scheme", c.config.URL, response.Status)
}

func (c *Client) unreachable(cause error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		return api.Mistakef("%s: %w; name its authority with --server-ca", c.config.URL, cause)
	}
	if errors.Is(cause, http.ErrSchemeMismatch) {
		return api.Mistakef("%s: %w", c.config.URL, cause)
	}
	return api.Problemf(http.StatusServiceUnavailable, api.ReasonUnreachable, "no answer from %s: %w", c.config.URL, cause)
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	err = c.send(ctx, r, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return c.unreachable(err)
		}
		if json.Unmarshal(data, &answer) != nil {
			return api.Mistakef("%s does not answer as a controller does; check the URL", c.config.URL)
		}
		return nil
	})
	return answer, err
}

// queryOf takes names and values in turn, and leaves out those that are zero.
func queryOf(pairs ...any) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		switch value := pairs[i+1].(type) {
		case time.Time:
			if !value.IsZero() {
				query.Set(pairs[i].(string), value.Format(time.RFC3339Nano))
			}
		default:
			if value != any("") && value != any(false) && value != any(int64(0)) {
				query.Set(pairs[i].(string), fmt.Sprint(value))
			}
		}
	}
	return query
}

// paged asks for as many pages as it takes to fill one that is longer than a controller gives.
func paged[T any](ctx context.Context, c *Client, path string, query url.Values, page api.Page, numberOf func(T) int64) ([]T, error) {
	all := []T{}
	for {
		limit := min(page.Limit-len(all), api.MaxLimit)
		if query.Set("limit", strconv.Itoa(limit)); page.Before != 0 {
			query.Set("before", strconv.FormatInt(page.Before, 10))
		}
		some, err := call[[]T](ctx, c, request{method: "GET", path: prefix + path, query: query})
		if all = append(all, some...); err != nil || len(some) < limit || len(all) >= page.Limit {
			return all, err
		}
		page.Before = numberOf(some[len(some)-1])
	}
}

// Execution implements [api.History].
func (c *Client) Execution(ctx context.Context, id int64) (api.Summary, error) {
	return call[api.Summary](ctx, c, request{method: "GET", path: executionPath(id, "")})
}

// Executions implements [api.History].
func (c *Client) Executions(ctx context.Context, q api.Query) ([]api.Summary, error) {
	query := queryOf("job", q.Job, "status", string(q.Status), "running", q.Running, "instance", q.Instance, "since", q.Since, "until", q.Until)
	return paged(ctx, c, "/executions", query, q.Page, func(s api.Summary) int64 { return s.Execution })
}

// Runs implements [api.History].
func (c *Client) Runs(ctx context.Context, id int64, q api.RunQuery) ([]api.Run, error) {
	query := queryOf("step", q.Step)
	if q.Partition != nil {
		query.Set("partition", strconv.Itoa(*q.Partition))
	}
	return call[[]api.Run](ctx, c, request{method: "GET", path: executionPath(id, "/runs"), query: query})
}

// Actions implements [api.History].
func (c *Client) Actions(ctx context.Context, page api.Page) ([]api.Action, error) {
	return paged(ctx, c, "/audit", url.Values{}, page, func(a api.Action) int64 { return a.ID })
}

// Slaves implements [Slaves].
func (c *Client) Slaves(ctx context.Context) ([]api.Slave, error) {
	return call[[]api.Slave](ctx, c, request{method: "GET", path: prefix + "/slaves"})
}

// Validate implements [api.Control].
func (c *Client) Validate(ctx context.Context, check api.Check) (api.Verdict, error) {
	return call[api.Verdict](ctx, c, request{method: "POST", path: prefix + "/jobs/" + url.PathEscape(check.Job) + "/validate", body: check})
}

// Signal implements [api.Control].
func (c *Client) Signal(ctx context.Context, id int64, signal api.Signal) (api.Summary, error) {
	return call[api.Summary](ctx, c, request{method: "POST", path: executionPath(id, "/"+string(signal))})
}

// Abandon implements [api.Control].
func (c *Client) Abandon(ctx context.Context, id int64, parameters api.Parameters) (api.Summary, error) {
	return call[api.Summary](ctx, c, request{method: "POST", path: executionPath(id, "/abandon"), body: againBody{parameters}})
}

// Purge implements [api.Control].
func (c *Client) Purge(ctx context.Context, purge api.Purge) (api.Purged, error) {
	return call[api.Purged](ctx, c, request{method: "POST", path: prefix + "/purge", body: purge})
}

// Rejects implements [api.Rejects].
func (c *Client) Rejects(ctx context.Context, id int64, q api.RejectQuery) (api.RejectPage, error) {
	return call[api.RejectPage](ctx, c, request{method: "GET", path: executionPath(id, "/rejects"), query: queryOf("after", q.After, "limit", q.Limit)})
}

// ExportRejects implements [api.Rejects].
func (c *Client) ExportRejects(ctx context.Context, id int64, to io.Writer) error {
	return c.send(ctx, request{method: "GET", path: executionPath(id, "/rejects.csv")}, func(body io.Reader) error {
		_, err := io.Copy(to, body)
		return err
	})
}

// MendFrom implements [api.Rejects].
func (c *Client) MendFrom(ctx context.Context, id int64, export io.Reader) (api.Mended, error) {
	return call[api.Mended](ctx, c, request{method: "PATCH", path: executionPath(id, "/rejects"), body: io.NopCloser(export)})
}

func planPath(id int64, rest string) string { return fmt.Sprint(prefix, "/plans/", id, rest) }

// Plans implements [api.Plans].
func (c *Client) Plans(ctx context.Context) ([]api.Plan, error) {
	return call[[]api.Plan](ctx, c, request{method: "GET", path: prefix + "/plans"})
}

// AddPlan implements [api.Plans].
func (c *Client) AddPlan(ctx context.Context, plan api.NewPlan) (api.Plan, error) {
	return call[api.Plan](ctx, c, request{method: "POST", path: prefix + "/plans", body: plan})
}

// RemovePlan implements [api.Plans].
func (c *Client) RemovePlan(ctx context.Context, id int64) (api.Plan, error) {
	return call[api.Plan](ctx, c, request{method: "DELETE", path: planPath(id, "")})
}

// PausePlan implements [api.Plans].
func (c *Client) PausePlan(ctx context.Context, id int64, paused bool) (api.Plan, error) {
	path := planPath(id, "/resume")
	if paused {
		path = planPath(id, "/pause")
	}
	return call[api.Plan](ctx, c, request{method: "POST", path: path})
}

// Firings implements [api.Plans].
func (c *Client) Firings(ctx context.Context, id int64, limit int) ([]api.Firing, error) {
	return call[[]api.Firing](ctx, c, request{method: "GET", path: planPath(id, "/firings"), query: queryOf("limit", min(limit, api.MaxLimit))})
}
