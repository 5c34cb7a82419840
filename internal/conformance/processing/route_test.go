package processing_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

const numbers = "reader: {ref: csv, path: in.csv, types: {id: int}}, "

// writeNumbers writes the ids below 40. That of 14 has a memo that Latin-1 lacks.
func (r *rig) writeNumbers() {
	r.Write("in.csv", "id,memo\n"+strings.Replace(lines(those(func(int) bool { return true }, ",m")...), "14,m", "14,☃", 1))
}

func those(keep func(id int) bool, suffix string) (all []string) {
	for id := range 40 {
		if keep(id) {
			all = append(all, strconv.Itoa(id)+suffix)
		}
	}
	return all
}

func routeTo(targets ...string) string {
	return "writer: {ref: route, to: [{" + strings.Join(targets, "}, {") + "}]}"
}

func table(url, keys string) string {
	return fmt.Sprintf("writer: {ref: sql, url: %q, columns: id, table: %s}", url, keys)
}

func TestARecordReachesAllItsTargetsOnceOrNone(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		r.writeNumbers()
		random := rand.New(rand.NewPCG(5, 6))
		for _, has := range []struct {
			files, tables bool
			atomic        string
		}{{true, false, ""}, {false, true, ""}, {true, true, ""}, {true, true, ", atomic: true"}} {
			var targets, rejects []string
			var refused []int
			var url string
			if has.tables {
				url = postgres.Database(r.t, "create table every (id int)", "create table third (id int check (id <> 9 and id <> 30))")
				targets = append(targets, table(url, "every"+has.atomic), "when: id % 3 == 0, "+table(url, "third"+has.atomic))
				refused = append(refused, 9, 30)
			}
			if has.files {
				targets = append(targets, "writer: {ref: csv, path: all.csv.gz, columns: id}",
					"when: id % 2 == 0, writer: {ref: csv, path: even.csv, encoding: latin1}",
					"when: id > 99, writer: {ref: csv, path: none.csv}",
					"otherwise: true, writer: {ref: csv, path: rest.csv, columns: id, roll: {records: 10}}")
				refused = append(refused, 14)
			}
			result := r.runTripped(fmt.Sprintf("chunk: %d, %s, %s processor: [{ref: trip}, {ref: expr, totals: {n: 'true'}}], skip: {limit: 3, include: constraint}, %s",
				3+random.IntN(9), scaling(2+random.IntN(3)), numbers, routeTo(targets...)), "17", "33")
			kept := func(keep func(int) bool, suffix string) []string {
				return those(func(id int) bool { return keep(id) && !slices.Contains(refused, id) }, suffix)
			}
			all := kept(func(int) bool { return true }, "")
			if has.tables {
				r.equal(r.query(url, "select id::text from every e order by e.id"), lines(all...))
				r.equal(r.query(url, "select id::text from third t order by t.id"), lines(kept(func(id int) bool { return id%3 == 0 }, "")...))
			}
			if has.files {
				unpacked, err := gzip.NewReader(strings.NewReader(r.read("all.csv.gz")))
				r.must(err)
				text, err := io.ReadAll(unpacked)
				r.must(err)
				r.equal(string(text), "id\n"+lines(all...))
				r.equal(r.read("even.csv"), "id,memo\n"+lines(kept(func(id int) bool { return id%2 == 0 }, ",m")...))
				r.equal(r.read("none.csv"), "id,memo\n")
				rest := kept(func(id int) bool { return id%2 == 1 && (id%3 != 0 || !has.tables) }, "")
				r.equal(r.read("rest-00001.csv")+r.read("rest-00002.csv"), "id\n"+lines(rest[:10]...)+"id\n"+lines(rest[10:]...))
			}
			for _, id := range slices.Sorted(slices.Values(refused)) {
				rejects = append(rejects, strings.Replace(fmt.Sprintf("constraint %d,m at in.csv:%d", id, id+2), "14,m", "14,☃", 1))
			}
			r.equal(r.rejects(result), lines(rejects...))
			r.equal(totals(result), fmt.Sprint("n=", len(all)))
			r.equal(string(result.Step("s0").Guarantee), string(chunk.ExactlyOnce))
		}
	})
}

func TestARecordThatNoTargetTakesIsAnError(t *testing.T) {
	r := newRig(t)
	r.Write("in.csv", lines("id,memo", "1,a", "2,b", ",c", "3,d"))
	step := numbers + routeTo("when: id < 2, "+toFile, "when: id > 2, writer: {ref: csv, path: high.csv}")
	r.fails(step, "in.csv:3", "no target takes this record", "otherwise")
	result := r.run(step + ", skip: {limit: 2, include: [unrouted, expression]}")
	r.equal(r.rejects(result), lines("unrouted 2,b at in.csv:3", "expression ,c at in.csv:4"))
	r.equal(r.read("out.csv")+r.read("high.csv"), lines("id,memo", "1,a", "id,memo", "3,d"))
}

