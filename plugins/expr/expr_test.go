package expr_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/expr"
	"github.com/millrace/millrace/plugins/property"
)

type renames = property.Map[string]

func schema() record.Schema {
	return record.Schema{{Name: "id", Kind: record.KindInt}, {Name: "amount", Kind: record.KindDecimal}, {Name: "Currency", Kind: record.KindText}}
}

// sets takes each column, followed by its expression.
func sets(pairs ...string) (set property.Map[property.Template]) {
	for pair := range slices.Chunk(pairs, 2) {
		set = append(set, property.Pair[property.Template]{Key: pair[0], Value: property.Code(pair[1])})
	}
	return set
}

// batchOf takes records whose values are parted by commas. An empty one is NULL.
func batchOf(records ...string) record.Batch {
	batch := make(record.Batch, strings.Count(records[0], ",")+1)
	for _, line := range records {
		for i, value := range strings.Split(line, ",") {
			if value == "" {
				batch[i].AppendNull()
			} else {
				batch[i].Append(value)
			}
		}
	}
	return batch
}

func bind(config expr.Config, input record.Schema) (artifact.Processor, record.Schema, error) {
	properties, err := expr.Process(config).Properties.Expand(func(string) (string, error) { return "hunter2", nil })
	if err != nil {
		return nil, nil, err
	}
	p, err := plugins.Make[artifact.Processor](context.Background(), expr.Artifacts()[0], properties)
	if err != nil {
		return nil, nil, err
	}
	output, err := p.Bind(context.Background(), input)
	return p, output, err
}

// outcomes returns what became of each record.
func outcomes(t *testing.T, config expr.Config, batch record.Batch) []string {
	t.Helper()
	p, output, err := bind(config, schema())
	if err != nil {
		t.Fatal(err)
	}
	out, err := p.Process(t.Context(), batch)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.IsSorted(out.Kept) || !slices.IsSortedFunc(out.Failures, func(a, b artifact.Failure) int { return a.Index - b.Index }) {
		t.Errorf("out of order: %v, %v", out.Kept, out.Failures)
	}
	all := make([]string, batch.Len())
	for row := range out.Batch.Len() {
		index := row
		if out.Kept != nil {
			index = int(out.Kept[row])
		}
		all[index] += string(out.Batch.RowJSON(output, row))
	}
	for _, f := range out.Failures {
		all[f.Index] += f.Error.Class.Name() + ": " + f.Error.Message
	}
	return all
}

func everything() expr.Config {
	return expr.Config{
		Filter:   property.Code("id > 0"),
		Set:      sets("currency", "upper(currency)", "share", "round(100 / amount, 2)", "amount", "amount + share"),
		Validate: []expr.Rule{{Rule: property.Code("share < 50"), Message: "too small"}, {Rule: property.Code(`currency != "XXX"`)}},
		Drop:     []string{"share"},
		Rename:   renames{{Key: "id", Value: "amount"}, {Key: "amount", Value: "id"}},
	}
}

