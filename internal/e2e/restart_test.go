//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testserver"
)

const (
	// recoveryTime is the promise for a dead master or slave.
	recoveryTime = 15 * time.Second
	// gate holds the job near its end, until the file go exists.
	gate = "{at: 4900, do: wait, sprung: waiting, off: go}"
)

func TestABadRecordFailsTheStepAndTheSameCommandContinuesOnceItIsMended(t *testing.T) {
	each(t, modes, targets, func(t *testing.T, w *world) {
		w.generate(5000)
		w.insert(3100, "3099,0000000001,2026-01-02,twelve,usd,mend me")
		before, _, _ := strings.Cut(w.read("in.csv"), "mend me")
		line := strings.Count(before, "\n") + 1
		w.job("", "chunk: 100")
		w.startSlaves()
		failed := w.run().expect(1, fmt.Sprintf("in.csv:%d:", line), "amount", "twelve").summary()
		if w.exists("out.csv") || failed.Read < 3000 || w.target == toTable && w.rows() != failed.Written {
			t.Fatalf("after the failure: %+v", failed)
		}

		w.replace("in.csv", "\n7,0", "\n7,1")
		w.run().expect(1, "changed")
		w.replace("in.csv", "\n7,1", "\n7,0")

		w.replace("in.csv", "twelve", "0")
		w.counts.Read++
		w.counts.Filtered++
		w.replace("job.yaml", "chunk: 100", "chunk: 77")
		w.verify(w.run())
		w.run().expect(5, "--new")
	})
}

func TestAfterKill9TheSameCommandContinuesAtOnce(t *testing.T) {
	each(t, modes, targets, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("traps: "+gate, "chunk: 50")
		w.startSlaves()
		master := w.run()
		w.await("waiting")
		eventually(t, "a checkpoint", func() bool { return w.command("status", "1").expect(0).summary().Read > 0 })
		master.kill()
		if s := w.command("status", "1").expect(0).summary(); s.Status != "FAILED" || s.ReasonCode != "owner-died" {
			t.Fatalf("the dead execution shows as %+v", s)
		}

		w.write("go", "")
		w.write("job.yaml", strings.NewReplacer("throttle-limit: 4", "throttle-limit: 3", "grid-size: 5", "grid-size: 9").Replace(w.read("job.yaml")))
		successor := w.run()
		w.verify(successor)
		if strings.Contains(successor.stderr.String(), "waiting to see") {
			t.Error("the successor waited for a lease, although its predecessor ran on this host")
		}
	})
}

func TestAnotherHostLeavesALiveMasterAloneAndTakesOverFromAFrozenOne(t *testing.T) {
	each(t, []mode{threads, remotePartitions}, targets, func(t *testing.T, w *world) {
		w.env = append(w.env, "MILLRACE_REPO="+postgres.Database(t))
		w.generate(5000)
		w.job("traps: "+gate, "chunk: 50")
		w.startSlaves()
		first := w.run()
		w.await("waiting")

		w.env = append(w.env, "TMPDIR="+t.TempDir()) // where the first master's lock is not
		w.run().expect(5, "is running")
		first.signal(syscall.SIGSTOP)
		frozen := time.Now()
		second := w.run().awaitLog("started")
		if took := time.Since(frozen); took > recoveryTime {
			t.Errorf("the takeover took %s", took)
		}
		w.write("go", "")
		first.signal(syscall.SIGCONT)
		first.expect(1)
		w.verify(second)
	})
}

func TestOfManySimultaneousLaunchesExactlyOneRuns(t *testing.T) {
	t.Parallel()
	for _, store := range []string{"sqlite", "postgres"} {
		t.Run(store, func(t *testing.T) {
			w := newWorld(t, threads, toTable)
			if store == "postgres" {
				w.env = append(w.env, "MILLRACE_REPO="+w.database)
			}
			w.generate(5000)
			w.job("traps: " + gate)
			var masters []*process
			for range 8 {
				masters = append(masters, w.run())
			}
			eventually(t, "all but one to be refused", func() bool {
				masters = slices.DeleteFunc(masters, func(p *process) bool { return p.hasEnded() && p.expect(5) != nil })
				return len(masters) <= 1
			})
			w.write("go", "")
			w.verify(masters[0])
		})
	}
}

func TestNothingIsWrittenOnceAJobHasStopped(t *testing.T) {
	each(t, modes, targets, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("pace: 200ms", "chunk: 10")
		w.startSlaves()
		var written int64
		for i, stop := range []func(*process){
			func(*process) { w.command("stop", "1").expect(0, "STOPPED") },
			func(master *process) { master.signal(syscall.SIGTERM) },
			func(master *process) { master.signal(syscall.SIGINT) },
		} {
			before, master := w.progress(), w.run()
			eventually(t, "a commit", func() bool { return w.progress() > before })
			stop(master)
			s := master.expect(3).summary()
			if s.Status != "STOPPED" || s.Execution != int64(i+1) || s.Written <= written || w.target == toTable && w.rows() != s.Written {
				t.Fatalf("stopped with %+v", s)
			}
			written = s.Written
		}
		w.replace("job.yaml", "pace: 200ms", "")
		w.replace("job.yaml", "chunk: 10", "chunk: 500")
		w.verify(w.command("restart", "1"))
	})
}

func TestAStopDoesNotWaitForAChunkThatHangs(t *testing.T) {
	each(t, []mode{threads, remoteChunks, remotePartitions}, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("traps: "+gate, "chunk: 50")
		w.startSlaves()
		master := w.run()
		w.await("waiting")
		master.signal(syscall.SIGTERM)
		if s := master.expect(3).summary(); w.rows() != s.Written {
			t.Fatalf("stopped with %+v and %d rows", s, w.rows())
		}
		w.write("go", "")
		w.verify(w.run())
	})
}

