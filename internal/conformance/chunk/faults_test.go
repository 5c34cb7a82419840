package chunk_test

import (
	"testing"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
)

const (
	skips   = "skipRead skipProcess skipWrite"
	retries = "retryRead retryProcess retryWrite"
	root    = "java.lang.Exception"
)

func TestR54OnlyReadsProcessingWritesAndCommitsAreRetried(t *testing.T) {
	test(t, func(f *fixture) {
		lenient := chunk(1, "", skippable(root), retryable(root))
		for _, call := range []string{"openReader 0", "openWriter 0", "closeReader", "closeWriter", "beforeChunk", "afterRead 1", "beforeProcess 1", "afterWrite [1]"} {
			f.on(call, fail(busy))
			f.run(step(lenient), job.Failed)
			f.want(skips + " " + retries)
		}

		for _, call := range []string{"read 1", "process 1", "write 1", "commit"} {
			f.on(call, fail(busy))
		}
		f.run(step(transactional(lenient)), job.Completed)
		f.want(retries, "retryRead busy, retryProcess 1 busy, retryWrite [1] busy, retryWrite [] busy")
	})
}

func TestR55TheNearestListedAncestorDecides(t *testing.T) {
	test(t, func(f *fixture) {
		for _, c := range []struct {
			class fault.Class
			list  []string
			want  job.Status
		}{
			{worst, []string{root}, job.Completed},
			{worst, []string{"bad", "-worse"}, job.Failed},
			{worst, []string{"worse", "-bad"}, job.Completed},
			{bad, []string{"bad", "-bad"}, job.Failed},
			{bad, []string{"worse"}, job.Failed},
		} {
			for _, list := range []string{skippable(c.list...), retryable(c.list...)} {
				f.on("process 1", fail(c.class))
				f.run(step(chunk(1, "", list)), c.want)
			}
		}
		for name, want := range map[string]int64{"bad": 0, "worst": 1} {
			f.on("write 1", fail(worse))
			s := f.run(step(transactional(chunk(1, "", retryable(root), noRollback(name)))), job.Completed)
			equal(f, "rollbacks without one for "+name, s.Metrics().Rollback, want)
		}
	})
}

func TestR56LimitsAreTotalsOverAllPhases(t *testing.T) {
	test(t, func(f *fixture) {
		threeErrors := func(class fault.Class) {
			for _, call := range []string{"read 1", "process 2", "write 3"} {
				f.on(call, fail(class))
			}
		}
		for limit, want := range map[string]job.Status{`limit="3"`: job.Completed, `limit="2"`: job.Failed, `limit="0"`: job.Failed, `limit=""`: job.Completed} {
			threeErrors(bad)
			f.run(step(chunk(3, `item-count="1" skip-`+limit, skippable("bad"))), want)
			threeErrors(busy)
			f.run(step(chunk(3, `item-count="1" retry-`+limit, retryable("busy"))), want)
		}

		// Ours: the skip limit covers restarts and partitions.
		threeErrors(bad)
		failed := f.run(step(chunk(3, `item-count="1" skip-limit="2"`, skippable("bad"))), job.Failed)
		threeErrors(bad)
		equal(f, "reason on restart", f.restart(failed, job.Failed).ReasonCode, "skip-limit")
		f.on("read 1@a", fail(bad))
		f.on("read 1@b", fail(bad))
		equal(f, "reason in partitions", f.run(step(chunk(1, `skip-limit="1"`, skippable("bad")), mapped("ab")), job.Failed).ReasonCode, "skip-limit")
	})
}

// Ours: a read is skipped only if the reader has passed the record, and says so
// with item.BadRecord.
func TestR57ASkippedReadOrProcessDropsOneItem(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 2", fail(bad))
		f.on("process 3", fail(bad))
		f.run(step(transactional(chunk(4, "", skippable(root)))), job.Completed)
		f.want("read write rollback chunkError "+skips, "read 1, read 2, read 3, read 4, read end, write [1 4], skipRead bad, skipProcess 3 bad")

		f.on("read 2", fail(busy))
		f.run(step(chunk(4, "", skippable(root))), job.Failed)
	})
}

