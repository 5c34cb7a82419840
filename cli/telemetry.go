package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/telemetry"
	"github.com/millrace/millrace/internal/telemetry/export"
)

// monitor is what a process shows of its work, beside its log.
type monitor struct {
	// listen and collector are flags.
	listen, collector string

	metrics *export.Metrics // nil unless something serves them
	traces  *export.Traces
	server  *http.Server
	unready atomic.Bool
}

func (m *monitor) addMetrics(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.listen, "metrics", "", "serve /metrics, /healthz and /readyz on this `address`, without a token")
}

func (m *monitor) addTraces(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.collector, "traces", "", "send traces to the OpenTelemetry collector at this `URL`, by OTLP over HTTP")
}

// setReady takes the outcome of the last attempt to reach Redis.
func (m *monitor) setReady(err error) { m.unready.Store(err != nil) }

// start returns a context whose work is observed as the flags say. A TRACEPARENT
// in the environment makes that work part of the caller's trace.
func (m *monitor) start(ctx context.Context, cmd *cobra.Command) (_ context.Context, err error) {
	service := "millrace-master"
	switch cmd.Name() {
	case "slave":
		service = "millrace-slave"
	case "serve": // it serves them itself
		m.metrics = export.NewMetrics()
	}
	var observers export.All
	if m.collector != "" {
		if m.traces, err = export.NewTraces(ctx, m.collector, service, artifact.Logger(ctx)); err != nil {
			return ctx, mistakef("--traces: %w", err)
		}
		ctx, observers = telemetry.Follow(ctx, os.Getenv("TRACEPARENT")), append(observers, m.traces)
	}
	if m.listen != "" {
		if err := m.serve(ctx); err != nil {
			return ctx, mistakef("--metrics: %w", err)
		}
	}
	if m.metrics != nil {
		observers = append(observers, m.metrics)
	}
	if observers == nil {
		return ctx, nil
	}
	return telemetry.With(ctx, observers), nil
}

func (m *monitor) serve(ctx context.Context) error {
	listener, err := net.Listen("tcp", m.listen)
	if err != nil {
		return err
	}
	m.metrics = export.NewMetrics()
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", m.metrics)
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case ctx.Err() != nil:
			http.Error(w, "finishing the work in hand", http.StatusServiceUnavailable)
		case m.unready.Load():
			http.Error(w, "waiting for Redis", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
		}
	})
	m.server = &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, MaxHeaderBytes: 16 << 10}
	artifact.Logger(ctx).Info("serving metrics", "address", listener.Addr().String())
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			artifact.Logger(ctx).Warn("metrics are no longer served", "cause", err)
		}
	}()
	return nil
}

// close sends the traces that are left.
func (m *monitor) close(ctx context.Context) {
	if m.server != nil {
		_ = m.server.Close() // it only answers
	}
	if m.traces == nil {
		return
	}
	if err := m.traces.Close(); err != nil {
		artifact.Logger(ctx).Warn("traces were not sent", "cause", err)
	}
}
