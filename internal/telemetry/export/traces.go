package export

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/telemetry"
)

// flushTime bounds how long a collector that is down holds up the process's end.
const flushTime = 3 * time.Second

// Traces is a [telemetry.Observer] that sends spans to a collector. A span has the
// reason code of a failure and not its text, which may quote a record.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// NewTraces sends by OTLP over HTTP, in the background. The standard OTEL_ variables
// set headers, sampling and the service's name.
func NewTraces(ctx context.Context, collector, service string, log *slog.Logger) (*Traces, error) {
	address, err := url.Parse(collector)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil {
		return nil, errors.New("expected a collector's URL, such as http://localhost:4318; credentials go in OTEL_EXPORTER_OTLP_HEADERS")
	}
	if strings.Trim(address.Path, "/") == "" {
		address.Path = "/v1/traces"
	}
	// The SDK reports its failures through this global alone.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("traces were not sent", "cause", err) }))
	exporter, exporterErr := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(address.String()))
	about, aboutErr := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)), resource.WithHost(), resource.WithFromEnv())
	if err := errors.Join(exporterErr, aboutErr); err != nil {
		return nil, fmt.Errorf("set up traces: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(about))
	return &Traces{provider, provider.Tracer("millrace")}, nil
}

// Begin implements [telemetry.Observer].
func (t *Traces) Begin(ctx context.Context, work telemetry.Work) (context.Context, func(error)) {
	name := string(work.Kind)
	switch work.Kind {
	case telemetry.Execution:
		name += " " + work.Job
	case telemetry.Step:
		name += " " + work.Step
	case telemetry.PluginCall:
		name += " " + work.Name
	}
	ctx, span := t.tracer.Start(ctx, strings.ToValidUTF8(name, "?"), trace.WithAttributes(
		text("millrace.job", work.Job), text("millrace.step", work.Step), text("millrace.name", work.Name), attribute.Int64("millrace.number", work.Number)))
	return ctx, func(err error) {
		status, reason := ending(err)
		if span.SetAttributes(text("millrace.status", string(status)), text("millrace.reason", reason)); status == job.Failed {
			span.SetStatus(codes.Error, strings.ToValidUTF8(reason, "?"))
		}
		span.End()
	}
}

// text mends a value that is not UTF-8, such as a file's name, for which a whole batch would be refused.
func text(key, value string) attribute.KeyValue {
	return attribute.String(key, strings.ToValidUTF8(value, "?"))
}

// Close sends the spans that are left.
func (t *Traces) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	return t.provider.Shutdown(ctx)
}

// ending returns the status and the reason code of work that has ended with err.
func ending(err error) (job.Status, string) {
	if errors.Is(err, context.Canceled) {
		return job.Stopped, ""
	}
	outcome := job.OutcomeOf(err)
	return outcome.Status, outcome.ReasonCode
}