func TestAHalfDoneStepRefusesAnotherReaderOrTargetAndCanBeAbandoned(t *testing.T) {
	each(t, []mode{localPartitions}, targets, func(t *testing.T, w *world) {
		w.generate(1000)
		w.job("traps: {at: 900, do: fail}", "chunk: 50")
		w.run().expect(1)
		original := w.read("job.yaml")
		for changed, edit := range map[string][2]string{
			"reader":       {"in.csv", "other.csv"},
			"writer":       {string(w.target), "{ref: csv, path: other.csv}"},
			"partitioning": {w.mode.keys, ""},
		} {
			w.replace("job.yaml", edit[0], edit[1])
			w.run().expect(2, "its "+changed+" has changed", "--new")
			w.write("job.yaml", original)
		}

		w.command("abandon", "1").expect(0, "ABANDONED")
		if left, _ := w.query("select step from millrace_checkpoint"); w.target == toTable && left != "" || len(w.workFolders()) > 0 {
			t.Error("checkpoints or work files are left")
		}
		w.run().expect(5, "abandoned")
		w.command("restart", "1").expect(5)
	})
}

func TestAStepThatHasCommittedNothingMayChangeFreely(t *testing.T) {
	w := newWorld(t, localPartitions, toFile)
	w.generate(100)
	w.job("")
	w.replace("job.yaml", "in.csv", "missing.csv")
	w.run().expect(1, "missing.csv")
	w.replace("job.yaml", "missing.csv", "in.csv")
	w.verify(w.run())
}

func TestACompletedStepIsNotRunAgain(t *testing.T) {
	w := newWorld(t, threads, toTable)
	w.generate(500)
	w.job("")
	w.write("job.yaml", w.read("job.yaml")+"  - {step: copy, reader: {ref: csv, path: later.csv}, writer: {ref: csv, path: copy.csv}}\n")
	w.run().expect(1, "step copy")
	w.check(os.Rename(w.path("in.csv"), w.path("later.csv")))
	if s := w.run().expect(0).summary(); s.Read != 1000 || w.rows() != w.counts.Written {
		t.Fatalf("%+v, with %d rows", s, w.rows())
	}
}

func TestAnAtomicTableShowsAllOrNothing(t *testing.T) {
	each(t, []mode{threads, remotePartitions}, []target{toTable}, func(t *testing.T, w *world) {
		w.generate(5000)
		w.job("traps: {at: 4000, do: fail, off: mended}", "chunk: 100")
		w.replace("job.yaml", "table: ledger", "table: ledger, atomic: true")
		w.startSlaves()
		if w.run().expect(1); w.rows() != 0 {
			t.Fatalf("the table shows %d rows of a failed step", w.rows())
		}
		w.write("mended", "")
		w.verify(w.run())
	})
}

func TestAFullDiskPublishesNothingAndTheSameCommandContinues(t *testing.T) {
	each(t, []mode{threads, localPartitions}, []target{toFile}, func(t *testing.T, w *world) {
		disk := w.path("disk")
		w.check(os.Mkdir(disk, 0o700))
		if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=200k"); err != nil {
			t.Skipf("a small file system cannot be mounted here: %v", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
		w.generate(5000)
		w.job("", "chunk: 100")
		w.replace("job.yaml", "out.csv", "disk/out.csv")
		if w.run().expect(1, "no space left"); w.exists("disk/out.csv") {
			t.Fatal("a partial file has the final name")
		}
		w.check(syscall.Mount("tmpfs", disk, "tmpfs", syscall.MS_REMOUNT, "size=2m"))
		w.check(os.Symlink("disk/out.csv", w.path("out.csv")))
		w.verify(w.run())
	})
}

func TestSecretsReachNoLogRedisOrRepository(t *testing.T) {
	const secret = "hunter2secret"
	w := newWorld(t, remoteChunks, toTable)
	url := strings.Replace(w.database, "postgres@", "postgres:"+secret+"@", 1)
	w.env = append(w.env, "LEDGER_DB="+url, "MILLRACE_LOG_LEVEL=debug")
	w.generate(500)
	w.job("")
	w.check(testserver.Exec(t.Context(), w.database, "alter table ledger add check (id <> 400)"))

	remote := w.run().awaitLog("waiting for a slave")
	queued := fmt.Sprint(w.redisClient().XRange(t.Context(), "millrace:{default}:work", "-", "+").Val())
	slave := w.startSlave()
	remote.expect(1)

	w.replace("job.yaml", "${env.LEDGER_DB}", "${url}")
	refused := w.run("url="+url).expect(2, "${env.NAME}")
	w.replace("job.yaml", "remote: true", "")
	local := w.run("url=" + url).expect(1)
	w.command("restart", "2").expect(2, "url=VALUE")

	seen := []string{queued}
	for _, p := range []*process{remote, slave, refused, local, w.command("list").expect(0)} {
		seen = append(seen, p.stdout.String(), p.stderr.String())
	}
	files, _ := filepath.Glob(w.path(".millrace/*"))
	for _, file := range files {
		seen = append(seen, w.read(filepath.Join(".millrace", filepath.Base(file))))
	}
	if !strings.Contains(url, secret) || !strings.Contains(queued, "LEDGER_DB") || strings.Contains(strings.Join(seen, ""), secret) {
		t.Error("the password has leaked, or was not put to the test")
	}
}
