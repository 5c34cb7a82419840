package chunk_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/job"
)

func filter(context.Context) error { return item.ErrFiltered }

func TestR45StreamsOpenAtTheirOwnCheckpointsAndCloseInReverse(t *testing.T) {
	test(t, func(f *fixture) {
		const streams = "openReader openWriter closeReader closeWriter"
		f.on("process 1", filter)
		f.on("read 5", fail(busy))
		failed := f.run(step(chunk(6, `item-count="3"`)), job.Failed)
		f.want(streams, "openReader 0, openWriter 0, closeWriter, closeReader")
		f.restart(failed, job.Completed)
		f.want(streams, "openReader 3, openWriter 2, closeWriter, closeReader")

		// A writer that has written nothing commits an empty checkpoint.
		f.on("process 1", filter)
		f.on("read 2", fail(busy))
		f.restart(f.run(step(chunk(2, `item-count="1"`)), job.Failed), job.Completed)
		f.want("openReader openWriter", "openReader 1, openWriter 0")
	})
}

// Ours: a chunk is read whole, up to the reader's checkpoint, and then
// processed. A transaction spans only the write and what follows it.
func TestR46AChunkIsReadProcessedWrittenAndCommitted(t *testing.T) {
	test(t, func(f *fixture) {
		f.run(step(chunk(3, `item-count="2"`)), job.Completed)
		f.want("beforeChunk read process write afterChunk checkpointReader checkpointWriter",
			"beforeChunk, read 1, read 2, checkpointReader, process 1, process 2, write [1 2], afterChunk, checkpointWriter",
			"beforeChunk, read 3, read end, checkpointReader, process 3, write [3], afterChunk, checkpointWriter")

		f.run(step(transactional(chunk(1, ""))), job.Completed)
		f.want("beforeChunk begin write afterChunk commit", "beforeChunk, begin, write [1], afterChunk, commit", "begin, commit")
	})
}

func TestR47ItemCountCountsReads(t *testing.T) {
	test(t, func(f *fixture) {
		f.run(step(strings.Replace(chunk(11, ""), `<processor ref="processor"/>`, "", 1)), job.Completed)
		f.want("process write", "write [1 2 3 4 5 6 7 8 9 10], write [11]")

		f.on("process 2", filter)
		f.on("read 4", fail(bad))
		f.run(step(chunk(7, `item-count="3"`, skippable("bad"))), job.Completed)
		f.want("write", "write [1 3], write [5 6], write [7]")
	})
}

func TestR48TheChunkThatMeetsTheEndCommitsToo(t *testing.T) {
	test(t, func(f *fixture) {
		s := f.run(step(chunk(9, `item-count="3"`)), job.Completed)
		f.want("beforeChunk write afterChunk", "beforeChunk, write [1 2 3], afterChunk", "beforeChunk, write [4 5 6], afterChunk",
			"beforeChunk, write [7 8 9], afterChunk", "beforeChunk, afterChunk")
		equal(f, "commits of 9", s.Metrics().Commit, 4)
		equal(f, "commits of 8", f.run(step(chunk(8, `item-count="3"`)), job.Completed).Metrics().Commit, 3)
		equal(f, "commits of none", f.run(step(chunk(0, "")), job.Completed).Metrics().Commit, 1)
	})
}

// Ours, and the reference implementation's: the writer never gets an empty list.
func TestR49AChunkOfFilteredItemsCommitsWithoutAWrite(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("process 1", filter)
		f.on("process 2", filter)
		s := f.run(step(chunk(3, `item-count="2"`)), job.Completed)
		f.want("beforeWrite write afterChunk", "afterChunk, beforeWrite [3], write [3], afterChunk")
		equal(f, "commits", s.Metrics().Commit, 2)
	})
}

func TestR50TheCountOrTheTimeEndsAChunk(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 2", take(3*time.Second))
		s := f.run(step(chunk(7, `item-count="4" time-limit="2"`)), job.Completed)
		f.want("write", "write [1 2], write [3 4 5 6], write [7]")
		equal(f, "commits", s.Metrics().Commit, 3)

		f.on("read 2", take(3*time.Second))
		f.run(step(chunk(3, `time-limit="0"`)), job.Completed)
		f.want("write", "write [1 2 3]")

		// Ours: since a chunk is read whole, slow processing shortens the next ones.
		f.on("process 1", take(4*time.Second))
		f.run(step(chunk(7, `item-count="4" time-limit="2"`)), job.Completed)
		f.want("write", "write [1 2 3 4], write [5 6], write [7]")
	})
}

func TestR51ACustomPolicyNeedsAnAlgorithmAndNothingElse(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("read 1", take(2*time.Second))
		s := f.run(step(chunk(4, `checkpoint-policy="custom" item-count="3" time-limit="1"`, algorithm)), job.Completed)
		f.want("write", "write [1 2], write [3 4]")
		equal(f, "commits", s.Metrics().Commit, 3)
		f.refuses(step(chunk(4, `checkpoint-policy="custom"`)), "checkpoint-algorithm")
	})
}

// Ours: the algorithm is asked after each read, before the chunk is processed.
func TestR52TheAlgorithmEnclosesEachChunk(t *testing.T) {
	test(t, func(f *fixture) {
		f.on("process 1", filter)
		f.run(step(transactional(chunk(3, `checkpoint-policy="custom"`, algorithm))), job.Completed)
		f.want("timeout beginCheckpoint beforeChunk read ready process begin commit endCheckpoint",
			"timeout, beginCheckpoint, beforeChunk, read 1, ready, read 2, ready, process 1, process 2, begin, commit, endCheckpoint",
			"timeout, beginCheckpoint, beforeChunk, read 3, ready, read end, ready, process 3, begin, commit, endCheckpoint",
			"begin, commit")

		f.on("process 1", take(11*time.Second))
		equal(f, "reason", f.run(step(chunk(1, `checkpoint-policy="custom"`, algorithm)), job.Failed).ReasonCode, "chunk-timeout")
	})
}

// Ours: there is no default timeout.
func TestR53AStepsPropertyBoundsEachTransaction(t *testing.T) {
	test(t, func(f *fixture) {
		slow := transactional(chunk(3, `item-count="1"`))
		for _, prefix := range []string{"jakarta", "javax"} {
			f.on("write 1", take(1500*time.Millisecond))
			f.on("write 2", take(1500*time.Millisecond))
			f.on("write 3", take(3*time.Second))
			s := f.run(`<step id="step">`+properties(prefix+".transaction.global.timeout", "2")+slow+`</step>`, job.Failed)
			equal(f, "reason", s.ReasonCode, "chunk-timeout")
			f.want("commit rollback", "commit, commit, rollback")
		}

		f.on("write 1", take(181*time.Second))
		id := f.start(properties("jakarta.transaction.global.timeout", "2") + step(slow))
		time.Sleep(181 * time.Second) // longer than a test waits for a job
		f.wait(id, job.Completed)
	})
}
