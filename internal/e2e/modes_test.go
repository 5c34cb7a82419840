//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/ledgerdata"
	"github.com/millrace/millrace/internal/testserver"
)

func TestEveryModeGivesTheSameResultAndLeavesNothing(t *testing.T) {
	each(t, modes, targets, func(t *testing.T, w *world) {
		w.generate(20_000)
		w.job("")
		w.startSlaves()
		w.verify(w.run())

		if left := w.workFolders(); len(left) > 0 {
			t.Errorf("work files are left: %v", left)
		}
		if w.target == toTable {
			if left, err := w.query("select step from millrace_checkpoint"); err != nil || left != "" {
				t.Errorf("checkpoints are left: %q, %v", left, err)
			}
		}
		if w.mode.remote {
			client, queue := w.redisClient(), "millrace:{default}:work"
			keys := slices.DeleteFunc(client.Keys(t.Context(), "*").Val(), func(key string) bool { return key == "millrace:{default}:slaves" })
			if len(keys) != 1 || keys[0] != queue || client.XLen(t.Context(), queue).Val() != 0 {
				t.Errorf("Redis holds %v, want only the slaves' roster and empty queue", keys)
			}
		}
	})
}

func TestAnEmptyInputGivesAHeaderInEveryMode(t *testing.T) {
	each(t, modes, []target{toFile}, func(_ *testing.T, w *world) {
		w.generate(0)
		w.job("")
		w.startSlaves()
		w.verify(w.run())
	})
}

// jobsVariable names a folder with the reference jobs, sample.csv and sample.want.csv.
const jobsVariable = "MILLRACE_TEST_JOBS"

var scalingKeys = regexp.MustCompile(`(?m)^    (throttle-limit|remote|partition):.*\n`)

func TestTheReferenceJobsGiveTheExpectedBytes(t *testing.T) {
	folder := os.Getenv(jobsVariable)
	if folder == "" {
		t.Skipf("set %s to the folder of the reference jobs", jobsVariable)
	}
	unchanged := mode{name: "unchanged", remote: true}
	each(t, append([]mode{unchanged}, modes...), []target{toTable}, func(t *testing.T, w *world) {
		w.usePlugins()
		w.check(testserver.Exec(t.Context(), w.database, "drop table ledger", ledgerdata.Table))
		w.startSlaves()
		load := func(name string) string {
			data, err := os.ReadFile(filepath.Join(folder, name))
			w.check(err)
			return string(data)
		}
		w.write("in.csv", load("sample.csv"))
		for _, job := range [][]string{
			{"ledger-to-file.yaml", "input=in.csv", "output=a.csv"}, {"ledger-to-table.yaml", "input=in.csv"}, {"table-to-file.yaml", "output=b.csv"},
		} {
			text := load(job[0])
			if w.mode != unchanged {
				text = scalingKeys.ReplaceAllString(text, "") + "    " + strings.ReplaceAll(w.mode.keys, "\n", "\n    ") + "\n"
			}
			w.write("job.yaml", text)
			w.run(job[1:]...).expect(0).summary()
		}
		same(t, w.read("a.csv"), load("sample.want.csv"))
		same(t, w.read("b.csv"), load("sample.want.csv"))
	})
}

func TestATableIsExportedInEveryMode(t *testing.T) {
	each(t, modes, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("")
		w.startSlaves()
		w.verify(w.run())
		w.write("job.yaml", "job: export\nsteps:\n  - step: export\n    chunk: 300\n    "+strings.ReplaceAll(w.mode.keys, "\n", "\n    ")+`
    reader: {ref: sql, url: "${env.LEDGER_DB}", query: select * from ledger, key: id}
    writer: {ref: csv, path: out.csv}`)
		w.run().expect(0)
		same(t, w.read("out.csv"), w.want)
	})
}

func TestAPluginServesEveryArtifact(t *testing.T) {
	each(t, modes, []target{toFile}, func(_ *testing.T, w *world) {
		w.usePlugins()
		w.generate(10_000)
		keys := strings.Replace(w.mode.keys, "ref: auto", "ref: ledger-ranges, path: in.csv", 1)
		reader := `{ref: ledger-reader, path: in.csv}`
		if w.mode.partitioned {
			reader = `{ref: ledger-reader, path: in.csv, start: "${partition.start}", end: "${partition.end}"}`
		}
		w.write("job.yaml", "job: ledger\nsteps:\n  - step: convert\n    "+strings.ReplaceAll(keys, "\n", "\n    ")+"\n    reader: "+reader+`
    processor: {ref: ledger-fee}
    writer: {ref: ledger-writer, path: out.csv}`)
		w.startSlaves()
		w.verify(w.run())
	})
}

func TestLocalSlavesNeedNoRedisAndEndWithTheirMaster(t *testing.T) {
	each(t, remoteModes, []target{toFile}, func(t *testing.T, w *world) {
		w.usePlugins()
		w.env = append(w.env, "MILLRACE_REDIS=")
		w.generate(5000)
		w.job("traps: {at: 4000, do: wait, sprung: waiting, off: go}", "chunk: 100")
		w.run().expect(2, "--slaves N")

		master := w.run("--slaves", "2")
		w.await("waiting")
		children := master.children()
		if len(children) != 3 {
			t.Fatalf("the master has %d children, want two slaves and a plugin", len(children))
		}
		master.kill()
		for _, pid := range children {
			eventually(t, "a child to end", func() bool { return state(pid) == "X" })
		}
		w.write("go", "")
		w.verify(w.run("--slaves", "2"))
	})
}

func TestAJobWrittenInGo(t *testing.T) {
	w := newWorld(t, sequential, toFile)
	w.master = []string{filepath.Join(bin, "quickstart")}
	w.write("in.csv", "id,amount\n1,100.00\n2,-0.34\n3,oops\n")
	w.command("run", "fees", "input=in.csv").expect(2, "output=VALUE")
	w.command("run", "fees", "input=in.csv", "output=out.csv").expect(1, "in.csv:4", "amount", "oops")
	w.replace("in.csv", "oops", "7")
	w.command("restart", "1").expect(0)
	same(t, w.read("out.csv"), "id,amount,fee\n1,100.00,1.50\n2,-0.34,-0.01\n3,7,0.11\n")
}
