//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

// The job moves between two hosts, which share only the repository.
func TestChaosOfStopsFromASecondProcess(t *testing.T) {
	w := newWorld(t, threads, toTable)
	w.env = append(w.env, "MILLRACE_REPO="+w.database)
	hosts, random := []string{"TMPDIR=" + t.TempDir(), "TMPDIR=" + t.TempDir()}, rand.New(rand.NewPCG(*seed, 0))
	stops := *faultCount * 2 / 5
	w.generate(stops * 1000)
	w.job("pace: 50ms", "chunk: 20")
	for id := 1; id <= stops; id++ {
		w.env = append(w.env, hosts[id%2])
		master := w.run().awaitLog("started")
		time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
		w.command("stop", fmt.Sprint(id)).wait()
		if master.wait() == 0 {
			w.verify(master)
			return
		}
		if s := master.expect(3).summary(); s.Status != "STOPPED" || w.rows() != s.Written {
			t.Fatalf("stop %d: %+v, with %d rows", id, s, w.rows())
		}
	}
	w.job("")
	w.verify(w.run())
}

func TestSlavesFinishWithoutTheirMasterAndNoPartitionRunsAgain(t *testing.T) {
	w := newWorld(t, remotePartitions, toTable)
	w.generate(5000)
	var traps []string
	for i := range 5 {
		traps = append(traps, fmt.Sprintf("{at: %d, do: wait, sprung: waiting%d, off: go}", 1000*i+500, i))
	}
	w.job("traps: ["+strings.Join(traps, ", ")+"]", "chunk: 50")
	w.startSlave("--concurrency", "5")
	master := w.run()
	for i := range 5 {
		w.await(fmt.Sprint("waiting", i))
	}
	master.kill()
	w.write("go", "")
	eventually(t, "the slave to finish", func() bool { return w.rows() == w.counts.Written })

	w.replace("job.yaml", "do: wait, sprung: waiting0, off: go", "do: fail") // were it to run again
	w.verify(w.run())
}

func TestAllTenChunksOfAKilledSlaveAreDone(t *testing.T) {
	w := newWorld(t, remoteChunks, toTable)
	w.generate(1000)
	var traps []string
	for i := range 10 {
		traps = append(traps, fmt.Sprintf("{at: %d, do: wait, sprung: held%d, off: go}", 10*i+1, i))
	}
	w.job("traps: ["+strings.Join(traps, ", ")+"]", "chunk: 10", "throttle-limit: 10")
	slave := w.startSlave("--concurrency", "10")
	master := w.run()
	for i := range 10 {
		w.await(fmt.Sprint("held", i))
	}
	slave.kill()
	w.write("go", "")
	w.startSlave()
	w.verify(master)
}

func TestRowsThatTheStepItselfMarksAreEachReadOnce(t *testing.T) {
	each(t, modes, []target{toTable}, func(t *testing.T, w *world) {
		w.check(testserver.Exec(t.Context(), w.database, "create table usage (id int primary key, billed int not null, constraint halfway check (id <> 500 or billed = 0))",
			"insert into usage select i, 0 from generate_series(1, 1000) i"))
		w.write("job.yaml", "job: bill\nsteps:\n  - step: bill\n    chunk: 30\n    "+strings.ReplaceAll(w.mode.keys, "\n", "\n    ")+`
    reader: {ref: sql, url: "${env.LEDGER_DB}", query: select * from usage where billed = 0, key: id}
    processor: {ref: expr, set: {billed: billed + 1}}
    writer: {ref: sql, url: "${env.LEDGER_DB}", table: usage, mode: upsert, key: id}`)
		w.startSlaves()
		w.run().expect(1, "halfway")
		w.check(testserver.Exec(t.Context(), w.database, "alter table usage drop constraint halfway"))
		s := w.run().expect(0).summary()
		if once, err := w.query("select count(*) from usage where billed = 1"); err != nil || once != "1000\n" || s.Written != 1000 {
			t.Fatalf("%q rows are billed once, with %+v, %v", once, s, err)
		}
	})
}

func TestAKeyIsRejectedAtItsSecondRecordInEveryMode(t *testing.T) {
	each(t, []mode{sequential, threads, remoteChunks}, []target{toTable}, func(t *testing.T, w *world) {
		w.check(testserver.Exec(t.Context(), w.database, "drop table ledger", ledgerdata.Table))
		w.generate(500)
		for _, id := range []int{20, 45, 300} {
			w.insert(id, fmt.Sprintf("%d,1,2026-01-02,1.00,usd,again", id-12))
		}
		w.job("", "chunk: 10", "skip: {limit: 3, include: duplicate}")
		w.startSlaves()
		w.counts.Read, w.counts.Skipped = w.counts.Read+3, 3
		w.verify(w.run())
	})
}

func TestAHalfWrittenFileRefusesOtherColumns(t *testing.T) {
	each(t, []mode{threads, localPartitions}, []target{toFile}, func(t *testing.T, w *world) {
		w.generate(1000)
		w.insert(900, "900,1,2026-01-02,twelve,usd,a")
		w.job("", "chunk: 50")
		w.replace("job.yaml", string(toFile), "{ref: csv, path: out.csv}")
		w.run().expect(1)
		w.replace("in.csv", "twelve", "0")
		w.replace("job.yaml", "ref: probe, ", "ref: expr, drop: memo")
		if w.run().expect(1, "other columns"); w.exists("out.csv") {
			t.Fatal("a file of mixed columns was published")
		}
	})
}