func TestEachPartitionMayHaveFilesOfItsOwn(t *testing.T) {
	r := newRig(t)
	r.Write("a.in", lines("id", "1", "2"))
	r.Write("b.in", lines("id", "3"))
	step := `partition: {ref: files, path: "*.in"}, reader: {ref: csv, path: "${partition.file}"}, `
	own := `writer: {ref: csv, path: "${partition.stem}.all"}`
	r.run(step + routeTo(own, `when: id == "2", writer: {ref: csv, path: "${partition.stem}.two"}`))
	r.equal(r.read("a.all")+r.read("b.all")+r.read("a.two")+r.read("b.two"), lines("id", "1", "2", "id", "3", "id", "2", "id"))
	r.refuses(step+routeTo(own, toFile), "the same ${partition.KEY}")
}

// outlet is a plain writer that refuses some ids, and keeps its count as its state.
type outlet struct {
	Name    string
	Refuses []string
	Vague   bool // its errors name no record

	got   map[string][]string
	count int64
}

func (*outlet) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Stateful: true}, nil
}

func (o *outlet) Open(_ context.Context, state executioncontext.Context) error {
	o.count = executioncontext.Get[int64](state, "count")
	o.got[o.Name] = o.got[o.Name][:o.count]
	return nil
}

func (o *outlet) State(context.Context) (executioncontext.Context, error) {
	return executioncontext.New(executioncontext.Set("count", o.count)), nil
}

func (o *outlet) Write(_ context.Context, batch record.Batch, _ []string) (err error) {
	var ids []string
	for row := 0; row < batch.Len() && err == nil; row++ {
		switch id, _ := batch[0].At(row); {
		case !slices.Contains(o.Refuses, id):
			ids = append(ids, id)
		case o.Vague:
			return fault.Constraint.Errorf("refused")
		default:
			err = fault.AtItem(row, fault.Constraint.Errorf("refused"))
		}
	}
	o.got[o.Name], o.count = append(o.got[o.Name], ids...), o.count+int64(len(ids))
	return err
}

func outlets(got map[string][]string) plugins.Artifact {
	return plugins.Writer("outlet", func(_ context.Context, o outlet) (artifact.Writer, error) {
		o.got = got
		return &o, nil
	})
}

func TestPlainWritersGetNoRecordThatIsSetAside(t *testing.T) {
	got := map[string][]string{}
	r := newRig(t, outlets(got))
	r.writeNumbers()
	const step = numbers + "processor: {ref: trip}, skip: {limit: 9, include: [constraint, unrouted]}, "
	for _, chunk := range []int{1, 7, 40} {
		for _, vague := range []bool{false, true} {
			result := r.runTripped(step+fmt.Sprintf("chunk: %d, ", chunk)+routeTo(
				fmt.Sprintf("when: id %% 2 == 0, writer: {ref: outlet, name: even, refuses: [4, 20], vague: %t}", vague),
				fmt.Sprintf("when: id %% 2 == 1 and id != 11, writer: {ref: outlet, name: odd, refuses: [3, 21], vague: %t}", vague),
				"when: id != 11, writer: {ref: outlet, name: all}"), "30")
			for name, rest := range map[string][]int{"even": {0}, "odd": {1}, "all": {0, 1}} {
				r.equal(lines(got[name]...), lines(those(func(id int) bool {
					return slices.Contains(rest, id%2) && !slices.Contains([]int{3, 4, 11, 20, 21}, id)
				}, "")...))
			}
			r.equal(string(result.Step("s0").Guarantee), "at least once")
		}
	}
	r.fails(step+routeTo("writer: {ref: outlet, name: a}", "writer: {ref: outlet, name: b, refuses: 5}"), "cannot take it back", "list first")
}

func TestMistakesInARoute(t *testing.T) {
	r := newRig(t, outlets(nil))
	r.writeNumbers()
	url := postgres.Database(t)
	const plain = "writer: {ref: outlet}"
	for want, writer := range map[string]string{
		"cannot join files or tables":                  routeTo(toFile, plain),
		"a step of its own":                            routeTo(plain, table(url, "t")),
		"cannot commit together with target 1 (sql)":   routeTo(table(url, "t"), table(postgres.Database(t), "t")),
		"writes this file too":                         routeTo(toFile, toFile),
		"so they need one":                             routeTo(toFile, "otherwise: true, writer: {ref: csv, path: b.csv}"),
		`to: when: unknown column "idd"`:               routeTo("when: idd > 1, " + toFile),
		`to: writer: columns: unknown column "nope"`:   routeTo("writer: {ref: csv, path: a.csv, columns: nope}"),
		"parked records run after later ones, so they": routeTo(toFile, table(url, "absent, mode: upsert, key: id")) + ", on-failure: park",
	} {
		r.refuses(numbers+writer, want)
	}
	r.define(numbers+routeTo(toFile, table(url, "t"), table(url, "u")), numbers+routeTo(plain, plain))
	reports, err := r.check()
	r.must(err)
	r.equal(fmt.Sprint(reports[0].Guarantee, ", ", reports[1].Guarantee), "exactly once, at least once")
}
