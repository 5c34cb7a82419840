// Package controller is both ends of the HTTP API that openapi.yaml describes:
// the server of `master serve`, and the client behind --server.
package controller

import (
	"context"
	"crypto/tls"
	_ "embed" // openapi.yaml
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/service"
	"github.com/millrace/millrace/repository"
)

const (
	prefix = "/api/v1"

	headerTimeout = 10 * time.Second
	// requestTimeout bounds the reading of a request, and longTimeout its answer,
	// which may be an export or follow a purge.
	requestTimeout  = 2 * time.Minute
	longTimeout     = time.Hour
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 3 * time.Second
	maxHeaderBytes  = 64 << 10
)

//go:embed openapi.yaml
var openAPI []byte

// Slaves lists those of a queue.
type Slaves interface {
	Slaves(ctx context.Context) ([]api.Slave, error)
}

// Config is what a [Server] serves, and to whom.
type Config struct {
	Service *service.Resident
	// Token allows everything. ReadToken, unless empty, allows only looking.
	Token, ReadToken string
	// Hosts are the names under which it is reached, beside localhost, IP
	// addresses and those in its certificate.
	Hosts []string
	// Certificate, unless nil, turns on TLS.
	Certificate *tls.Certificate
	// BehindProxy says that a proxy ends TLS, and adds the client to X-Forwarded-For.
	BehindProxy bool
	Version     string

	// Console, unless nil, gets the paths outside the API, with no token.
	Console http.Handler
	// Metrics, unless nil, gets /metrics.
	Metrics http.Handler
	// Slaves may be nil, and then there are none.
	Slaves Slaves
}

// Server is an http.Handler.
type Server struct {
	config   Config
	service  *service.Resident
	store    *repository.Store
	log      *slog.Logger
	mux      *http.ServeMux
	origins  *http.CrossOriginProtection
	visitors visitors
}

// NewServer returns one that logs to the logger of ctx.
func NewServer(ctx context.Context, config Config) (*Server, error) {
	store, err := config.Service.Store(ctx)
	if err != nil {
		return nil, err
	}
	s := &Server{config: config, service: config.Service, store: store, log: artifact.Logger(ctx), mux: http.NewServeMux(), origins: http.NewCrossOriginProtection()}
	for _, r := range s.routes() {
		s.mux.Handle(r.pattern, s.guarded(r))
	}
	return s, nil
}

// Serve answers requests, and tends plans and takeovers, until ctx ends. Then
// it drains the jobs.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, ReadTimeout: requestTimeout, WriteTimeout: longTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
	}
	if s.config.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*s.config.Certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	serving, end := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer end()
		served <- server.Serve(listener)
	}()
	s.service.Tend(serving)

	s.log.Info("draining: jobs stop at their checkpoints, for the next controller to go on with")
	s.service.Drain()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // what is still being answered is cut off
	}
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	_, pattern := s.mux.Handler(r)
	switch err := s.admit(r); {
	case err != nil:
		s.fail(w, r, err)
	case pattern != "":
		s.mux.ServeHTTP(w, r)
	case s.config.Console != nil && !strings.HasPrefix(r.URL.Path, "/api/") && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		s.config.Console.ServeHTTP(w, r)
	default:
		s.guarded(route{access: reader, handle: s.unrouted}).ServeHTTP(w, r)
	}
}

// unrouted answers as the mux would, with a Problem.
func (s *Server) unrouted(x *exchange) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: x.URL}); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return api.Problemf(http.StatusNotFound, api.ReasonNotFound, "there is no such path; %s/openapi.yaml lists them", prefix)
	}
	x.w.Header().Set("Allow", strings.Join(allowed, ", "))
	return api.Problemf(http.StatusMethodNotAllowed, api.ReasonBadRequest, "this path takes %s", strings.Join(allowed, " and "))
}

// guarded returns the handler of a route, for those who may use it.
func (s *Server) guarded(r route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		x := &exchange{w: w, Request: request}
		err := s.authorize(x, r.access)
		if err == nil {
			err = x.readQuery(r.query)
		}
		if err == nil {
			err = r.handle(x)
		}
		if err != nil {
			s.fail(w, request, err)
		}
	})
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = api.Problemf(http.StatusRequestEntityTooLarge, api.ReasonBadRequest, "the body may have up to %d KiB", tooLarge.Limit>>10)
	}
	problem := api.ProblemOf(err)
	switch problem.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "5")
	case http.StatusInternalServerError:
		if r.Context().Err() == nil {
			s.log.Error("a request has failed", "route", r.Pattern, "cause", problem)
		}
	}
	writeJSON(w, problem.Status, problem)
}
