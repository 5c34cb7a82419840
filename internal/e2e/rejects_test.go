//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

type reject struct{ Place, Phase, Class, Raw string }

func TestRejectsAreKeptMendedAndRerunOnce(t *testing.T) {
	each(t, modes, targets, func(t *testing.T, w *world) {
		w.generate(2000)
		bad := []string{"9001,0000000001,2026-01-02,twelve,usd,a", `9002,0000000002,someday,1.00,usd,"b, c"`, "=9003,too few"}
		w.insert(100, bad[0])
		w.insert(900, bad[1])
		w.insert(1900, bad[2])
		w.job("", "chunk: 64", "skip: {limit: 2, include: parse}")
		w.startSlaves()
		w.run().expect(1, "skip limit of 2")
		w.command("rerun", "1").expect(5, "restart")

		w.replace("job.yaml", "limit: 2", "limit: 3")
		w.counts.Read, w.counts.Skipped = w.counts.Read+3, 3
		w.verify(w.run())
		var raws []string
		for _, r := range decode[[]reject](w.command("rejects", "1").expect(0)) {
			if raws = append(raws, r.Raw); r.Phase != "read" || r.Class != "parse" || !strings.Contains(r.Place, "in.csv:") {
				t.Errorf("reject %+v", r)
			}
		}
		if !slices.Equal(raws, bad) {
			t.Fatalf("the rejects are %q", raws)
		}

		w.command("rejects", "2", "--export", "rejects.csv").expect(0)
		w.replace("rejects.csv", ",twelve,", ",12.00,")
		w.replace("rejects.csv", "'=9003", "'=9003") // no spreadsheet runs it
		if s := w.command("rerun", "2", "--mended", "rejects.csv").expect(0).summary(); s.Read != w.counts.Read || s.Skipped != 2 {
			t.Fatalf("the first rerun: %+v", s)
		}
		w.command("rerun", "2", "--mended", "rejects.csv").expect(2, "export them again")
		w.command("rejects", "1", "--export", "rejects.csv").expect(0)
		w.replace("rejects.csv", ",someday,", ",2026-03-04,")
		w.replace("rejects.csv", "'=9003,too few", "9003,3,2026-01-01,0,usd,")
		s := w.command("rerun", "1", "--mended", "rejects.csv").expect(0).summary()
		if want := (counts{Read: w.counts.Read, Written: w.counts.Written + 2, Filtered: w.counts.Filtered + 1}); s.counts != want {
			t.Fatalf("the second rerun: %+v, want %+v", s.counts, want)
		}
		w.command("rerun", "1").expect(5, "no rejects")

		const header = "id,account,booked,amount,currency,fee,memo\n"
		first, second := "9001,0000000001,2026-01-02,12.00,USD,0.18,a\n", "9002,0000000002,2026-03-04,1.00,USD,0.02,\"b, c\"\n"
		if w.target == toTable {
			same(t, w.result(), w.want+first+second)
			return
		}
		same(t, w.result()+w.read("out.rerun1.csv")+w.read("out.rerun2.csv"), w.want+header+first+header+second)
	})
}

func TestOnlyTheRowsThatATableRefusesAreSkipped(t *testing.T) {
	each(t, modes, []target{toTable}, func(t *testing.T, w *world) {
		w.check(testserver.Exec(t.Context(), w.database, "alter table ledger add constraint small check (id < 9000)"))
		w.generate(1000)
		w.insert(2, "9001,1,2026-01-02,1.00,usd,a\n9002,2,2026-01-02,1.00,usd,b")
		w.job("traps: {at: 3, do: fail, sprung: once, off: once}", "chunk: 100", "skip: {limit: 2, include: constraint}", "retry: {limit: 1, include: transient}")
		w.startSlaves()
		w.counts.Read, w.counts.Skipped = w.counts.Read+2, 2
		w.verify(w.run())
		w.check(testserver.Exec(t.Context(), w.database, "alter table ledger drop constraint small"))
		if s := w.command("rerun", "1").expect(0).summary(); s.Skipped != 0 || w.rows() != w.counts.Written+2 {
			t.Fatalf("the rerun: %+v, with %d rows", s, w.rows())
		}
	})
}

func TestTheLastUpsertWinsAndARerunReplacesNothingUnasked(t *testing.T) {
	each(t, []mode{sequential, threads, remoteChunks}, []target{toTable}, func(t *testing.T, w *world) {
		w.check(testserver.Exec(t.Context(), w.database, "drop table ledger", ledgerdata.Table))
		w.write("in.csv", "id,account,booked,amount,currency,memo\n1,1,2026-01-02,twelve,usd,old\n"+
			strings.Repeat("1,1,2026-01-02,1.00,usd,middle\n2,2,2026-01-02,1.00,usd,other\n", 50)+"1,1,2026-01-02,1.00,usd,new\n")
		w.job("", "chunk: 7", "skip: {limit: 1, include: parse}", "on-failure: park")
		w.replace("job.yaml", "table: ledger", "table: ledger, mode: upsert, key: id")
		w.startSlaves()
		w.run().expect(2, "cannot be upserted")
		w.replace("job.yaml", "on-failure: park", "")
		memos := func() string {
			text, err := w.query("select memo from ledger order by id")
			w.check(err)
			return text
		}
		w.run().expect(0)
		same(t, memos(), "new\nother\n")

		w.command("rejects", "1", "--export", "rejects.csv").expect(0)
		w.replace("rejects.csv", ",twelve,", ",12,")
		w.command("rerun", "1", "--mended", "rejects.csv").expect(4)
		w.command("rejects", "1").expect(0, "--overwrite")
		same(t, memos(), "new\nother\n")
		w.command("rerun", "1", "--overwrite").expect(0)
		same(t, memos(), "old\nother\n")
	})
}

func TestAFailedSliceIsParkedAndItsMendedRestIsRerun(t *testing.T) {
	each(t, []mode{localPartitions, remotePartitions}, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(2000)
		w.insert(1000, "9001,1,2026-01-02,twelve,usd,a")
		w.job("", "chunk: 50", "on-failure: park")
		w.startSlaves()
		if s := w.run().expect(4).summary(); s.Read != w.counts.Read+1 || s.Parked < 100 || w.rows() != s.Written {
			t.Fatalf("parked with %+v", s)
		}
		w.replace("in.csv", "twelve", "0")
		w.counts.Read++
		w.counts.Filtered++
		w.verify(w.command("rerun", "1"))
	})
}
