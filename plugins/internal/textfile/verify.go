package textfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Verify implements artifact.Verifier. It checks each file of the partitions as a
// whole, and returns [errors.ErrUnsupported] if the job states nothing to check.
func (t *Table) Verify(ctx context.Context, partitions []executioncontext.Context) error {
	if !t.frame.Has(Header) && !t.frame.Has(Trailer) && t.sealer() == nil {
		return errors.ErrUnsupported
	}
	checked := map[string]bool{}
	for _, values := range partitions {
		paths, err := t.filesOf(values)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if !checked[path] {
				if err := t.verify(ctx, path); err != nil {
					return err
				}
			}
			checked[path] = true
		}
	}
	return nil
}

func (t *Table) sealer() Sealer {
	if sealer, ok := t.syntax.(Sealer); ok && sealer.Sealed() {
		return sealer
	}
	return nil
}

// audit adds up one file.
type audit struct {
	*Table
	// schema has all but the summed columns as text, so that a record which is
	// bad in another column still adds its amounts.
	schema  record.Schema
	columns []int
	places  map[string]int

	mu     sync.Mutex
	totals Totals
	// unreadable counts the records whose amounts are unknown. first is about the
	// earliest of them, which is in the piece that starts at firstLine.
	unreadable int
	first      string
	firstLine  int
}

func (t *Table) newAudit(ctx context.Context) (*audit, error) {
	schema, err := t.records.Schema(ctx)
	if err != nil {
		return nil, err
	}
	a := &audit{Table: t, schema: slices.Clone(schema)}
	if a.columns, a.places, err = t.frame.summed(schema); err != nil {
		return nil, err
	}
	for i := range a.schema {
		if !slices.Contains(a.columns, i) {
			a.schema[i].Kind = record.KindText
		}
	}
	a.totals.Sums = make([]decimal.Decimal, len(a.columns))
	return a, nil
}

func (t *Table) verify(ctx context.Context, path string) error {
	s, preamble, err := t.inspect(path)
	if err != nil {
		return err
	}
	defer s.Close()
	a, err := t.newAudit(ctx)
	if err != nil {
		return err
	}
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	var last piece
	err = t.pieces(ctx, path, s, preamble, func(p piece) error {
		last = p
		workers.Go(func() error { return a.add(ctx, p) })
		return nil
	})
	if err := cmp.Or(err, workers.Wait()); err != nil {
		return t.dir.fail(path, err)
	}
	if t.frame.Has(Trailer) && s.trailer == nil {
		return t.dir.fail(path, fmt.Errorf("does not end with a trailer, which is marked %q, so it is cut short after %d records or has text after its trailer; fetch it again",
			t.frame.Fields[Trailer][t.frame.Marker(Trailer)].Value, a.totals.Records))
	}
	if sealer := t.sealer(); sealer != nil {
		if s.trailer != nil {
			last.raw = s.trailer
		}
		err = sealer.CheckEnd(s.layout, last.raw)
	}
	if err := cmp.Or(err, a.compare(s.layout, Header, preamble.Header), a.compare(s.layout, Trailer, s.trailer)); err != nil {
		return t.dir.fail(path, err)
	}
	if a.unreadable > 0 && len(a.columns) > 0 {
		recap.Warn(ctx, fmt.Sprintf("the sums of %s could not be checked: %s", t.dir.Shown(path), a.excuse()))
	}
	return nil
}

func (a *audit) add(ctx context.Context, p piece) error {
	batch, failures, err := a.records.Decode(ctx, a.schema, p.Bytes(), p.raw)
	if err != nil {
		return err
	}
	sums := make([]decimal.Decimal, len(a.columns))
	for i, column := range a.columns {
		for row := range batch.Len() {
			if text, present := batch[column].At(row); present {
				amount, err := decimal.Parse(text)
				if err != nil {
					return err
				}
				sums[i] = sums[i].Add(amount)
			}
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.totals.Records += int64(p.Records)
	for i, sum := range sums {
		a.totals.Sums[i] = a.totals.Sums[i].Add(sum)
	}
	if len(failures) > 0 && (a.unreadable == 0 || p.Line < a.firstLine) {
		origins, err := a.records.Locate(ctx, p.Bytes(), p.raw, []int{failures[0].Index})
		if err != nil {
			return err
		}
		a.first, a.firstLine = origins[0].Place+": "+failures[0].Error.Message, p.Line
	}
	a.unreadable += len(failures)
	return nil
}

func (a *audit) excuse() string {
	return fmt.Sprintf("%d of its records cannot be read, the first at %s", a.unreadable, a.first)
}

// compare returns an error that lists where a control record differs from the file.
func (a *audit) compare(layout Layout, edge Edge, text []byte) error {
	var differences []string
	for i, f := range a.frame.Fields[edge] {
		if f == (Content{}) || f.Part {
			continue
		}
		cell, err := a.frame.framer.Cell(layout, edge, text, i)
		if err != nil {
			return fmt.Errorf("field %d of its %s: %w", i+1, edge, err)
		}
		stated, err := decimal.Parse(cell)
		switch count := a.frame.count(f, a.totals.Records); {
		case f.Value != "":
			if cell != f.Value {
				differences = append(differences, fmt.Sprintf("expected %q in field %d, found %.200q", f.Value, i+1, cell))
			}
		case err != nil:
			return fmt.Errorf("field %d of its %s is %.200q, and not a total; if the file is cut short, fetch it again", i+1, edge, cell)
		case f.Count != "":
			if !stated.Equal(decimal.New(count, 0)) {
				differences = append(differences, fmt.Sprintf("expected a count of %s, found %d%s", stated, count, a.countHint(f, stated)))
			}
		case a.unreadable == 0:
			if sum := a.totals.Sums[a.places[f.Sum]]; !stated.Equal(sum) {
				differences = append(differences, fmt.Sprintf("expected %s to sum to %s, found %s", f.Sum, stated, sum))
			}
		}
	}
	if len(differences) == 0 {
		return nil
	}
	if a.unreadable > 0 {
		differences = append(differences, a.excuse())
	}
	return fmt.Errorf("does not agree with its %s: %s; fetch the file again, or mend it", edge, strings.Join(differences, "; "))
}

// countHint names the other way of counting, if that gives the stated number.
func (a *audit) countHint(f Content, stated decimal.Decimal) string {
	other := Content{Count: "all"}
	if f.Count == other.Count {
		other.Count = "records"
	}
	if !stated.Equal(decimal.New(a.frame.count(other, a.totals.Records), 0)) {
		return ""
	}
	return " (which would agree under `count: " + other.Count + "`)"
}
