// Package export turns what the engine tells package telemetry into Prometheus
// metrics and OpenTelemetry traces.
package export

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/telemetry"
)

// jobLabel is not "job", which Prometheus gives to the scraped target.
const jobLabel = "job_name"

// Metrics is a [telemetry.Observer], and the handler that serves what it has seen.
type Metrics struct {
	registry *prometheus.Registry
	serve    http.Handler
	kinds    map[telemetry.Kind]kindMetrics
	records  *prometheus.CounterVec
	success  *prometheus.GaugeVec

	mu    sync.Mutex
	steps map[*runningStep]bool
}

type kindMetrics struct {
	running *prometheus.GaugeVec
	ended   *prometheus.CounterVec
	seconds *prometheus.HistogramVec
}

type runningStep struct {
	telemetry.Work
	counted telemetry.Records
}

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry(), kinds: map[telemetry.Kind]kindMetrics{}, steps: map[*runningStep]bool{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.serve = promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	factory := promauto.With(m.registry)
	for _, kind := range []telemetry.Kind{telemetry.Execution, telemetry.Step, telemetry.Task, telemetry.Lane, telemetry.Chunk, telemetry.PluginCall} {
		name, what, labels := "millrace_"+string(kind), strings.ReplaceAll(string(kind), "_", " "), []string{jobLabel, "step"}
		shortest := 0.001
		if kind == telemetry.Execution || kind == telemetry.Step || kind == telemetry.Lane {
			shortest = 0.25
		}
		m.kinds[kind] = kindMetrics{
			factory.NewGaugeVec(prometheus.GaugeOpts{Name: name + "s_running", Help: "The " + what + "s in progress in this process."}, labels),
			factory.NewCounterVec(prometheus.CounterOpts{Name: name + "s_total", Help: "The " + what + "s that have ended."}, []string{jobLabel, "step", "status", "reason"}),
			factory.NewHistogramVec(prometheus.HistogramOpts{
				Name: name + "_duration_seconds", Help: "How long each " + what + " took.", Buckets: prometheus.ExponentialBuckets(shortest, 4, 10),
			}, labels),
		}
	}
	m.records = factory.NewCounterVec(prometheus.CounterOpts{Name: "millrace_records_total", Help: "The records that steps have committed."}, []string{jobLabel, "step", "outcome"})
	m.success = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "millrace_last_success_timestamp_seconds", Help: "When this process last completed the job.",
	}, []string{jobLabel})
	factory.NewGauge(prometheus.GaugeOpts{Name: "millrace_start_timestamp_seconds", Help: "When this process started."}).SetToCurrentTime()
	return m
}

// Gauge adds a metric that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() int) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
}

// Begin implements [telemetry.Observer].
func (m *Metrics) Begin(ctx context.Context, work telemetry.Work) (context.Context, func(error)) {
	// A label must be UTF-8, and on a slave these names come from outside.
	work.Job, work.Step = strings.ToValidUTF8(work.Job, "?"), strings.ToValidUTF8(work.Step, "?")
	kind, start := m.kinds[work.Kind], time.Now()
	running, uncount := kind.running.WithLabelValues(work.Job, work.Step), m.follow(work)
	running.Inc()
	return ctx, func(err error) {
		uncount()
		status, reason := ending(err)
		running.Dec()
		kind.ended.WithLabelValues(work.Job, work.Step, string(status), strings.ToValidUTF8(reason, "?")).Inc()
		kind.seconds.WithLabelValues(work.Job, work.Step).Observe(time.Since(start).Seconds())
		if work.Kind == telemetry.Execution && status == job.Completed {
			m.success.WithLabelValues(work.Job).SetToCurrentTime()
		}
	}
}

// follow counts a step's records until the function that it returns is called.
func (m *Metrics) follow(work telemetry.Work) func() {
	if work.Records == nil {
		return func() {}
	}
	step := &runningStep{work, work.Records()}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps[step] = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.count(step)
		delete(m.steps, step)
	}
}

// count adds what is new. Records that a crash takes back are not counted again.
func (m *Metrics) count(step *runningStep) {
	now, was := step.Records(), &step.counted
	add := func(outcome string, now int64, counted *int64) {
		m.records.WithLabelValues(step.Job, step.Step, outcome).Add(float64(max(now-*counted, 0)))
		*counted = max(now, *counted)
	}
	add("read", now.Read, &was.Read)
	add("written", now.Written, &was.Written)
	add("filtered", now.Filtered, &was.Filtered)
	add("skipped", now.Skipped, &was.Skipped)
	add("parked", now.Parked, &was.Parked)
}

func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	for step := range m.steps {
		m.count(step)
	}
	m.mu.Unlock()
	m.serve.ServeHTTP(w, r)
}
