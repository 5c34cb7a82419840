package sql_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql"
)

func TestValuesAreStoredExactlyOrRefused(t *testing.T) {
	f := setUp(t, "create type mood as enum ('glad'); create domain price as numeric(4,2) check (value >= 0); create domain code as varchar(2)")
	const parse, constraint = "!parse", "!constraint"
	// Each column has pairs of a value and what the table then holds.
	for column, cases := range map[string][]string{
		"smallint":       {"-32768", "-32768", " 12.00 ", "12", "32768", constraint, "7.9", constraint, "x", parse, "", parse},
		"int":            {"2147483647", "2147483647", "-2147483649", constraint},
		"bigint":         {"-9223372036854775808", "-9223372036854775808", "9223372036854775808", constraint},
		"numeric(10,2)":  {"1.259", constraint, "1.2500", "1.25", "-0.00", "0.00", "0012345678.9", "12345678.90", "123456789", constraint, "1e2", "100.00", "-.5", "-0.50", "NaN", parse, "-", parse},
		"numeric(3,-1)":  {"1230", "1230", "1231", constraint, "0", "0", "10000", constraint},
		"numeric":        {"-123456789012345678901234567890.000000000100", "-123456789012345678901234567890.000000000100", "0.00001", "0.00001", "10000", "10000"},
		"real":           {"0.1", "0.1", "16777217", constraint, "1e-50", constraint, "1e50", constraint, "+Inf", "Infinity"},
		"float8":         {"0.10000000000000001", "0.1", "9007199254740993", constraint, "1.5e+20", "1.5e+20", "NaN", "NaN", "x", parse},
		"bool":           {"true", "t", "N", "f", "maybe", parse},
		"text":           {"", "", "\\N\t\n转账", "\\N\t\n转账", "a\x00", constraint, "\xff", parse, null, null},
		"varchar(2)":     {"转账", "转账", "abc", constraint, "ab ", constraint},
		"char(2)":        {"a", "a ", "ab ", "ab", "abc", constraint},
		"name":           {strings.Repeat("n", 64), constraint},
		"date":           {"0001-01-01", "0001-01-01", "2026-03-04T00:00:00", "2026-03-04", "2026-03-04T00:00:01", constraint, "03/04/2026", parse, "today", parse, "infinity", "infinity"},
		"timestamp(3)":   {"1999-03-04T15:04:05.5", "1999-03-04 15:04:05.5", "2026-03-04T15:04:05.0001", constraint, "2026-03-04T15:04:05+08:00", constraint, "-infinity", "-infinity"},
		"timestamptz":    {"2026-03-04T15:04:05+08:00", "2026-03-04 07:04:05+00", "2026-03-04 15:04", "2026-03-04 15:04:00+00", "2026-03-04T15:04:05.1234567Z", constraint, "now", parse},
		"time(0)":        {"15:04:05.0", "15:04:05", "15:04:05.5", constraint, "25:61", parse},
		"interval":       {"90 minutes", "01:30:00", "0.0000001 seconds", constraint},
		"money":          {"1.25", "$1.25", "1.259", constraint},
		"bytea":          {`\x00ff`, `\x00ff`, "00ff", parse},
		"uuid":           {"A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "a0ee", parse},
		"json":           {`{"a":  1.10}`, `{"a":  1.10}`, "{", parse},
		"jsonb":          {`{"a":  1.10}`, `{"a": 1.10}`},
		"mood":           {"glad", "glad", "sad", parse, null, null},
		"price":          {"1.5", "1.50", "1.555", constraint},
		"code":           {"abc", constraint},
		"numeric(4,1)[]": {"{1.5,NULL}", "{1.5,NULL}", "{1.5,1.55}", constraint},
	} {
		t.Run(column, func(t *testing.T) {
			f := f.in(t)
			f.sql("drop table if exists typed; create table typed (v " + column + ")")
			w := f.writer(sql.WriterConfig{URL: f.url + "&timezone=UTC", Table: "typed"}, "v")
			for i := 0; i < len(cases); i += 2 {
				checkValue(w, cases[i], cases[i+1])
			}
		})
	}
}

// checkValue writes a value alone and many times over, which take different ways.
func checkValue(w target, value, want string) {
	w.f.Helper()
	one := batchOf(null)
	if value != null {
		one[0].Truncate(0)
		one[0].Append(value)
	}
	aloneErr, manyErr := w.write(one), w.write(one.Select(make([]int32, 200)))
	if class, refused := strings.CutPrefix(want, "!"); refused {
		w.f.refused(aloneErr, fault.Class{class}, `column "v": value "`)
		w.f.refused(manyErr, fault.Class{class})
		return
	}
	w.f.must(aloneErr)
	w.f.must(manyErr)
	w.f.equal(w.f.sql("set timezone = 'UTC'; delete from typed returning v"), want+strings.Repeat(";"+want, 200))
}
