package processing_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/conformance"
	"github.com/millrace/millrace/plugins"
)

// usage returns rows of accounts from 1, spelled in two ways, and the invoices that they make.
func usage(random *rand.Rand, accounts int) (rows, invoices []string) {
	for account := 1; account <= accounts; account++ {
		count := 1 + random.IntN(4)
		if random.IntN(10) == 0 {
			count += random.IntN(60)
		}
		first, amounts, sum := len(rows), make([]int64, count), int64(0)
		for i := range amounts {
			amounts[i] = random.Int64N(20_000) - 5000
			sum += amounts[i]
			rows = append(rows, fmt.Sprintf("%d,%d.0%s,%s", len(rows), account, strings.Repeat("0", i%2), decimal.New(amounts[i], 2)))
		}
		invoices = append(invoices, fmt.Sprintf("%d.0,%d,%s,%s,%s,%d,%d", account, count, decimal.New(sum, 2),
			decimal.New(slices.Min(amounts), 2), decimal.New(slices.Max(amounts), 2), first, len(rows)-1))
	}
	return rows, invoices
}

const (
	usageFile = "{ref: csv, path: in.csv, types: {id: int, account: decimal, amount: decimal}}"
	toFile    = "writer: {ref: csv, path: out.csv}"
)

func invoicesOf(reader string) string {
	return `reader: {ref: group, by: account, reader: ` + reader + `, aggregates:
		{n: count(), total: sum(amount), low: min(amount), high: max(amount), from: first(id), to: last(id)}}, processor: {ref: trip}, ` + toFile
}

func (r *rig) writeUsage(rows ...string) { r.Write("in.csv", "id,account,amount\n"+lines(rows...)) }

func TestGroupsAreTheSameForAnyChunkAndGridAndAfterRestarts(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		random := rand.New(rand.NewPCG(1, 2))
		rows, invoices := usage(random, 30)
		r.writeUsage(rows...)
		url := postgres.Database(r.t, "create table usage (id int, account numeric, amount numeric)",
			"insert into usage values ("+strings.Join(rows, "), (")+")")
		for _, reader := range []string{usageFile, fmt.Sprintf("{ref: sql, url: %q, query: select * from usage, key: [account, id]}", url)} {
			for _, chunk := range []string{"", "chunk: 1, ", fmt.Sprintf("chunk: %d, ", 2+random.IntN(12))} {
				result := r.runTripped(chunk+scaling(2+random.IntN(5))+", "+invoicesOf(reader), "11.0", "23.0")
				r.equal(r.read("out.csv"), "account,n,total,low,high,from,to\n"+lines(invoices...))
				r.equal(fmt.Sprint(result.Counts().Read), "30")
			}
		}
	})
}

func TestAChunkCountsGroups(t *testing.T) {
	r := newRig(t)
	rows, _ := usage(rand.New(rand.NewPCG(3, 4)), 25)
	r.writeUsage(rows...)
	r.run("chunk: 7, " + invoicesOf(usageFile))
	r.equal(fmt.Sprint(r.sizes), "[7 7 7 4]")
	r.writeUsage()
	r.run(invoicesOf(usageFile))
	r.equal(r.read("out.csv"), "account,n,total,low,high,from,to\n")
}

func TestAKeyThatComesBackFailsInEveryMode(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		const count = `reader: {ref: group, by: account, reader: {ref: csv, path: "in*.csv"}, aggregates: {n: count()}%s}, ` + toFile + ", chunk: 2, "
		job := fmt.Sprintf(count, "") + scaling(2)
		r.Write("in1.csv", lines("account", "a", "a", "b", "c"))
		r.Write("in2.csv", lines("account", "b", "d", "e", "e"))
		r.fails(job, "in2.csv:2", `account = "b" comes back`, "allow-repeats")
		r.run(fmt.Sprintf(count, ", allow-repeats: true") + scaling(2))
		r.equal(r.read("out.csv"), lines("account,n", "a,2", "b,1", "c,1", "b,1", "d,1", "e,2"))

		r.Write("in2.csv", lines("account", "cc", "Z", "10", "9", "9"))
		r.run(job)
		r.equal(r.read("out.csv"), lines("account,n", "a,2", "b,1", "c,1", "cc,1", "Z,1", "10,1", "9,2"))
	})
}