// Ours: bisection finds the bad items, each is a skip, and the rest commit.
func TestR58ASkippedWriteDropsOnlyTheBadItems(t *testing.T) {
	test(t, func(f *fixture) {
		f.always("write 2", fail(bad))
		f.always("write 3", fail(bad))
		s := f.run(step(transactional(chunk(5, `item-count="4"`, skippable("bad")))), job.Completed)
		f.want("afterWrite skipWrite rollback commit", "afterWrite [1], afterWrite [4], skipWrite 2 bad, skipWrite 3 bad, commit", "afterWrite [5], commit, commit")
		equal(f, "write skips", s.Metrics().WriteSkips, 2)
	})
}

func TestR59AnErrorIsRetriedOnceAndThenSkipped(t *testing.T) {
	test(t, func(f *fixture) {
		both := chunk(3, "", skippable(root), retryable(root))
		f.always("process 1", fail(bad))
		f.always("write 3", fail(bad))
		f.run(step(both), job.Completed)
		f.want("afterWrite "+skips+" "+retries, "retryProcess 1 bad, retryWrite [2 3] bad, afterWrite [2], skipProcess 1 bad, skipWrite 3 bad")

		// Ours: a read that has passed no record cannot be skipped, and one that has is not repeated.
		f.on("read 1", fail(busy), fail(busy), fail(bad))
		f.run(step(both), job.Completed)
		f.want(skips+" "+retries, "retryRead busy, retryRead busy, skipRead bad")
	})
}

func TestR60ARetryRollsBack(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 4", fail(busy))
		f.run(step(chunk(4, `item-count="2"`, retryable("busy"))), job.Completed)
		f.want("openReader openWriter closeReader closeWriter read chunkError write",
			"openReader 0, openWriter 0, read 1, read 2, write [1 2], read 3, read 4, chunkError busy, closeWriter, closeReader",
			"openReader 2, openWriter 2, read 3, read 4, write [3 4], read end, closeWriter, closeReader")

		// Ours: processing and writes are repeated from memory, so their chunk lives on.
		f.on("process 2", fail(busy))
		f.on("write 2", fail(busy))
		f.run(step(transactional(chunk(2, "", retryable("busy")))), job.Completed)
		f.want("openReader read process write rollback chunkError begin",
			"openReader 0, read 1, read 2, read end, process 1, process 2, process 2", "begin, write [1 2], rollback, begin, write [1 2], begin")
	})
}

// Ours: bisection isolates bad items, so there are no chunks of one.
func TestR61ChunksKeepTheirSizeAfterARollback(t *testing.T) {
	test(t, func(f *fixture) {
		for attributes, policy := range map[string]string{`item-count="2"`: "", `checkpoint-policy="custom"`: algorithm} {
			f.on("read 2", fail(busy))
			f.on("write 3", fail(busy))
			s := f.run(step(transactional(chunk(5, attributes, policy, retryable("busy")))), job.Completed)
			f.want("afterWrite", "afterWrite [1 2], afterWrite [3 4], afterWrite [5]")
			equal(f, "rollbacks", s.Metrics().Rollback, 2)
		}
	})
}

func TestR62WithoutRollbackOnlyTheCallIsRepeated(t *testing.T) {
	test(t, func(f *fixture) {
		for _, call := range []string{"read 2", "process 2", "write 2"} {
			f.on(call, fail(busy))
		}
		f.run(step(transactional(chunk(3, "", retryable("busy"), noRollback("busy")))), job.Completed)
		f.want("openReader read process begin write rollback commit",
			"openReader 0, read 1, read 2, read 2, read 3, read end, process 1, process 2, process 3, process 2",
			"begin, write [1 2 3], write [1 2 3], commit", "begin, commit")

		f.on("process 1", fail(busy))
		f.run(step(chunk(1, "", retryable("bad"), noRollback("busy"))), job.Failed)
	})
}
