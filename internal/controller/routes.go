package controller

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

const (
	keyHeader    = "Idempotency-Key"
	maxKey       = 200
	readyTimeout = 3 * time.Second
	// anyQuery lets a route ignore the parameters that it does not know.
	anyQuery = "*"
)

// route is an operation of openapi.yaml.
type route struct {
	pattern string
	access  role
	query   []string
	handle  func(*exchange) error
}

func (s *Server) routes() []route {
	on := func(method, path string, access role, handle func(*exchange) error, query ...string) route {
		return route{method + " " + prefix + path, access, query, handle}
	}
	const one, plan = "/executions/{id}", "/plans/{id}"
	return []route{
		{"GET /healthz", anyone, []string{"ready", anyQuery}, s.health},
		{"GET /metrics", reader, []string{anyQuery}, s.metrics},
		on("GET", "/openapi.yaml", reader, serveOpenAPI),

		on("POST", "/session", anyone, s.signIn),
		on("GET", "/session", reader, s.whoAmI),
		on("DELETE", "/session", reader, s.signOut),

		on("GET", "/jobs", reader, func(x *exchange) error { return x.answer(s.service.Jobs(x.Context())) }),
		on("POST", "/jobs/{job}/validate", operator, s.validate),

		on("GET", "/executions", reader, s.executions, "job", "status", "running", "instance", "since", "until", "before", "limit"),
		on("POST", "/executions", operator, s.start),
		on("GET", one, reader, byID(s.service.Execution)),
		on("GET", one+"/flow", reader, byID(s.service.Flow)),
		on("GET", one+"/samples", reader, byID(s.service.Samples)),
		on("GET", one+"/partitions", reader, s.partitions, "step", "from", "limit"),
		on("GET", one+"/runs", reader, s.runs, "step", "partition"),
		on("GET", one+"/rejects", reader, s.rejects, "after", "limit"),
		on("PATCH", one+"/rejects", operator, s.mend),
		on("GET", one+"/rejects.csv", reader, s.export),
		on("POST", one+"/stop", operator, s.signal(api.Stop)),
		on("POST", one+"/suspend", operator, s.signal(api.Suspend)),
		on("POST", one+"/resume", operator, s.signal(api.Resume)),
		on("POST", one+"/restart", operator, s.restart),
		on("POST", one+"/rerun", operator, s.rerun),
		on("POST", one+"/abandon", operator, s.abandon),
		on("POST", "/purge", operator, byBody(s.service.Purge)),

		on("GET", "/slaves", reader, s.slaves),

		on("GET", "/plans", reader, func(x *exchange) error { return x.answer(s.service.Plans(x.Context())) }),
		on("POST", "/plans", operator, byBody(s.service.AddPlan)),
		on("DELETE", plan, operator, byID(s.service.RemovePlan)),
		on("POST", plan+"/pause", operator, s.pause(true)),
		on("POST", plan+"/resume", operator, s.pause(false)),
		on("GET", plan+"/firings", reader, s.firings, "limit"),

		on("GET", "/audit", reader, s.actions, "before", "limit"),
	}
}

// The bodies of the requests that launch or abandon.
type (
	againBody struct {
		Parameters api.Parameters `json:"parameters,omitempty"`
	}
	startBody struct {
		Job        string         `json:"job"`
		Parameters api.Parameters `json:"parameters,omitempty"`
		New        bool           `json:"new,omitempty"`
	}
	rerunBody struct {
		Parameters api.Parameters `json:"parameters,omitempty"`
		Overwrite  bool           `json:"overwrite,omitempty"`
	}
)

func byID[T any](call func(context.Context, int64) (T, error)) func(*exchange) error {
	return func(x *exchange) error {
		id := x.id()
		if x.err != nil {
			return x.err
		}
		return x.answer(call(x.Context(), id))
	}
}

func byBody[Body, T any](call func(context.Context, Body) (T, error)) func(*exchange) error {
	return func(x *exchange) error {
		var body Body
		if err := x.readJSON(&body); err != nil {
			return err
		}
		return x.answer(call(x.Context(), body))
	}
}

func (s *Server) health(x *exchange) error {
	if ready := x.flag("ready"); ready || x.query.Has("ready") && x.query.Get("ready") == "" {
		ctx, cancel := context.WithTimeout(x.Context(), readyTimeout)
		defer cancel()
		if s.service.Ready(ctx) != nil { // the cause is not for anyone
			return api.Problemf(http.StatusServiceUnavailable, api.ReasonUnavailable, "the controller is draining, or its repository does not answer")
		}
	}
	if x.err == nil {
		fmt.Fprintln(x.w, "ok")
	}
	return x.err
}

func (s *Server) metrics(x *exchange) error {
	if s.config.Metrics == nil {
		return api.Problemf(http.StatusNotFound, api.ReasonNotFound, "this controller has no metrics")
	}
	s.config.Metrics.ServeHTTP(x.w, x.Request)
	return nil
}

func serveOpenAPI(x *exchange) error {
	x.w.Header().Set("Content-Type", "application/yaml")
	_, _ = x.w.Write(openAPI) // the client has gone
	return nil
}

