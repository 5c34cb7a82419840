package processing_test

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

func TestATableAndAFileGiveTheSameMatches(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		url := postgres.Database(r.t, "create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
			"create table rates (code text collate loose, band numeric(4,1), rate numeric)",
			"insert into rates values ('ab', 1, 0.10), ('AB', 1, 0.20), ('007', 7, 0.30), ('two', 1, 1), ('two', 1, 2), ('nil', 1, null), (null, 1, 9)")
		r.Write("rates.csv", lines("code,band,rate", "ab,1.0,0.10", "AB,1.0,0.20", "007,7.0,0.30", "two,1.0,1", "two,1.0,2", "nil,1.0,", ",1.0,9"))
		r.Write("in.csv", lines("id,c,b", "1,ab,1", "2,AB,1.00", "3,Ab,1", "4,007,007", "5,7,7", "6,two,1", "7,nil,1", "8,,1", "9,ab,x", "10,ab,1.01"))
		const many = "many-matches 6,two,1 at in.csv:7"
		found := lines("id,c,b,price", "1,ab,1,0.10", "2,AB,1.00,0.20", "4,007,007,0.30", "7,nil,1,")
		for _, from := range []string{
			"{ref: csv, path: rates.csv, types: {band: decimal, rate: decimal}}",
			fmt.Sprintf("{ref: sql, url: %q, query: select * from rates, key: code}", url),
		} {
			step := func(chunk int, missing string) string {
				return fmt.Sprintf(`chunk: %d, %s, reader: {ref: csv, path: in.csv}, skip: {limit: 9, include: [no-match, many-matches]}, %s,
					processor: [{ref: trip}, {ref: lookup, from: %s, on: [c, b], match: [code, band], add: rate, rename: {rate: price}%s}]`,
					chunk, scaling(3), toFile, from, missing)
			}
			result := r.runTripped(step(1, ""), "5")
			r.equal(r.read("out.csv"), found)
			r.equal(r.rejects(result), lines("no-match 3,Ab,1 at in.csv:4", "no-match 5,7,7 at in.csv:6", many,
				"no-match 8,,1 at in.csv:9", "no-match 9,ab,x at in.csv:10", "no-match 10,ab,1.01 at in.csv:11"))
			r.equal(r.rejects(r.run(step(4, ", missing: filter"))), lines(many))
			r.equal(r.read("out.csv"), found)
			r.run(step(100, ", missing: null"))
			r.equal(r.read("out.csv"), lines("id,c,b,price", "1,ab,1,0.10", "2,AB,1.00,0.20", "3,Ab,1,", "4,007,007,0.30", "5,7,7,",
				"7,nil,1,", "8,,1,", "9,ab,x,", "10,ab,1.01,"))
		}
	})
}

// squares reads the numbers below 1000 with their squares.
type squares struct {
	opens *atomic.Int32
	done  bool
}

func (*squares) Schema(context.Context) (record.Schema, error) {
	return record.Schema{{Name: "id", Kind: record.KindInt}, {Name: "square", Kind: record.KindInt}}, nil
}

func (s *squares) Open(context.Context, artifact.Start) error {
	s.opens.Add(1)
	return nil
}

func (s *squares) Next(context.Context, artifact.Limit) (artifact.Cut, error) {
	if s.done {
		return artifact.Cut{}, io.EOF
	}
	cut := artifact.Cut{Count: 1000, Batch: make(record.Batch, 2)}
	for n := range cut.Count {
		cut.Batch[0].Append(strconv.Itoa(n))
		cut.Batch[1].Append(strconv.Itoa(n * n))
	}
	s.done = true
	return cut, nil
}

func TestPartitionsShareAnInputAndRunsDoNot(t *testing.T) {
	var opens atomic.Int32
	var made []any // as running lanes would, this keeps the index from being collected
	r := newRig(t, plugins.Reader("squares", func(context.Context, plugins.NoProperties) (artifact.Reader, error) {
		return &squares{opens: &opens}, nil
	}))
	for i, a := range r.Library.Environment.Registry.Compiled {
		if a.Name == "lookup" {
			r.Library.Environment.Registry.Compiled[i].New = func(ctx context.Context, properties property.Value) (any, error) {
				p, err := a.New(ctx, properties)
				r.mu.Lock()
				defer r.mu.Unlock()
				made = append(made, p)
				return p, err
			}
		}
	}
	in, out := []string{"id"}, []string{"id,square"}
	for n := 999; n >= 0; n-- {
		in, out = append(in, strconv.Itoa(n)), append(out, fmt.Sprint(n, ",", n*n))
	}
	r.Write("in.csv", lines(in...))
	for run := range 2 {
		result := r.run("partition: {ref: auto, grid-size: 4}, reader: {ref: csv, path: in.csv}, processor: {ref: lookup, from: {ref: squares}, on: id, add: square}, " + toFile)
		r.equal(r.read("out.csv"), lines(out...))
		r.equal(fmt.Sprint(result.Step("s0").Lanes.Total, opens.Load()), fmt.Sprint(4, run+1))
	}
}

func TestMistakesInALookUp(t *testing.T) {
	r := newRig(t)
	r.Write("in.csv", lines("id,name", "1,a"))
	r.Write("names.csv", lines("id,name,age", "001,b,x"))
	step := func(keys string) string {
		return "reader: {ref: csv, path: in.csv, types: {id: int}}, " + toFile + ", processor: {ref: lookup, " + keys + "}"
	}
	for keys, want := range map[string]string{
		"on: id":                     "the record's id is int, but id in `from` is text",
		"on: name, add: id":          "`rename` the added one",
		"on: name, add: agee":        `add: unknown column "agee"`,
		"on: name, match: [id, age]": "as many columns",
		"on: name, missing: null":    "needs columns to `add`",
	} {
		r.refuses(step("from: {ref: csv, path: names.csv}, "+keys), want)
	}
	r.fails(step("from: {ref: csv, path: names.csv, types: {id: int, age: int}}, on: id")+", skip: {limit: 9, include: error}", "names.csv:2", "needs every row")
	r.fails(step("from: {ref: csv, path: names.csv}, on: name"), "in.csv:2", `no row matches name = "a"`)
}

func TestALookUpInTheOutputOfAnEarlierRouteIsNotHeldToLastNightsColumns(t *testing.T) {
	r := newRig(t)
	r.Write("in.csv", lines("id,name", "1,a"))
	r.Write("names-00001.csv", lines("old", "1"))
	r.define("reader: {ref: csv, path: in.csv}, writer: {ref: route, to: {writer: {ref: csv, path: names.csv, roll: {records: 9}}}}",
		"reader: {ref: csv, path: in.csv}, processor: {ref: lookup, from: {ref: csv, path: names-*.csv}, on: id}, "+toFile)
	r.Run().Want(job.Completed)
	r.equal(r.read("out.csv"), lines("id,name", "1,a"))
}
