// Package processing_test runs jobs that group, look up, total and route, in every
// mode, and holds them to results that are worked out here.
package processing_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/internal/conformance"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/transport/redisbus"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/remotechunk"
)

var postgres testserver.SharedPostgres

func TestMain(m *testing.M) {
	code := m.Run()
	postgres.Close()
	os.Exit(code)
}

// modes holds each mode's keys, with a place for its width.
var modes = map[string]string{
	"sequential":          "max-runs: %d",
	"multi-threaded":      "throttle-limit: %d",
	"remote chunking":     "remote: true, throttle-limit: %d",
	"local partitioning":  "partition: {ref: auto, grid-size: %d}",
	"remote partitioning": "remote: true, partition: {ref: auto, grid-size: %d}",
}

// rig runs jobs that may use the processor trip.
type rig struct {
	*conformance.Rig
	t *testing.T
	// tripAt, unless nil, is the value of the first column at which trip fails the step.
	tripAt atomic.Pointer[string]
	// sizes holds those of the batches that trip has seen.
	mu    sync.Mutex
	sizes []int
}

func newRig(t *testing.T, artifacts ...plugins.Artifact) *rig {
	r := &rig{t: t}
	trip := plugins.Processor("trip", func(context.Context, plugins.NoProperties) (artifact.Processor, error) { return r, nil })
	r.Rig = conformance.NewDocument(t, "", append(artifacts, trip)...)
	return r
}

func (r *rig) Bind(_ context.Context, input record.Schema) (record.Schema, error) { return input, nil }

func (r *rig) Process(_ context.Context, input record.Batch) (artifact.Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sizes = append(r.sizes, input.Len())
	for row := range input.Len() {
		if value, _ := input[0].At(row); r.tripAt.Load() != nil && value == *r.tripAt.Load() {
			return artifact.Output{}, fault.Fatal.Errorf("tripped")
		}
	}
	return artifact.Output{Batch: input}, nil
}

// inEachMode gives test a rig, and the keys of its mode for a width.
func inEachMode(t *testing.T, test func(r *rig, scaling func(width int) string)) {
	t.Parallel()
	for name, keys := range modes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if strings.HasPrefix(name, "remote") {
				r.startSlaves()
			}
			test(r, func(width int) string { return fmt.Sprintf(keys, width) })
		})
	}
}

func (r *rig) startSlaves() {
	url := testserver.NewRedis(r.t).URL()
	dial, hangUp, err := jobspec.Redis(url, "test")
	r.must(err)
	r.Library.Environment.Dial = dial
	ctx, end := context.WithCancel(artifact.WithLogger(context.Background(), slog.New(slog.DiscardHandler)))
	var slaves sync.WaitGroup
	for i := range 2 {
		bus, err := redisbus.Open(url, "test")
		r.must(err)
		slaves.Go(func() {
			defer bus.Close()
			(&transport.Slave{
				Bus: bus, Name: "slave" + strconv.Itoa(i), Slots: 2, Factory: jobspec.Factory{Registry: r.Library.Environment.Registry},
				Services: []transport.Service{remotechunk.Service(), handler.Service()},
			}).Run(ctx, ctx)
		})
	}
	r.t.Cleanup(func() {
		end()
		slaves.Wait()
		r.must(hangUp())
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// define makes the job one of the given steps, each the keys of a mapping.
func (r *rig) define(steps ...string) {
	text := "job: job\nsteps:\n"
	for i, keys := range steps {
		text += fmt.Sprintf("- {step: s%d, %s}\n", i, strings.Join(strings.Fields(keys), " "))
	}
	r.Write(conformance.Name, text)
}

// run runs a job of one step to its end.
func (r *rig) run(keys string) conformance.Result {
	r.t.Helper()
	r.define(keys)
	return r.Run().Want(job.Completed)
}

// runTripped is run with a failure, and a restart, at each of the values.
func (r *rig) runTripped(keys string, values ...string) conformance.Result {
	r.t.Helper()
	r.define(keys)
	r.tripAt.Store(&values[0])
	result := r.Run()
	for i := range values {
		r.holds(result.Want(job.Failed).ReasonText, "tripped")
		if r.tripAt.Store(nil); i+1 < len(values) {
			r.tripAt.Store(&values[i+1])
		}
		if result = r.Restart(result); result.Status == job.Completed { // another partition may have passed the next value
			break
		}
	}
	r.tripAt.Store(nil)
	return result.Want(job.Completed)
}

// fails runs a job of one step that must fail for a reason that holds the texts.
func (r *rig) fails(keys string, texts ...string) conformance.Result {
	r.t.Helper()
	r.define(keys)
	result := r.Run().Want(job.Failed)
	r.holds(result.ReasonText, texts...)
	return result
}

func (r *rig) check() ([]jobspec.Report, error) {
	definition, err := r.Library.Find(conformance.Name)
	if err != nil {
		return nil, err
	}
	built, err := definition.Build(r.Library.Environment, nil)
	if err != nil {
		return nil, err
	}
	return built.Check(r.Ctx)
}

// refuses checks that a job of one step is a mistake whose message holds the texts.
func (r *rig) refuses(keys string, texts ...string) {
	r.t.Helper()
	r.define(keys)
	_, err := r.check()
	r.holds(fmt.Sprint(err), texts...)
}

func (r *rig) holds(message string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(message, text) {
			r.t.Errorf("got %q, want %q in it", message, text)
		}
	}
}

func (r *rig) equal(got, want string) {
	r.t.Helper()
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if from := max(at-100, 0); got != want {
		r.t.Errorf("at byte %d:\n got %.400q\nwant %.400q", at, got[from:], want[from:])
	}
}

func (r *rig) read(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.Dir, name))
	r.must(err)
	return string(text)
}

// query returns a line for each row of a query of one text.
func (r *rig) query(url, sql string) string {
	r.t.Helper()
	conn, err := pgx.Connect(r.Ctx, url)
	r.must(err)
	defer conn.Close(r.Ctx)
	rows, _ := conn.Query(r.Ctx, sql)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	r.must(err)
	return lines(found...)
}

func lines(all ...string) string { return strings.Join(slices.Concat(all, []string{""}), "\n") }

// rejects returns a line for each: its class, its raw text and its place in a file.
func (r *rig) rejects(of conformance.Result) string {
	r.t.Helper()
	var all []string
	backlog, err := (&job.Operator{Repository: r.Repository}).Backlog(r.Ctx, of.Instance, "s0")
	r.must(err)
	for reject, err := range backlog.Rejects(r.Ctx) {
		r.must(err)
		all = append(all, fmt.Sprintf("%s %s", reject.Class, reject.Origin.Raw))
		if reject.Origin.Format != nil {
			all[len(all)-1] += " at " + reject.Origin.Place
		}
	}
	return lines(all...)
}

// totals spells an execution's totals, and then its messages.
func totals(of conformance.Result) string {
	var all []string
	for _, total := range of.Recap().Totals {
		all = append(all, total.Name+"="+total.Value.String())
	}
	for _, message := range of.Recap().Messages {
		all = append(all, fmt.Sprint(message.Text, " ", message.Warning))
	}
	return strings.Join(all, ", ")
}
