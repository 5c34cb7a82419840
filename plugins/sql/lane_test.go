package sql_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql"
)

const ledgerTable = `create table ledger (id bigint primary key, account text, booked date, amount numeric(14,2),
	currency text, fee numeric(14,2), memo text)`

// stepArtifacts implements chunk.Artifacts.
type stepArtifacts struct {
	f              *fixture
	reader, writer plugins.Ref
}

func (a stepArtifacts) Reader(context.Context, executioncontext.Context) (artifact.Reader, error) {
	return create[artifact.Reader](a.f, plugins.RoleReader, a.reader)
}

func (stepArtifacts) Processor(context.Context, executioncontext.Context) (artifact.Processor, error) {
	return nil, nil
}

func (stepArtifacts) Hooks(context.Context, executioncontext.Context) (artifact.Hooks, error) {
	return artifact.Hooks{}, nil
}

func (a stepArtifacts) Writer(context.Context, executioncontext.Context) (artifact.Writer, error) {
	return create[artifact.Writer](a.f, plugins.RoleWriter, a.writer)
}

func (f *fixture) step(size int, reader, writer plugins.Ref) *chunk.Step {
	f.Helper()
	step := &chunk.Step{Key: f.stepKey, Size: size, Artifacts: stepArtifacts{f, reader, writer}}
	var err error
	step.Schema, err = step.ReadSchema(f.Context(), executioncontext.Context{})
	f.must(err)
	return step
}

// threads is a chunk.Executor with so many chunks in flight.
type threads int

func (n threads) Window() int { return int(n) }

func (threads) Prepare(ctx context.Context, local *chunk.Processor, c chunk.Chunk) (chunk.Prepared, error) {
	return local.Prepare(ctx, c)
}

// journal is a chunk.Journal in memory.
type journal struct {
	// onReport, if set, is called after each commit.
	onReport func(chunk.Progress)

	mu      sync.Mutex
	epoch   int64
	saved   chunk.Checkpoint
	rejects []chunk.Reject
}

func (j *journal) Begin(context.Context) (int64, chunk.Checkpoint, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.epoch++
	return j.epoch, j.saved, nil
}

func (j *journal) Resume(ctx context.Context, at chunk.Checkpoint) error {
	return errors.Join(j.Reject(ctx, at.Counts.Read, nil), j.Save(ctx, at))
}

func (j *journal) Reject(_ context.Context, first int64, rejects []chunk.Reject) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rejects = append(slices.DeleteFunc(j.rejects, func(r chunk.Reject) bool { return r.Record >= first }), rejects...)
	return nil
}

func (j *journal) Save(_ context.Context, at chunk.Checkpoint) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.saved = at
	return nil
}

func (*journal) Collect(context.Context, executioncontext.Context) error { return nil }

func (j *journal) Report(progress chunk.Progress) {
	if j.onReport != nil {
		j.onReport(progress)
	}
}

func (f *fixture) csvOf(content string) plugins.Ref {
	path := filepath.Join(f.TempDir(), "in.csv")
	f.must(os.WriteFile(path, []byte(content), 0o600))
	return csv.Read(csv.ReaderConfig{Path: []property.Path{property.Path(path)}})
}

func (f *fixture) writes(config sql.WriterConfig) plugins.Ref {
	config.URL = f.url
	return sql.Write(config)
}

// complete runs a lane to its end.
func (f *fixture) complete(lane chunk.Lane) chunk.Finished {
	f.Helper()
	result := lane.Run(f.Context())
	f.must(result.Err())
	return chunk.Finished{Partition: lane.Partition, Checkpoint: result.Checkpoint}
}

func TestLedgerSurvivesTheRoundTrip(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql(ledgerTable)
		memos := []string{`"groceries, 转账 Zürich"`, "\"two\nlines\"", `"say ""hi"""`, `back\slash`, "", `""`}
		var content strings.Builder
		content.WriteString("id,account,booked,amount,currency,fee,memo\n")
		for id := range 2000 {
			fmt.Fprintf(&content, "%d,%010d,2026-08-%02d,%d.50,USD,-0.%02d,%s\n", id, id*7, id%28+1, id-100, id%99+1, memos[id%len(memos)])
		}
		load := f.step(0, f.csvOf(content.String()), f.writes(sql.WriterConfig{Table: "ledger"}))
		loaded := f.complete(chunk.Lane{Step: load, Executor: threads(4), Journal: &journal{}})
		f.must(load.Forget(f.Context(), []chunk.Finished{loaded}))
		f.equal(f.sql(allLanes), "")

		path := filepath.Join(f.TempDir(), "out.csv")
		export := f.step(0, f.reads("select * from ledger", "id"), csv.Write(csv.WriterConfig{Path: property.Path(path)}))
		var lanes []chunk.Finished
		for i, values := range f.partition(3, "select * from ledger", "id") {
			partition := chunk.Partition{Index: i, Values: values}
			lanes = append(lanes, f.complete(chunk.Lane{Step: export, Partition: partition, Executor: chunk.Inline{}, Journal: &journal{}}))
		}
		f.must(export.Publish(f.Context(), lanes))
		exported, err := os.ReadFile(path)
		f.must(err)
		f.equal(string(exported), content.String())
	})
}

