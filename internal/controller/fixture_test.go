package controller

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/service"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
)

const token, readToken = "the-token", "the-read-only-token"

var files = map[string]string{
	"in.csv": "id,amount\n1,2.50\n2,twelve\n3,0.10\n",
	"jobs/copy.yaml": `job: copy
description: Copies a file.
parameters: {input: {default: in.csv, description: The file.}, n: {}}
steps:
  - step: copy
    partition: {ref: auto, grid-size: 2}
    skip: {limit: 1, include: parse}
    reader: {ref: csv, path: "${input}", types: {amount: decimal}}
    processor: {ref: expr, totals: {sum: amount}, messages: [{when: amount > 1, text: '"large"'}]}
    writer: {ref: csv, path: "out${n}.csv"}
    transitions: [{on: COMPLETED, action: end}]`,
	"jobs/endless.yaml": `{job: endless, steps: [{step: wait, batchlet: {ref: command, args: [sleep, "1000"]}}]}`,
	"jobs/broken.yaml":  "job: broken",
}

var spec = sync.OnceValue(func() *openapi3.T { return must(openapi3.NewLoader().LoadFromData(openAPI)) })

type oneSlave struct{}

func (oneSlave) Slaves(context.Context) ([]api.Slave, error) {
	return []api.Slave{{Name: "one", Concurrency: 2, Plugins: []string{"score"}}}, nil
}

func text(s string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, s)
	})
}

// site is a server whose every answer is held against openapi.yaml.
type site struct {
	*Server
	t   *testing.T
	dir string
	// succeeded holds the patterns of the routes that have.
	succeeded map[string]bool
}

func newSite(t *testing.T) *site {
	t.Parallel()
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "jobs"), 0o700))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return (&site{t: t, dir: dir}).another(func(*Config) {})
}

// another returns a second controller on the repository.
func (s *site) another(change func(*Config)) *site {
	ctx := artifact.WithLogger(s.t.Context(), slog.New(slog.NewTextHandler(s.t.Output(), nil)))
	resident := must(service.NewResident(ctx, "test", &service.Folder{Path: filepath.Join(s.dir, "jobs")}, service.Config{
		Repository:  filepath.Join(s.dir, "repo.db"),
		Environment: jobspec.Environment{Registry: plugins.Registry{Compiled: builtin.Artifacts(builtin.Options{Commands: true})}, Dir: s.dir},
	}))
	s.t.Cleanup(func() { check(s.t, resident.Close()) })
	config := Config{Service: resident, Token: token, ReadToken: readToken, Console: text("console"), Metrics: text("millrace_up 1"), Slaves: oneSlave{}}
	change(&config)
	return &site{must(NewServer(ctx, config)), s.t, s.dir, map[string]bool{}}
}

// expect sends "METHOD PATH [BODY]" with the token and more headers, of which an
// empty one is left out. A path without a leading slash starts at the API's.
func (s *site) expect(status int, line string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	method, rest, _ := strings.Cut(line, " ")
	path, body, _ := strings.Cut(rest, " ")
	if !strings.HasPrefix(path, "/") {
		path = prefix + "/" + path
	}
	r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for _, header := range append([]string{"Authorization: Bearer " + token, "Content-Type: application/json"}, headers...) {
		switch name, value, _ := strings.Cut(header, ": "); {
		case name == "Host":
			r.Host = value
		case value == "":
			r.Header.Del(name)
		default:
			r.Header.Set(name, value)
		}
	}
	w := httptest.NewRecorder()
	if s.ServeHTTP(w, r); w.Code != status {
		s.t.Fatalf("%.200s %v: got %d, want %d: %s", line, headers, w.Code, status, w.Body)
	}
	if _, pattern := s.mux.Handler(r); pattern != "" {
		r.Body = io.NopCloser(strings.NewReader(body))
		s.conform(pattern, r, w)
	}
	return w
}

func (s *site) conform(pattern string, r *http.Request, w *httptest.ResponseRecorder) {
	s.t.Helper()
	item := spec().Paths.Value(strings.Fields(pattern)[1])
	input := &openapi3filter.RequestValidationInput{
		Request: r, PathParams: map[string]string{"id": r.PathValue("id"), "job": r.PathValue("job")},
		Route:   &routers.Route{Spec: spec(), PathItem: item, Method: r.Method, Operation: item.GetOperation(r.Method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, SkipSettingDefaults: true},
	}
	if w.Code < 300 {
		s.succeeded[pattern] = true
		if err := openapi3filter.ValidateRequest(s.t.Context(), input); err != nil && strings.Contains(r.Header.Get("Content-Type"), "json") {
			s.t.Errorf("%s takes what openapi.yaml does not allow: %v", pattern, err)
		}
	}
	err := openapi3filter.ValidateResponse(s.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: w.Code, Header: w.Header(), Body: io.NopCloser(strings.NewReader(w.Body.String())),
	})
	if err != nil {
		s.t.Errorf("%s answers what openapi.yaml does not allow: %v", pattern, err)
	}
}

// await follows an execution to its end.
func (s *site) await(w *httptest.ResponseRecorder) api.Summary {
	return must(api.Follow(s.t.Context(), s.service, decode[api.Summary](w), func(api.Summary) bool { return false }))
}

func decode[T any](w *httptest.ResponseRecorder) (value T) {
	err := json.Unmarshal(w.Body.Bytes(), &value)
	return must(value, err)
}

func contains(t *testing.T, w *httptest.ResponseRecorder, texts ...string) {
	t.Helper()
	for _, want := range texts {
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s lacks %s", w.Body, want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
