package processing_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/expr"
	"github.com/millrace/millrace/plugins/group"
	"github.com/millrace/millrace/plugins/lookup"
	"github.com/millrace/millrace/plugins/plugintest"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/route"
	"github.com/millrace/millrace/plugins/sql"
)

func TestTheArtifactsPassTheKit(t *testing.T) {
	r := newRig(t)
	subject := func(ref plugins.Ref) plugintest.Subject {
		return plugintest.Subject{Registry: r.Library.Environment.Registry, Ref: ref, Dir: r.Dir}
	}
	rows, _ := usage(rand.New(rand.NewPCG(7, 8)), 12)
	r.writeUsage(rows...)
	file := csv.Read(csv.ReaderConfig{Path: []property.Path{"in.csv"}, Types: property.Map[record.Kind]{{Key: "account", Value: record.KindDecimal}}})
	groups := group.Read(group.Config{Reader: file, By: []string{"account"}, Aggregates: property.Map[string]{{Key: "rows", Value: "rows()"}}})
	r.must(plugintest.Reader{Subject: subject(groups), Records: 12}.Check(r.Ctx))

	ids := plugintest.Records{Schema: record.Schema{{Name: "id", Kind: record.KindText}}}
	for id := range 10 {
		ids.Rows = append(ids.Rows, []string{strconv.Itoa(id * id * id)})
	}
	for _, ref := range []plugins.Ref{
		lookup.Process(lookup.Config{From: file, On: []string{"id"}, Add: []string{"amount"}}),
		expr.Process(expr.Config{Totals: property.Map[property.Template]{{Key: "t", Value: property.Code("1000 % int(id)")}}}),
	} {
		r.must(plugintest.Processor{Subject: subject(ref), Input: ids}.Check(r.Ctx))
	}

	url := postgres.Database(t, "create table a (id text)", "create table b (id text check (id <> 'bad'))")
	tables := route.Write(route.Config{To: []route.Target{
		{Writer: sql.Write(sql.WriterConfig{URL: url, Table: "a"})},
		{When: property.Code("len(id) > 1"), Writer: sql.Write(sql.WriterConfig{URL: url, Table: "b"})},
	}})
	stored := func(context.Context) ([]string, error) { return strings.Fields(r.query(url, "select id from a")), nil }
	r.must(plugintest.Writer{Subject: subject(tables), Records: ids, Refused: []string{"bad"}, Stored: stored}.Check(r.Ctx))
}
