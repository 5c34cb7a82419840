package item_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// valueSchema is the schema of an item that is not a struct.
func valueSchema() record.Schema { return record.Schema{{Name: "value", Kind: record.KindText}} }

func values(texts ...string) record.Batch {
	batch := record.NewBatch(valueSchema(), len(texts))
	for _, text := range texts {
		batch[0].Append(text)
	}
	return batch
}

func texts(batch record.Batch) (all []string) {
	for row := range batch.Len() {
		text, _ := batch[0].At(row)
		all = append(all, text)
	}
	return all
}

// summary lists an output's values, their indexes, and the classes of its failures.
func summary(out artifact.Output) string {
	text := fmt.Sprint(texts(out.Batch), out.Kept)
	for _, f := range out.Failures {
		text += fmt.Sprintf(" %d:%s", f.Index, f.Error.Class.Name())
	}
	return text
}

func process(t *testing.T, p artifact.Processor, batch record.Batch) (artifact.Output, error) {
	t.Helper()
	must(p.Bind(t.Context(), valueSchema()))
	return p.Process(t.Context(), batch)
}

// dayOfMarch filters 0, refuses 1, panics on 2, and gives no valid date past 31.
func dayOfMarch(_ context.Context, n int) (record.Date, error) {
	switch n {
	case 0:
		return record.Date{}, fmt.Errorf("zero: %w", item.ErrFiltered)
	case 1:
		return record.Date{}, fault.Transient.Errorf("busy")
	case 2:
		panic("two")
	}
	return record.Date{Year: 2026, Month: 3, Day: n}, nil
}

func TestProcessorGivesEachItemItsOwnOutcome(t *testing.T) {
	p := must(item.NewProcessor(item.ProcessorFunc[int, record.Date](dayOfMarch)))
	out := must(process(t, p, values("2", "3", "0", "1", "x", "2", "2", "40", "4", "2")))
	if want := "[2026-03-03 2026-03-04] [1 8] 0:panic 3:transient 4:parse 5:panic 6:panic 7:error 9:panic"; summary(out) != want {
		t.Errorf("got %s, want %s", summary(out), want)
	}
}

func TestProcessorSeesNothingOfThePreviousItem(t *testing.T) {
	p := must(item.NewProcessor(item.ProcessorFunc[string, int](func(_ context.Context, s string) (int, error) { return len(s), nil })))
	batch := values("abc")
	batch[0].AppendNull()
	if got := texts(must(process(t, p, batch)).Batch); !slices.Equal(got, []string{"3", "0"}) {
		t.Errorf("got %v", got)
	}
}

func TestProcessorStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	p := must(item.NewProcessor(item.ProcessorFunc[int, int](func(_ context.Context, n int) (int, error) {
		calls++
		cancel()
		return n, nil
	})))
	must(p.Bind(ctx, valueSchema()))
	if _, err := p.Process(ctx, values("1", "2", "3")); !fault.Interrupted.Has(err) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

// fragile panics when it is turned into text.
type fragile struct{ Broken bool }

func (f fragile) MarshalText() ([]byte, error) {
	if f.Broken {
		panic("broken")
	}
	return []byte("fine"), nil
}

func (*fragile) UnmarshalText([]byte) error { return nil }

func TestPanicHalfwayThroughAnItemLeavesColumnsAligned(t *testing.T) {
	type pair struct {
		N     int
		Value fragile
	}
	p := must(item.NewProcessor(item.ProcessorFunc[int, pair](func(_ context.Context, n int) (pair, error) { return pair{n, fragile{n == 2}}, nil })))
	if got, want := summary(must(process(t, p, values("1", "2", "3")))), "[1 3] [0 2] 1:panic"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestProcessorRefusesWhatDoesNotFit(t *testing.T) {
	type hidden struct{ _, amount int } //nolint:unused // the field is what is refused
	if _, err := item.NewProcessor(item.ProcessorFunc[int, hidden](nil)); err == nil || !strings.Contains(err.Error(), "export the field amount") {
		t.Errorf("got %v", err)
	}
	_, err := must(item.NewProcessor(item.ProcessorFunc[entry, int](nil))).Bind(t.Context(), valueSchema())
	if _, ok := errors.AsType[*record.UnknownColumnError](err); !ok {
		t.Errorf("got %v", err)
	}
}

type chunkFunc func(items []int) ([]item.Result[int], error)

func (f chunkFunc) ProcessChunk(_ context.Context, items []int) ([]item.Result[int], error) {
	return f(items)
}

func TestChunkProcessor(t *testing.T) {
	p := must(item.NewChunkProcessor(chunkFunc(func(items []int) ([]item.Result[int], error) {
		if items[0] < 0 {
			return nil, fault.Transient.Errorf("down")
		}
		return []item.Result[int]{{Err: fault.Constraint.Errorf("no")}, {Item: items[len(items)-1]}, {Err: item.ErrFiltered}}, nil
	})))
	if got, want := summary(must(process(t, p, values("1", "x", "2", "3")))), "[3] [2] 0:constraint 1:parse"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := summary(must(process(t, p, values("x")))), "[] [] 0:parse"; got != want {
		t.Errorf("with no good item: got %s, want %s", got, want)
	}
	if _, err := process(t, p, values("-1")); !fault.Transient.Has(err) {
		t.Errorf("the chunk's error became %v", err)
	}
	if _, err := process(t, p, values("1")); !fault.Fatal.Has(err) {
		t.Errorf("a wrong number of results gave %v", err)
	}
}

type entry struct {
	ID       int64
	Account  string
	Booked   record.Date
	Amount   decimal.Decimal
	Currency string
	Memo     string
}

type charged struct {
	entry
	Fee decimal.Decimal
}

// ledger returns a processor that does no work of its own, and its input.
func ledger(t testing.TB, count int) (artifact.Processor, record.Batch) {
	layout := must(record.LayoutOf[entry]())
	batch := record.NewBatch(layout.Schema(), count)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		e := entry{int64(1_000_000 + i), fmt.Sprintf("%08d", i), record.Date{Year: 2026, Month: 3, Day: 1 + i%28},
			decimal.New(random.Int64N(1_000_000)-200_000, 2), "eur", fmt.Sprintf("payment of invoice %d", i)}
		if err := layout.Append(batch, &e); err != nil {
			t.Fatal(err)
		}
	}
	p := must(item.NewProcessor(item.ProcessorFunc[entry, charged](func(_ context.Context, e entry) (charged, error) { return charged{e, e.Amount}, nil })))
	must(p.Bind(t.Context(), layout.Schema()))
	return p, batch
}

func TestProcessorAllocatesNothingPerItem(t *testing.T) {
	p, batch := ledger(t, 4000)
	if n := testing.AllocsPerRun(3, func() { must(p.Process(t.Context(), batch)) }); n > 60 {
		t.Errorf("%v allocations for %d items", n, batch.Len())
	}
}

func BenchmarkProcessor(b *testing.B) {
	p, batch := ledger(b, 16_000)
	for b.Loop() {
		must(p.Process(b.Context(), batch))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len()), "ns/record")
}