func TestScalingChangesNeitherRowsNorRejects(t *testing.T) {
	var content strings.Builder
	content.WriteString("id,name\n")
	for n := range 900 {
		name := fmt.Sprint("n", n)
		if n%101 == 0 {
			name = "bad"
		}
		fmt.Fprintf(&content, "%d,%s\n", n%880, name) // the first keys return at the end
	}
	atomic := upsertItems
	atomic.Atomic = true
	for name, c := range map[string]struct {
		config       sql.WriterConfig
		rejects, one string
	}{"insert": {intoItems, "28", "n1"}, "upsert": {upsertItems, "9", "n881"}, "atomic upsert": {atomic, "9", "n881"}} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(f *fixture) {
				f.sql(itemsTable)
				run := func(size int, executor chunk.Executor) string {
					f.sql("delete from items")
					step, j := f.step(size, f.csvOf(content.String()), f.writes(c.config)), &journal{}
					step.Skip = fault.Skip{Filter: fault.Filter{Include: []string{"constraint"}}, Limit: 100}
					lanes := []chunk.Finished{f.complete(chunk.Lane{Step: step, Executor: executor, Journal: j})}
					f.must(step.Publish(f.Context(), lanes))
					f.must(step.Forget(f.Context(), lanes))
					f.equal(fmt.Sprint(len(j.rejects)), c.rejects)
					f.equal(f.sql("select name from items where id = 1"), c.one)
					outcome := f.sql(allItems)
					for _, reject := range j.rejects {
						outcome += fmt.Sprintln(reject.Record, reject.Class, reject.Reason)
					}
					return outcome
				}
				want := run(1000, chunk.Inline{})
				f.equal(run(150, threads(8)), want)
				f.equal(run(10, threads(4)), want)
			})
		})
	}
}

func TestRowsAreBilledOnceWhileTheWriterMarksThem(t *testing.T) {
	everywhere(t, func(f *fixture) {
		f.sql("create table calls (id integer primary key, bills integer)")
		f.fill("calls", 500, "%d, 0")
		step := f.step(20, f.reads("select id from calls where bills = 0", "id"),
			f.writes(runs("update calls set bills = bills + 1 where id = :id")))
		ctx, kill := context.WithCancel(f.Context())
		defer kill()
		j := &journal{onReport: func(progress chunk.Progress) {
			if progress.Counts.Read >= 200 {
				kill()
			}
		}}
		if result := (&chunk.Lane{Step: step, Executor: threads(4), Journal: j}).Run(ctx); result.Err() == nil {
			f.Fatal("the first run was not cut short")
		}
		done := f.complete(chunk.Lane{Step: step, Executor: threads(3), Journal: j})
		f.equal(fmt.Sprint(done.Checkpoint.Counts.Written), "500")
		f.equal(f.sql("select bills, count(*) from calls group by bills"), "1,500")
	})
}

func TestLaneOutlivesACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	own := testserver.NewPostgres(t, "fsync=off", "wal_writer_delay=10s")
	f := fixtureAt(t, own.URL("postgres"))
	f.sql("create table copied (id int)") // no key, so that a repeat would show
	step := f.step(10, f.reads("select generate_series(1, 300) as id", "id"), f.writes(sql.WriterConfig{Table: "copied"}))
	crashed := false
	j := &journal{onReport: func(progress chunk.Progress) {
		if progress.Counts.Read == 150 && !crashed {
			crashed = true
			own.Crash()
			f.must(own.Start())
		}
	}}
	done := f.complete(chunk.Lane{Step: step, Executor: threads(4), Journal: j})
	f.equal(fmt.Sprint(done.Checkpoint.Counts.Written, j.epoch > 1), "300 true")
	f.equal(f.sql("select id from copied order by id"), series(1, 300, "%d"))
}