func TestAnUnreadableRowIsNeverSkipped(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		rows := []string{"1,1,1.00", "2,2,1.00", "3,3,1.00", "4,4,1.00", "5,4,oops", "6,4,1.00", "7,5,1.00"}
		r.writeUsage(rows...)
		failed := r.fails("chunk: 1, skip: {limit: 9, include: [error]}, "+scaling(2)+", "+invoicesOf(usageFile), "in.csv:6", "oops", "mend it")
		rows[4] = "5,4,10.50"
		r.writeUsage(rows...)
		r.Restart(failed).Want(job.Completed)
		r.holds(r.read("out.csv"), "\n3,1,1.00,1.00,1.00,3,3\n4,3,12.50,1.00,10.50,4,6\n5,")
	})
}

func TestRowsAddedToACommittedGroupAreRefused(t *testing.T) {
	r := newRig(t)
	r.writeUsage("1,1,1.00", "2,2,1.00")
	r.tripAt.Store(new("2"))
	failed := r.fails("chunk: 1, "+invoicesOf(usageFile), "tripped")
	r.tripAt.Store(nil)
	r.writeUsage("1,1,1.00", "3,1,1.00", "2,2,1.00")
	r.holds(r.Restart(failed).Want(job.Failed).ReasonText, "in.csv:3", "committed already")
}

func TestGoCodeGetsTheRowsAsStructs(t *testing.T) {
	type invoice struct {
		Account *string
		Priced  int
		Total   *decimal.Decimal
		Items   []struct {
			Price *decimal.Decimal `json:"unit price"`
			Memo  string
		}
	}
	r := newRig(t, plugins.Func("spell", func(_ context.Context, in invoice) (string, error) {
		return fmt.Sprint(in.Account != nil, in.Priced, in.Total, in.Items), nil
	}))
	r.Write("in.csv", lines("account,unit price,memo", `a,12345678901234567890.10,"<é\"`, "a,,x", ",,y"))
	r.run(`reader: {ref: group, by: account, reader: {ref: csv, path: in.csv, types: {unit price: decimal}},
		aggregates: {priced: count(unit_price), total: sum(unit price), items: "rows(unit price, memo)"}}, processor: {ref: spell}, ` + toFile)
	r.equal(r.read("out.csv"), lines("value", `true 1 12345678901234567890.10 [{12345678901234567890.10 <é\} {<nil> x}]`, "false 0 <nil> [{<nil> y}]"))
}

func TestARejectIsAWholeGroup(t *testing.T) {
	r := newRig(t)
	r.writeUsage("1,1,1.00", "2,2,1.00", "3,2,-5.00", "4,3,1.00")
	result := r.run(`reader: {ref: group, by: account, reader: ` + usageFile + `, aggregates: {total: sum(amount), ids: rows(id)}},
		processor: {ref: expr, validate: {rule: total > 0}}, skip: {limit: 1, include: validation}, ` + toFile)
	r.equal(r.rejects(result), lines(`validation {"account":"2","total":"-4.00","ids":"[{\"id\":2},{\"id\":3}]"}`))
}

func TestMistakesInAGroup(t *testing.T) {
	r := newRig(t)
	r.writeUsage("1,1,1.00")
	for keys, want := range map[string]string{
		"by: acount": `by: unknown column "acount"`,
		"by: account, aggregates: {t: sum(amount)}":      "add it to the reader's types",
		"by: account, aggregates: {t: avg(amount)}":      `unknown aggregate "avg"`,
		"by: account, aggregates: {t: min()}":            "min takes one column",
		"by: account, aggregates: {t: rows(id, amount)}": "in quotes",
		"by: account, aggregates: {account: count()}":    "a name of its own",
	} {
		r.refuses("reader: {ref: group, reader: {ref: csv, path: in.csv}, "+keys+"}, "+toFile, want)
	}
	r.refuses(invoicesOf("{ref: csv, path: in.csv, types: {nope: int}}"), "reader: reader: types: nope")
	r.refuses(invoicesOf(usageFile)+", partition: {ref: range, from: 1, to: 9}", "each partition would read the whole input")
	r.refuses("reader: {ref: group, by: a, reader: {ref: group, by: a, reader: "+usageFile+"}}, partition: {ref: auto}, "+toFile, "cannot split itself")

	r.Write(conformance.Name, lines("job: job", "steps:", "- step: s", "  "+toFile, "  reader:", "    ref: group", "    by: id", "    reader:", "      ref: csv", "      paht: in.csv"))
	_, err := r.check()
	r.holds(fmt.Sprint(err), "job:10", "paht")
}
