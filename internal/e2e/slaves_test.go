//go:build linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAMasterWaitsForASlaveAndUsesThoseThatJoin(t *testing.T) {
	each(t, remoteModes, []target{toFile}, func(_ *testing.T, w *world) {
		w.generate(5000)
		w.job("traps: {at: 10, do: wait, sprung: waiting, off: go}", "chunk: 50")
		master := w.run().awaitLog("waiting for a slave")
		w.startSlave("--concurrency", "1")
		w.await("waiting")
		w.startSlave().awaitLog("working")
		w.write("go", "")
		w.verify(master)
	})
}

func TestJobsShareSlaves(t *testing.T) {
	w := newWorld(t, remoteChunks, toFile)
	w.startSlaves()
	var worlds []*world
	var masters []*process
	for i, m := range []mode{remoteChunks, remoteChunks, remotePartitions, remotePartitions} {
		other := bareWorld(t, sequential, toFile)
		other.mode, other.env = m, w.env
		other.generate(3000 + i)
		other.job("pace: 5ms", "chunk: 50")
		worlds, masters = append(worlds, other), append(masters, other.run())
	}
	for i, other := range worlds {
		other.verify(masters[i])
	}
}

func TestTheWorkOfADeadOrFrozenSlaveMoves(t *testing.T) {
	for _, trouble := range []string{"die", "freeze"} {
		t.Run(trouble, func(t *testing.T) {
			each(t, remoteModes, targets, func(t *testing.T, w *world) {
				w.generate(5000)
				w.job("traps: [{at: 2500, do: "+trouble+", sprung: struck, off: struck}, {at: 2501, do: wait, sprung: moved, off: go}]", "chunk: 50")
				slaves := w.startSlaves()
				master := w.run()
				w.await("struck")
				struck := time.Now()
				w.await("moved")
				if took := time.Since(struck); took > recoveryTime {
					t.Errorf("the work moved after %s", took)
				}
				w.write("go", "")
				for _, slave := range slaves {
					slave.signal(syscall.SIGCONT)
				}
				w.verify(master)
			})
		})
	}
}

func TestALongChunkStaysWithItsLiveSlave(t *testing.T) {
	each(t, remoteModes, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(10)
		w.job("pace: 13s", "chunk: 10")
		w.startSlave("--concurrency", "8")
		master := w.run()
		w.verify(master)
		if log := master.stderr.String(); strings.Contains(log, "WARN") {
			t.Error("the master doubted its slave")
		}
	})
}

func TestASlaveDrainsOnOneSignalAndEndsOnTwo(t *testing.T) {
	each(t, remoteModes, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("pace: 5ms, traps: "+gate, "chunk: 20", "max-runs: 2")
		master := w.run()
		for range 2 {
			before, slave := w.rows(), w.startSlave()
			eventually(t, "a commit", func() bool { return w.rows() > before || w.exists("waiting") })
			if slave.signal(syscall.SIGTERM); w.exists("waiting") {
				t.Skip("the job was too quick to be drained twice")
			}
			slave.expect(0)
		}
		if strings.Contains(master.stderr.String(), "died") {
			t.Error("a slave that drained was taken for dead")
		}
		slave := w.startSlave()
		w.await("waiting")
		slave.signal(syscall.SIGTERM)
		slave.awaitLog("a second signal").signal(syscall.SIGTERM)
		slave.expect(3)
		w.write("go", "")
		w.startSlave()
		w.verify(master)
	})
}

func TestAPluginThatDiesOrHangsIsReplacedAndRejectsNothing(t *testing.T) {
	for _, trouble := range []string{"die", "freeze"} {
		t.Run(trouble, func(t *testing.T) {
			each(t, []mode{threads, remoteChunks, remotePartitions}, []target{toTable}, func(_ *testing.T, w *world) {
				w.usePlugins()
				w.generate(3000)
				w.job("traps: {at: 1500, do: "+trouble+", sprung: struck, off: struck}", "chunk: 50", "skip: {limit: unlimited, include: error}")
				w.startSlaves()
				w.verify(w.run())
				w.await("struck")
			})
		})
	}
}

func TestAPanicIsAnErrorWithAStackAndKillsNoSlave(t *testing.T) {
	each(t, remoteModes, []target{toFile}, func(t *testing.T, w *world) {
		w.generate(100)
		w.job("traps: {at: 50, do: panic, off: mended}")
		slave := w.startSlave()
		if s := w.run().expect(1, "the probe panics", "probe.go").summary(); s.ReasonCode != "panic" || slave.hasEnded() {
			t.Fatalf("ended with %+v", s)
		}
		w.write("mended", "")
		w.verify(w.run())
	})
}

func TestWorkThatKillsEachSlaveIsParkedAndRerun(t *testing.T) {
	each(t, remoteModes, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(2000)
		w.job("traps: {at: 1000, do: die, off: mended}", "chunk: 50", "on-failure: park", "max-runs: 2")
		parked := w.run("--slaves", "2").expect(4).summary()
		if parked.Read != w.counts.Read || parked.Parked == 0 || parked.Parked > 400 || w.rows() != parked.Written {
			t.Fatalf("parked with %+v", parked)
		}
		w.command("rejects", "1").expect(0, "2 slaves died")
		if w.mode.partitioned {
			failed := map[string]int{}
			for _, run := range w.command("status", "1", "--runs").expect(0).summary().Runs {
				if run.Status == "FAILED" && run.Slave != "" {
					failed[run.Partition]++
				}
			}
			if killer := "in.csv#3"; failed[killer] != 2 {
				t.Errorf("failed runs: %v, want 2 of %s", failed, killer)
			}
		}
		w.run("--slaves", "2").expect(5, "rerun")
		w.write("mended", "")
		w.verify(w.command("rerun", "1", "--slaves", "2"))
	})
}

func TestASlaveWithoutThePluginSaysSo(t *testing.T) {
	each(t, remoteModes, []target{toFile}, func(t *testing.T, w *world) {
		w.usePlugins()
		w.generate(100)
		w.job("")
		slave := w.startSlave("--plugins", t.TempDir())
		host, _ := os.Hostname()
		w.run().expect(1, `unknown processor \"probe\"`, fmt.Sprintf("slave %s-%d", host, slave.cmd.Process.Pid))
	})
}

func TestManySlices(t *testing.T) {
	each(t, []mode{localPartitions, remotePartitions}, []target{toFile}, func(t *testing.T, w *world) {
		w.generate(3000)
		w.job("")
		w.replace("job.yaml", "grid-size: 5", "grid-size: 500, lot-size: 20")
		w.startSlaves()
		w.verify(w.run())
		if runs := w.command("status", "1", "--runs").expect(0).summary().Runs; len(runs) != 500 {
			t.Errorf("the log has %d runs, want 500", len(runs))
		}
	})
}
