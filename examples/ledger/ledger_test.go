package ledger_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sdk"
)

const header = "id,account,booked,amount,currency,memo\n"

var artifacts = []plugins.Artifact{ledger.Reader, ledger.Ranges, ledger.Fee, ledger.Writer}

// TestMain lets this binary be the plugin too.
func TestMain(m *testing.M) {
	if os.Getenv("MILLRACE_PLUGIN") != "" {
		sdk.Serve(artifacts...)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// registries offers the artifacts compiled in, and from a plugin.
func registries(t testing.TB) map[string]plugins.Registry {
	dir := t.TempDir()
	check(t, os.Symlink(must(os.Executable()), filepath.Join(dir, "ledger")))
	folder := must(host.Open(host.Config{Dir: dir}))
	t.Cleanup(func() { check(t, folder.Close()) })
	return map[string]plugins.Registry{"compiled": {Compiled: artifacts}, "plugin": {Plugins: folder}}
}

// sample returns a ledger, and its output as worked out in whole cents.
func sample(rows int) (input, output string) {
	money := func(sign string, cents int) string {
		if cents == 0 {
			sign = ""
		}
		return fmt.Sprintf("%s%d.%02d", sign, cents/100, cents%100)
	}
	var in, out strings.Builder
	inRows, outRows := csv.NewWriter(&in), csv.NewWriter(&out)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(all ...string) string { return all[random.IntN(len(all))] }
	for i := range rows {
		id, account, sign := fmt.Sprint(i+1), fmt.Sprintf("%010d", i*7), pick("", "", "-")
		cents := min(i%50, 1) * random.IntN([]int{400, 2_000_000}[min(i%7, 1)])
		currency, memo := pick("eur", "USD", "Brl"), pick("card refund 68910", "rent, 转账 Zürich", "a \"line\"\n7,8", "transfer pagamento 62681", "")
		_ = inRows.Write([]string{id, account, "2026-03-04", money(sign, cents), currency, memo})
		if cents != 0 {
			_ = outRows.Write([]string{id, account, "2026-03-04", money(sign, cents), strings.ToUpper(currency), money(sign, (cents*15+500)/1000), memo})
		}
	}
	inRows.Flush()
	outRows.Flush()
	return header + in.String(), "id,account,booked,amount,currency,fee,memo\n" + out.String()
}

// job drives the artifacts as the engine does.
type job struct {
	testing.TB
	registry plugins.Registry
	path     property.Path
}

func newJob(t testing.TB, registry plugins.Registry, input string) job {
	j := job{t, registry, property.Path(filepath.Join(t.TempDir(), "in.csv"))}
	j.setInput(input)
	return j
}

func (j job) setInput(input string) { check(j, os.WriteFile(string(j.path), []byte(input), 0o644)) }

func create[A, C any](j job, a plugins.Artifact, config C) A {
	return must(plugins.Make[A](j.Context(), must(j.registry.Find(j.Context(), a.Role, a.Name)), property.Encode(config)))
}

func entrySchema() record.Schema { return must(record.LayoutOf[ledger.Entry]()).Schema() }

// resume reads one cut with a new reader, as after a crash.
func (j job) resume(partition, position executioncontext.Context, records int) (artifact.Cut, error) {
	r := create[artifact.Reader](j, ledger.Reader, ledger.ReaderConfig{
		Path: j.path, Start: executioncontext.Get[int64](partition, "start"), End: executioncontext.Get[int64](partition, "end"),
	})
	defer func() { check(j, artifact.Close(r)) }()
	if err := r.Open(j.Context(), artifact.Start{Schema: entrySchema(), Position: position}); err != nil {
		return artifact.Cut{}, err
	}
	return r.Next(j.Context(), artifact.Limit{Records: records, Bytes: record.MaxBatchBytes})
}

func (j job) ranges() artifact.Partitioner {
	return create[artifact.Partitioner](j, ledger.Ranges, ledger.RangesConfig{Path: j.path})
}

// run returns the job's output, restarting after every chunk. A grid of 0 is a plain step.
func (j job) run(grid, chunk int) string {
	fee := create[artifact.Processor](j, ledger.Fee, plugins.NoProperties{})
	writer := create[artifact.FileWriter](j, ledger.Writer, ledger.WriterConfig{Path: j.path + ".out"})
	out := bytes.Clone(must(writer.Bind(j.Context(), artifact.Setup{Schema: must(fee.Bind(j.Context(), entrySchema()))})).Header)
	partitions := []executioncontext.Context{{}}
	if grid > 0 {
		partitions = must(j.ranges().Partition(j.Context(), grid))
	}
	for _, partition := range partitions {
		for position := (executioncontext.Context{}); ; {
			cut, err := j.resume(partition, position, chunk)
			if errors.Is(err, io.EOF) {
				break
			}
			check(j, err)
			out, position = must(writer.Encode(j.Context(), out, must(fee.Process(j.Context(), cut.Batch)).Batch)), cut.Position
		}
	}
	return string(out)
}

func TestAnyGridAndRestartPointGiveTheSameFile(t *testing.T) {
	for name, registry := range registries(t) {
		for _, rows := range []int{0, 1, 60} {
			input, want := sample(rows)
			j := newJob(t, registry, input)
			for _, c := range [][2]int{{0, 1}, {1, 100}, {2, 7}, {7, 2}, {100, 3}} {
				if diff := cmp.Diff(want, j.run(c[0], c[1])); diff != "" {
					t.Errorf("%s, %d rows, grid and chunk %v: %s", name, rows, c, diff)
				}
			}
		}
	}
}

func TestABadLineIsNamedAndCanBeMended(t *testing.T) {
	const good, bad = "1,01,2026-03-04,1.00,eur,\"a\nb\"\n", "2,02,2026-03-04,1.o0,eur,x"
	j := newJob(t, plugins.Registry{Compiled: artifacts}, header+good+good+good+bad+"\n")
	planned := must(j.ranges().Partition(t.Context(), 2))
	first := must(j.resume(planned[1], executioncontext.Context{}, 1))
	cut := must(j.resume(planned[1], first.Position, 9))
	if len(cut.Bad) != 1 || cut.Bad[0].Origin.Place != string(j.path)+":8" || string(cut.Bad[0].Origin.Raw) != bad {
		t.Fatalf("got %+v", cut.Bad)
	}

	relocate := func() ([]executioncontext.Context, error) {
		return j.ranges().(artifact.Relocator).Relocate(t.Context(), []artifact.Planned{{Values: planned[0], Done: true}, {Values: planned[1]}})
	}
	j.setInput(header + good + good + good + "2,02,2026-03-04,1000.00,eur,mended\n")
	if cut := must(j.resume(must(relocate())[1], first.Position, 9)); cut.Batch.Len() != 1 || cut.Bad != nil {
		t.Errorf("after mending: %+v", cut)
	}

	j.setInput(header + strings.Repeat(strings.Replace(good, "eur", "usd", 1), 4))
	_, rangesErr := relocate()
	if _, err := j.resume(planned[1], first.Position, 9); !fault.Fatal.Has(err) || !fault.Fatal.Has(rangesErr) {
		t.Errorf("a change of what is committed gave %v and %v", err, rangesErr)
	}
}

// BenchmarkFee processes a chunk of about 1 MB.
func BenchmarkFee(b *testing.B) {
	input, _ := sample(16_000)
	for name, registry := range registries(b) {
		b.Run(name, func(b *testing.B) {
			j := newJob(b, registry, input)
			batch := must(j.resume(executioncontext.Context{}, executioncontext.Context{}, 16_000)).Batch
			fee := create[artifact.Processor](j, ledger.Fee, plugins.NoProperties{})
			must(fee.Bind(b.Context(), entrySchema()))
			for b.Loop() {
				must(fee.Process(b.Context(), batch))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len()), "ns/record")
		})
	}
}
