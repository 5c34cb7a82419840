package xmljob_test

import (
	"slices"
	"testing"

	"github.com/millrace/millrace/jobspec/internal/xmljob"
	"github.com/millrace/millrace/plugins/property"
)

type rule struct {
	Rule   property.Template
	Strict bool
}

var described = property.Describe[struct {
	DateOrder  string
	AppSize    int `prop:"app.size"`
	Header     *bool
	Columns    []string
	Statements []property.Template
	Types      property.Map[string]
	Set        property.Map[property.Template]
	Validate   []rule
	Named      property.Map[rule]
	Partitions []property.Map[string]
}]()

// flat takes names and values in turn.
func flat(pairs ...string) property.Value {
	v := property.Value{Shape: property.Mapping, Line: 1}
	for pair := range slices.Chunk(pairs, 2) {
		v.Entries = append(v.Entries, property.Entry{Key: pair[0], Value: property.Value{Shape: property.Scalar, Text: pair[1], Line: 1}})
	}
	return v
}

func TestShape(t *testing.T) {
	for want, given := range map[string]property.Value{
		"{date-order: a, b, app.size: 1, other.x: y}":             flat("dateOrder", "a, b", "APP.SIZE", "1", "other.x", "y"),
		"{date-order: dmy}":                                       flat("dir?", "in", "DATE_ORDER?", "dmy"),
		"{date-order: a, date-order (given twice): b}":            flat("dateOrder", "a", "date-order", "b"),
		"{types: {a: int}, types.b (given twice): int}":           flat("types", "a: int", "types.b", "int"),
		"{types: {id: int, a.B: date}, header: x}":                flat("types.id", "int", "header", "x", "Types.a.B", "date"),
		"{types: {id: int, a:b: c, d, ${x:-e,f}}}":                flat("types", `{id = int, "a:b": 'c, d, ${x:-e,f}'}`),
		"{types: id int}":                                         flat("types", "id int"),
		"{types: a: int, a: date}":                                flat("types", "a: int, a: date"),
		`{set: {fee: round(a, 2), memo: "x, \"y", ok: a == b}}`:   flat("set", `fee: round(a, 2), memo = "x, \"y", ok: a == b`),
		"{columns: [O'Brien | a, b | ${x:-c,d} | it's]}":          flat("columns", `[O'Brien, "a, b", ${x:-c,d}, it's,]`),
		"{columns: [[ab].csv | x[cd]]}":                           flat("columns", "[ab].csv, x[cd]"),
		"{columns: [a, b | c]}":                                   flat("columns.10", "c", "columns.2", "a, b"),
		"{statements: select a, b}":                               flat("statements", "select a, b"),
		"{validate: {rule: 'a', strict: yes}}":                    flat("validate", "Rule: 'a', strict: 'yes'"),
		"{validate: [{rule: a, strict: true} | {rule: b}]}":       flat("validate.0.rule", "a", "validate.1.rule", "b", "validate.0.STRICT", "true"),
		"{named: {x: {rule: a}}, partitions: [{file.name: a.b}]}": flat("named.x.Rule", "a", "partitions.0.file.name", "a.b"),
	} {
		before := show(given)
		if got := show(xmljob.Shape(given, described)); got != want || show(given) != before {
			t.Errorf("%s gives %s, want %s and itself unchanged", before, got, want)
		}
	}
}

func TestSettle(t *testing.T) {
	for want, given := range map[string]property.Value{
		"{header: true, date-order: TRUE}":     flat("header", "TRUE", "date-order", "TRUE", "app.size", ""),
		"{header: false, types: {b: int}}":     flat("header", "yes", "types.a", "", "types.b", "int"),
		"{columns: [a |  | b]}":                flat("columns", "a,,b", "header", ""),
		"{validate: [{strict: false} | {}]}":   flat("columns", `""`, "validate.0.strict", "1", "validate.1.rule", ""),
		"{named: {x: {strict: true}}, new: 1}": flat("named.x.strict", "True", "new", "1"),
	} {
		if got := show(xmljob.Settle(xmljob.Shape(given, described), described)); got != want {
			t.Errorf("%s gives %s, want %s", show(given), got, want)
		}
	}
}