func (s *Server) slaves(x *exchange) error {
	if s.config.Slaves == nil {
		return x.answer([]api.Slave{}, nil)
	}
	slaves, err := s.config.Slaves.Slaves(x.Context())
	return x.answer(append([]api.Slave{}, slaves...), err)
}

func (s *Server) validate(x *exchange) error {
	check := api.Check{Job: x.PathValue("job")}
	if err := x.readJSON(&check); err != nil {
		return err
	}
	return x.answer(s.service.Validate(x.Context(), check))
}

func (s *Server) executions(x *exchange) error {
	query := api.Query{
		Page: x.page(), Job: x.query.Get("job"), Status: job.Status(x.query.Get("status")), Running: x.flag("running"),
		Instance: x.number("instance"), Since: x.time("since"), Until: x.time("until"),
	}
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Executions(x.Context(), query))
}

func (s *Server) start(x *exchange) error {
	var body startBody
	if err := x.readJSON(&body); err != nil {
		return err
	}
	if body.Job == "" {
		return api.Mistakef(`name the job: {"job": NAME, "parameters": {...}}`)
	}
	return s.launch(x, api.Launch{Verb: api.Start, Job: body.Job, Parameters: body.Parameters, New: body.New})
}

func (s *Server) restart(x *exchange) error {
	var body againBody
	x.err = x.readJSON(&body)
	return s.launch(x, api.Launch{Verb: api.Restart, Execution: x.id(), Parameters: body.Parameters})
}

func (s *Server) rerun(x *exchange) error {
	var body rerunBody
	x.err = x.readJSON(&body)
	return s.launch(x, api.Launch{Verb: api.Rerun, Execution: x.id(), Parameters: body.Parameters, Overwrite: body.Overwrite})
}

func (s *Server) launch(x *exchange, launch api.Launch) error {
	if launch.Key = x.Header.Get(keyHeader); len(launch.Key) > maxKey {
		return api.Mistakef("an %s may have up to %d bytes", keyHeader, maxKey)
	}
	if x.err != nil {
		return x.err
	}
	return x.accept(s.service.Launch(x.Context(), launch))
}

func (s *Server) signal(signal api.Signal) func(*exchange) error {
	return func(x *exchange) error {
		id := x.id()
		if err := cmp.Or(x.err, x.readJSON(&struct{}{})); err != nil {
			return err
		}
		return x.accept(s.service.Signal(x.Context(), id, signal))
	}
}

func (s *Server) abandon(x *exchange) error {
	var body againBody
	id := x.id()
	if err := cmp.Or(x.err, x.readJSON(&body)); err != nil {
		return err
	}
	return x.answer(s.service.Abandon(x.Context(), id, body.Parameters))
}

func (s *Server) partitions(x *exchange) error {
	id, step, from, limit := x.id(), x.step(), x.number("from"), x.limit()
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Partitions(x.Context(), id, step, int(from), limit))
}

func (s *Server) runs(x *exchange) error {
	id, query := x.id(), api.RunQuery{Step: x.step()}
	if x.query.Get("partition") != "" {
		query.Partition = new(int(x.number("partition")))
	}
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Runs(x.Context(), id, query))
}

func (s *Server) rejects(x *exchange) error {
	id, query := x.id(), api.RejectQuery{After: x.query.Get("after"), Limit: x.limit()}
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Rejects(x.Context(), id, query))
}

func (s *Server) mend(x *exchange) error {
	id := x.id()
	if x.err == nil && x.mediaType() == "text/csv" {
		return x.answer(s.service.MendFrom(x.Context(), id, http.MaxBytesReader(x.w, x.Body, maxExportBytes)))
	}
	var raws map[string]string
	if err := cmp.Or(x.err, x.readJSON(&raws)); err != nil {
		return err
	}
	return x.answer(s.service.Mend(x.Context(), id, raws))
}

func (s *Server) export(x *exchange) error {
	id := x.id()
	if x.err != nil {
		return x.err
	}
	file := &download{ResponseWriter: x.w, name: fmt.Sprintf("rejects-%d.csv", id)}
	err := s.service.ExportRejects(x.Context(), id, file)
	if err != nil && file.begun {
		panic(http.ErrAbortHandler) // a part must not pass for the whole
	}
	return err
}

// download sends its headers with its first bytes, so an error before those is still a Problem.
type download struct {
	http.ResponseWriter
	name  string
	begun bool
}

func (d *download) Write(data []byte) (int, error) {
	if !d.begun {
		d.Header().Set("Content-Type", "text/csv; charset=utf-8")
		d.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	}
	d.begun = true
	return d.ResponseWriter.Write(data)
}

func (s *Server) pause(paused bool) func(*exchange) error {
	return byID(func(ctx context.Context, id int64) (api.Plan, error) { return s.service.PausePlan(ctx, id, paused) })
}

func (s *Server) firings(x *exchange) error {
	id, limit := x.id(), x.limit()
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Firings(x.Context(), id, limit))
}

func (s *Server) actions(x *exchange) error {
	page := x.page()
	if x.err != nil {
		return x.err
	}
	return x.answer(s.service.Actions(x.Context(), page))
}