func TestPropertiesTakeEffectInOrder(t *testing.T) {
	got := outcomes(t, everything(), batchOf("0,0,eur", "1,3,xxx", "2,1,xxx", "3,0,eur", ",3,eur", "5,3,eur", "6,,eur", "7,8,"))
	want := []string{
		"",
		`validation: the record breaks a rule (currency != "XXX", with Currency = "XXX")`,
		"validation: too small (share < 50, with share = 100.00)",
		"expression: set share: round(100 / amount, 2), with amount = 0: division by zero",
		"expression: filter: id > 0, with id = nil: the condition is neither true nor false, because a value is missing; test for it with != nil, or replace it with ??",
		`{"amount":"5","id":"36.33","Currency":"EUR"}`,
		"validation: too small (share < 50, with share = nil)",
		`{"amount":"7","id":"20.50","Currency":null}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOutcomeDoesNotDependOnTheBatch(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		records := rapid.SliceOfN(rapid.StringMatching(`[0-3]?,([0-4]|NaN)?,(eur|xxx)?`), 1, 12).Draw(rt, "records")
		batch := batchOf(records...)
		var alone []string
		for row := range records {
			alone = append(alone, outcomes(t, everything(), batch.Slice(row, row+1))...)
		}
		if diff := cmp.Diff(alone, outcomes(t, everything(), batch)); diff != "" {
			rt.Fatal(diff)
		}
	})
}

func TestKindsOfTheOutput(t *testing.T) {
	input := schema()
	_, got, err := bind(expr.Config{Set: sets("id", "id > 1", "amount", "nil", "note", "nil", "day", `date("2026-03-04")`)}, input)
	if want := "[{id bool} {amount decimal} {Currency text} {note text} {day date}]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	if !slices.Equal(input, schema()) {
		t.Errorf("the input's schema became %v", input)
	}
}

func TestMistakesNameTheirProperty(t *testing.T) {
	for _, c := range []struct {
		config     expr.Config
		path, want string
	}{
		{expr.Config{Filter: property.Code("amount >")}, "filter", "ends too early"},
		{expr.Config{Filter: property.Code("")}, "filter", "empty"},
		{expr.Config{Filter: property.Code("amount")}, "filter", "needs true or false"},
		{expr.Config{Filter: property.Code("fee > 0"), Set: sets("fee", "1")}, "filter", `unknown column "fee"`},
		{expr.Config{Set: sets("fee", "currency * 2")}, "set/fee", "reader's types"},
		{expr.Config{Set: sets(" ", "1")}, "set/ ", "cannot be empty"},
		{expr.Config{Set: sets("amount", "${x}")}, "set/amount", "${x} is not a decimal"},
		{expr.Config{Validate: []expr.Rule{{Rule: property.Code("true")}, {Rule: property.Code("ib > 0")}}}, "validate/1/rule", `did you mean "id"`},
		{expr.Config{Validate: []expr.Rule{{Rule: property.Code("true"), Message: "${env.KEY}"}}}, "validate/0/message", "environment"},
		{expr.Config{Drop: []string{"id", "amont"}}, "drop/1", `did you mean "amount"`},
		{expr.Config{Drop: []string{"${env.KEY}"}}, "drop/0", "environment"},
		{expr.Config{Drop: []string{"id", "amount", "currency"}}, "drop", "no column would be left"},
		{expr.Config{Drop: []string{"id"}, Rename: renames{{Key: "id", Value: "n"}}}, "rename/id", "is dropped"},
		{expr.Config{Rename: renames{{Key: "ib", Value: "n"}}}, "rename/ib", `did you mean "id"`},
		{expr.Config{Rename: renames{{Key: "id", Value: "amount"}}}, "rename/id", "two columns"},
		{expr.Config{Rename: renames{{Key: "id", Value: "a"}, {Key: "ID", Value: "b"}}}, "rename/ID", "renamed twice"},
	} {
		_, _, err := bind(c.config, schema())
		if mistake, ok := errors.AsType[*property.Error](err); !ok || strings.Join(mistake.Path, "/") != c.path || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q at %s", err, c.want, c.path)
		}
	}
}

func TestColumnsMadeFromSecretsAreNotShown(t *testing.T) {
	got := outcomes(t, expr.Config{Set: sets("key", "${env.KEY}", "salted", "key + currency", "n", "int(salted) + id")}, batchOf("1,2,eur"))
	if want := "expression: set n: int(salted) + id, with id = 1: not a whole number within 64 bits"; got[0] != want {
		t.Errorf("got %s, want %s", got[0], want)
	}
}

func TestCancellationFailsNoRecord(t *testing.T) {
	p, batch := ledger(t, 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if out, err := p.Process(ctx, batch); !errors.Is(err, context.Canceled) || out.Failures != nil {
		t.Errorf("got %v, %v", out.Failures, err)
	}
}

func ledger(t testing.TB, count int) (artifact.Processor, record.Batch) {
	t.Helper()
	input := append(schema(), record.Field{Name: "account", Kind: record.KindText}, record.Field{Name: "booked", Kind: record.KindDate}, record.Field{Name: "memo", Kind: record.KindText})
	p, _, err := bind(expr.Config{Filter: property.Code("amount != 0"), Set: sets("currency", "upper(currency)", "fee", "round(amount * 0.015, 2)")}, input)
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]string, count)
	for i := range records {
		cents := int64(min(i%50, 1)) * (random.Int64N(1_000_000) - 200_000)
		records[i] = fmt.Sprintf("%d,%s,%s,%08d,2026-03-04,invoice %d", i, decimal.New(cents, 2), []string{"eur", "USD", "Gbp"}[random.IntN(3)], i, i)
	}
	return p, batchOf(records...)
}

func TestConcurrentCallsAgree(t *testing.T) {
	p, batch := ledger(t, 1000)
	results := make([]string, 4)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() {
			out, err := p.Process(t.Context(), batch)
			if err != nil || out.Batch.Len() != 980 {
				t.Errorf("%d records, %v", out.Batch.Len(), err)
			}
			results[i] = string(out.Batch.AppendMsgpack(nil))
		})
	}
	calls.Wait()
	if len(slices.Compact(results)) != 1 {
		t.Error("the calls gave different results")
	}
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	p, batch := ledger(t, 4000)
	if n := testing.AllocsPerRun(3, func() { _, _ = p.Process(t.Context(), batch) }); n > 40 {
		t.Errorf("%v allocations for %d records", n, batch.Len())
	}
}

func BenchmarkLedger(b *testing.B) {
	p, batch := ledger(b, 16_000)
	for b.Loop() {
		if _, err := p.Process(b.Context(), batch); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*batch.Len()), "ns/record")
}
