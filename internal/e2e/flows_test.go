//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTheNightlyExampleMeansTheSameInEveryLanguage(t *testing.T) {
	t.Parallel()
	for _, job := range []string{"nightly.yaml", "nightly.jsr352.xml", "nightly.spring.xml", "nightly"} {
		t.Run(job, func(t *testing.T) {
			w := newWorld(t, sequential, toFile)
			if w.master = []string{filepath.Join(bin, "nightly")}; job != "nightly" {
				var err error
				job, err = filepath.Abs(filepath.Join("../../examples/nightly", job))
				w.check(err)
			}
			w.generate(3000)
			charges, refunds := "id,amount,fee\n", "id,amount\n"
			for _, r := range records(t, w.want)[1:] {
				if strings.HasPrefix(r[3], "-") {
					refunds += r[0] + "," + r[3] + "\n"
				} else {
					charges += r[0] + "," + r[3] + "," + r[5] + "\n"
				}
			}
			w.command("validate", job, "input=in.csv", "--json=false").expect(0, "split convert", "on HOLD -> stop, restart at release", "local partitioning")
			if w.command("run", job, "input=in.csv", "approval=HOLD").expect(3); w.exists("outbox") {
				t.Fatal("the files were released without approval")
			}
			if s := w.command("run", job, "input=in.csv", "approval=HOLD").expect(0).summary(); s.Read != 6000 || s.Written != w.counts.Written {
				t.Errorf("%+v", s)
			}
			same(t, w.read("outbox/charges.csv"), charges)
			same(t, w.read("outbox/refunds.csv"), refunds)
		})
	}
}

func TestACrashInsideASplitRestartsEachBranchWhereItWas(t *testing.T) {
	each(t, []mode{threads, remoteChunks, remotePartitions}, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(5000)
		step := func(name, probe string, to target) string {
			return fmt.Sprintf("{step: %s, chunk: 50, %s, reader: {ref: csv, path: in.csv, types: {id: int, booked: date, amount: decimal}}, "+
				"processor: {ref: probe, %s}, writer: %s}", name, strings.ReplaceAll(w.mode.keys, "\n", ", "), probe, string(to))
		}
		w.write("job.yaml", `job: ledger
steps:
  - split: both
    flows:
      - flow: load
        steps: [`+step("table", "traps: "+gate, toTable)+`]
      - flow: export
        steps:
          - {step: mark, batchlet: {ref: command, args: [mkdir, once]}}
          - `+step("file", "traps: {at: 2000, do: wait, sprung: waiting2, off: go}", toFile)+`
  - {step: after, batchlet: {ref: command, args: [mkdir, after]}}
`)
		for range w.startSlaves() {
			w.startSlave("--concurrency", "8")
		}
		master := w.run()
		w.await("waiting")
		w.await("waiting2")
		master.kill()
		w.write("go", "")
		if s := w.run().expect(0).summary(); s.Read != 2*w.counts.Read || !w.exists("after") {
			t.Fatalf("%+v", s)
		}
		same(t, w.result(), w.want)
		same(t, w.read("out.csv"), w.want)
	})
}

func TestABatchletRunsOnASlaveThatAllowsItAndIsStoppedThere(t *testing.T) {
	w := newWorld(t, remotePartitions, toFile)
	w.write("job.yaml", `job: commands
steps:
  - step: each
    remote: true
    partition: {ref: range, from: 1, to: 3, grid-size: 3}
    batchlet: {ref: command, args: [mkdir, "part${partition.from}"]}
  - step: wait
    remote: true
    batchlet: {ref: command, args: [sh, -c, "touch waiting; test -e go || sleep 600"]}
`)
	strict := w.startSlave()
	w.run().expect(1, "--allow-commands")
	strict.signal(syscall.SIGTERM)
	strict.expect(0)

	slave := w.startSlave("--allow-commands")
	master := w.run()
	w.await("waiting")
	master.signal(syscall.SIGTERM)
	if master.expect(3); len(slave.children()) > 0 {
		t.Error("the command has outlived the stop")
	}
	w.write("go", "")
	if w.run().expect(0); !w.exists("part1") || !w.exists("part2") || !w.exists("part3") {
		t.Error("a partition's command did not run")
	}
}

func TestHooksInAPluginHandASumFromPartitionsToALaterStep(t *testing.T) {
	each(t, []mode{localPartitions, remotePartitions}, []target{toFile}, func(_ *testing.T, w *world) {
		w.usePlugins()
		w.generate(3000)
		w.job("", "chunk: 100", "listeners: [{ref: tally}]")
		w.replace("job.yaml", "grid-size: 5", "grid-size: 5, collector: {ref: tally}, analyzer: {ref: tally}, reducer: {ref: tally}")
		w.write("job.yaml", w.read("job.yaml")+fmt.Sprintf(`  - decision: review
    decider: {ref: tally}
    transitions: [{on: COMMITTED=true WRITES=%[1]d, next: report}, {on: "*", action: fail}]
  - step: report
    remote: %[2]t
    batchlet: {ref: tally, sum: "${context.sum}"}
    transitions: [{on: SUM=%[1]d, action: end, exit-status: BALANCED}, {on: "*", action: fail}]
`, w.counts.Written, w.mode.remote))
		w.startSlaves()
		w.verify(w.run().expect(0, `"exitStatus":"BALANCED"`))
	})
}
