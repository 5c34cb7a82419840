package plugintest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// Writer checks a writer of any kind against a target that starts out empty.
type Writer struct {
	Subject
	// Records has 8 or more that the writer takes, which differ in their first column.
	Records Records
	// Refused is one more, which the writer must refuse. Without it, failed writes are not checked.
	Refused []string
	// Stored returns, in any order, the first value of each record that others can
	// see in the target. A file writer needs none.
	Stored func(ctx context.Context) ([]string, error)
	// Atomic means that a store shows its records only at Publish.
	Atomic bool
	// Idempotent means that a plain writer drops a record whose key it has had.
	Idempotent bool
}

// patience bounds a check, which a lock that is never let go would hang.
const patience = time.Minute

// Check holds the writer to the contract of its kind in package artifact. It
// makes no file, and leaves some of the records in any other target.
func (c Writer) Check(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.Records.check(8); err != nil {
		return err
	}
	w := &writing{Writer: c, step: chunk.NewKey()}
	defer func() { err = errors.Join(err, w.close()) }()
	first, traits, err := w.bind(ctx)
	if err != nil {
		return err
	}
	store, isStore := first.(artifact.TxWriter)
	if file, ok := first.(artifact.FileWriter); ok && (!isStore || traits.Spooled) {
		if err := w.checkFile(ctx, file, traits); err != nil || !isStore {
			return err
		}
	}
	if c.Stored == nil {
		return errors.New("a writer that makes no file can be checked only with Stored")
	}
	if err := w.expect(ctx); err != nil {
		return during(err, "before any write")
	}
	if isStore {
		return w.checkStore(ctx, store)
	}
	if plain, ok := first.(artifact.PlainWriter); ok {
		return w.checkPlain(ctx, plain, traits)
	}
	return fmt.Errorf("a %T is not a FileWriter, a TxWriter or a PlainWriter", first)
}

// writing is one check of a writer.
type writing struct {
	Writer
	step      string
	instances []artifact.Writer
	// open holds the transactions that are yet to end.
	open []*transaction
	// kept holds the records that the target should have.
	kept [][]string
}

// bind returns another instance for the same step.
func (w *writing) bind(ctx context.Context) (artifact.Writer, artifact.Traits, error) {
	writer, err := create[artifact.Writer](ctx, w.Subject, plugins.RoleWriter, executioncontext.Context{})
	if err != nil {
		return nil, artifact.Traits{}, err
	}
	w.instances = append(w.instances, writer)
	traits, err := writer.Bind(ctx, artifact.Setup{Schema: w.Records.Schema, Step: w.step})
	return writer, traits, during(err, "Bind")
}

func (w *writing) close() (err error) {
	for _, tx := range slices.Clone(w.open) {
		_ = tx.rollback(context.Background()) // the check has failed, or has ended its session
	}
	for _, writer := range w.instances {
		err = errors.Join(err, during(artifact.Close(writer), "Close"))
	}
	return err
}

// expect checks that the target shows exactly what it should have.
func (w *writing) expect(ctx context.Context) error {
	got, err := w.Stored(ctx)
	if err != nil {
		return during(err, "Stored")
	}
	var want []string
	for i := 0; i < len(w.kept) && !w.Atomic; i++ {
		want = append(want, w.kept[i][0])
	}
	slices.Sort(want)
	if got = slices.Sorted(slices.Values(got)); !slices.Equal(got, want) {
		return fmt.Errorf("the target shows %q, and should show %q", got, want)
	}
	return nil
}

// checkRefusal judges the error of a write whose second record is the refused one.
func checkRefusal(err error) error {
	switch item, named := fault.ItemOf(err); {
	case err == nil:
		return errors.New("the writer took the record that it should refuse")
	case !fault.Any.Has(err) || fault.Panic.Has(err):
		return fmt.Errorf("a refusal must be of a class that jobs can skip, and is of class %s: %w", fault.ClassOf(err).Name(), err)
	case named && item != 1:
		return fmt.Errorf("the writer blames record %d, and should blame record 1: %w", item, err)
	}
	return nil
}

func (w *writing) checkPlain(ctx context.Context, writer artifact.PlainWriter, traits artifact.Traits) error {
	rows := w.Records.Rows
	write := func(to artifact.PlainWriter, rows ...[]string) error {
		keys := make([]string, len(rows))
		for i, row := range rows {
			keys[i] = w.step + "-0-" + row[0]
		}
		return to.Write(ctx, w.Records.batch(rows...), keys)
	}
	keep := func(to artifact.PlainWriter, rows ...[]string) error {
		if err := write(to, rows...); err != nil {
			return during(err, "Write")
		}
		w.kept = append(w.kept, rows...)
		return w.expect(ctx)
	}
	var state executioncontext.Context
	if err := writer.Open(ctx, state); err != nil {
		return during(err, "Open")
	}
	if err := keep(writer, rows[:2]...); err != nil {
		return during(err, "after a write")
	}
	if w.Refused != nil {
		refusal := write(writer, rows[2], w.Refused, rows[3])
		if _, named := fault.ItemOf(refusal); named {
			w.kept = append(w.kept, rows[2])
		}
		if err := errors.Join(checkRefusal(refusal), w.expect(ctx)); err != nil {
			return during(err, "after a failed write")
		}
	}
	err := keep(writer, rows[3:5]...)
	if err == nil && traits.Stateful {
		state, err = writer.State(ctx)
	}
	if err := errors.Join(err, w.close()); err != nil {
		return during(err, "after a later write")
	}

	w.instances = nil
	restarted, _, err := w.bind(ctx)
	if writer, _ = restarted.(artifact.PlainWriter); err == nil {
		err = during(writer.Open(ctx, state), "Open")
	}
	if err == nil && w.Idempotent {
		err = during(write(writer, rows[3:5]...), "Write of the same keys")
	}
	if err == nil {
		err = keep(writer, rows[5:]...)
	}
	return during(err, "after a restart")
}
