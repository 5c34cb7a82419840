package chunk_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	et "github.com/millrace/millrace/internal/enginetest"
	"github.com/millrace/millrace/multithread"
)

// copying has a rig's table writer spool each record to a file too.
type copying struct {
	chunk.Artifacts
	path string
}

func (a copying) Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error) {
	writer, err := a.Artifacts.Writer(ctx, partition)
	return copyingWriter{writer.(artifact.TxWriter), a.path}, err
}

type copyingWriter struct {
	artifact.TxWriter
	path string
}

func (w copyingWriter) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	traits, err := w.TxWriter.Bind(ctx, setup)
	traits.Path, traits.Header, traits.Spooled = w.path, []byte("spool"), true
	return traits, err
}

func (copyingWriter) Encode(_ context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	for row := range batch.Len() {
		value, _ := batch[0].At(row)
		dst = fmt.Appendln(dst, value[1:])
	}
	return dst, nil
}

func (w copyingWriter) Finish(_ context.Context, spool artifact.Spool, out artifact.Outbox) error {
	source := spool()
	defer source.Close()
	return out.Create(w.path, func(file io.Writer) error {
		fmt.Fprintln(file, "number")
		_, err := io.Copy(file, source)
		return err
	})
}

func TestATableAndASpoolHoldTheSameRecordsWhateverStrikes(t *testing.T) {
	test := func(partitioned bool, action func(*et.Rig) et.Action) func(*testing.T, *et.Rig, func(et.Action)) {
		return func(t *testing.T, r *et.Rig, strike func(et.Action)) {
			if r.Input, r.Step.Scaling = "...f.w...", multithread.Scaling(2); partitioned {
				r.Input = "..w.."
				r.Partition(2, handler.Local{})
			}
			r.Step.Template.Artifacts = copying{r.Step.Template.Artifacts, filepath.Join(r.Dir, "copy.txt")}
			strike(action(r))
			r.Exact(et.Finish(r.Run))
			et.Equal(t, "the file", r.File("copy.txt"), r.Output())
		}
	}
	kill := func(r *et.Rig) et.Action { return r.Kill }
	et.Sweep(t, "kill threads", test(false, kill))
	et.Sweep(t, "kill partitions", test(true, kill))
	for _, point := range []et.Point{et.Write, et.Commit, et.Committed} {
		et.SweepAt(t, "stop "+string(point), point, test(false, func(r *et.Rig) et.Action { return r.Stop }))
		et.SweepAt(t, "crash "+string(point), point, test(false, func(r *et.Rig) et.Action { return r.CrashTable }))
		et.SweepAt(t, "lose "+string(point), point, test(false, func(*et.Rig) et.Action { return et.Fail(fault.Interrupted) }))
		et.SweepAt(t, "retry "+string(point), point, test(false, func(*et.Rig) et.Action { return et.Fail(fault.Transient) }))
	}
}
