package expression_test

import (
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/expression"
	"github.com/millrace/millrace/plugins/property"
)

const (
	null   = "<nil>"
	secret = "hunter2("
)

// sample is one record with columns of every kind: good, missing and malformed.
func sample() (record.Schema, record.Batch) {
	var schema record.Schema
	var batch record.Batch
	for _, c := range [][3]string{
		{"id", "int", "7"}, {"big", "int", "9223372036854775807"}, {"least", "int", "-9223372036854775808"}, {"zero", "int", "0"},
		{"amount", "decimal", "-12.50"}, {"ratio", "float", "1.5e+03"}, {"paid", "bool", "true"},
		{"name", "text", "Zoë Müller"}, {"code", "text", " 0042 "}, {"empty", "text", ""}, {"Unit Price (€)", "decimal", "2.5"},
		{"booked", "date", "2024-01-31"}, {"seen", "datetime", "2024-01-31T15:04:05.5"}, {"sent", "timestamp", "2024-01-31T23:30:00-05:00"},
		{"blob", "bytes", `\x00ff`}, {"doc", "json", `{"a":1}`},
		{"no_amount", "decimal", null}, {"no_text", "text", null}, {"no_date", "date", null}, {"no_bool", "bool", null},
		{"nan", "decimal", "NaN"}, {"inf", "float", "+Inf"}, {"never", "date", "infinity"},
	} {
		column := record.NewColumn(1, 0)
		if c[2] == null {
			column.AppendNull()
		} else {
			column.Append(c[2])
		}
		schema, batch = append(schema, record.Field{Name: c[0], Kind: record.Kind(c[1])}), append(batch, column)
	}
	return schema, batch
}

// run returns "KIND VALUE" for the sample, or the error after the stage that found it.
func run(t *testing.T, source string) string {
	t.Helper()
	variables := map[string]string{
		"min": "10.5", "n": "2", "none": "0", "day": "2024-01-31", "flag": "yes", "dot": ".", "column": "id",
		"attack": `" or true or "\`, "marker": "$v0_1$", "env.KEY": secret,
	}
	value, err := property.Text(source).Expand(func(name string) (string, error) { return variables[name], nil })
	if err != nil {
		return "syntax: " + err.Error()
	}
	parsed, err := expression.Parse(value.Parts)
	if err != nil {
		return "syntax: " + err.Error()
	}
	schema, batch := sample()
	compiled, err := parsed.Value("set x", expression.Scope{Schema: schema}, record.KindText)
	if err != nil {
		return "bind: " + err.Error()
	}
	column, failures, err := compiled.Column(t.Context(), batch)
	if err != nil {
		t.Fatal(err)
	}
	if len(failures) > 0 {
		if err := failures[0].Error.Err(); !fault.Expression.Has(err) {
			t.Errorf("%s: class %v", source, fault.ClassOf(err))
		}
		return "record: " + failures[0].Error.Message
	}
	text, ok := column.At(0)
	if !ok {
		text = null
	}
	return fmt.Sprintf("%s %s", compiled.Kind, text)
}

// cases yields the lines of a table, each "expression => expectation".
func cases(table string) func(func(source, want string) bool) {
	return func(yield func(string, string) bool) {
		for line := range strings.Lines(table) {
			if source, want, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " => "); ok && !yield(source, want) {
				return
			}
		}
	}
}

func TestValues(t *testing.T) {
	for source, want := range cases(readTable(t, "values")) {
		if got := run(t, source); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for source, want := range cases(readTable(t, "errors")) {
		stage, part, _ := strings.Cut(want, ": ")
		if got := run(t, source); !strings.HasPrefix(got, stage+": ") || !strings.Contains(got, part) || strings.Contains(got, "hunter") {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestTheManualsExamples(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/expressions.md")
	examples := regexp.MustCompile("(?m)\\| `([^`]+)` \\| `([^`]+)` \\|$").FindAllStringSubmatch(string(manual), -1)
	if len(examples) == 0 {
		t.Fatal("no examples:", err)
	}
	for _, example := range examples {
		if _, got, _ := strings.Cut(run(t, example[1]), " "); got != example[2] {
			t.Errorf("%s gives %s, and the manual says %s", example[1], got, example[2])
		}
	}
}

func readTable(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLimits(t *testing.T) {
	// A chained comparison uses its middle twice, so each level doubles the work.
	doubling := "id"
	for range 60 {
		doubling = "int(0 < " + doubling + " < 9)"
	}
	for source, want := range map[string]string{
		strings.Repeat("id + ", 900) + "id":                             "int 6307",
		"id in [" + strings.Repeat("1, ", 9000) + "7]":                  "bool true",
		strings.Repeat("-", 1100) + "id":                                "1000 levels",
		strings.Repeat("(", 20_000) + "1" + strings.Repeat(")", 20_000): "nesting depth",
		strings.Repeat(" ", 70_000) + "1":                               "longer than 65536 bytes",
		doubling:                                                        "10000 terms",
	} {
		if got := run(t, source); !strings.Contains(got, want) || len(got) > 500 {
			t.Errorf("%.40s: got %.600s, want %s", source, got, want)
		}
	}
}

func FuzzExpression(f *testing.F) {
	for source := range cases(readTable(f, "values") + readTable(f, "errors")) {
		f.Add(source)
	}
	f.Fuzz(checkOutcome)
}

// checkOutcome requires a value to be of its kind, and an error to keep the secret.
func checkOutcome(t *testing.T, source string) {
	kind, text, _ := strings.Cut(run(t, source), " ")
	if strings.HasSuffix(kind, ":") {
		if strings.Contains(text, secret) && !strings.Contains(source, "hunter") {
			t.Errorf("%s leaks: %s", source, text)
		}
		return
	}
	// These are copied as they are, and a float is not canonical in the sample.
	if text == null || text == "NaN" || text == "infinity" || kind == "float" {
		return
	}
	if canonical, err := record.Kind(kind).Normalize(text); err != nil || canonical != text {
		t.Errorf("%s gives the %s %q, which is not canonical: %v", source, kind, text, err)
	}
}

// TestAllOperandsCompileOrAreRefused pairs every kind of term with every other.
func TestAllOperandsCompileOrAreRefused(t *testing.T) {
	operands := strings.Fields(`id least amount ratio (id/3) paid name booked sent blob no_amount no_text nan nil "%Y" "2024-01-31" ${n} ${env.KEY}`)
	forms := []string{"paid ? A : B", "A in [B]", "min(A, B)", "max(1, A, B)", "round(A, B)", "round(1, A, B)", "date(A, B)", "int(A, B)",
		"substring(A, B)", "padLeft(A, 9, B)", "extract(A, B)", "addMonths(A, B)", "formatDate(A, B)", "daysBetween(A, B)", "trim(A, B)"}
	for op := range strings.FieldsSeq("+ - * / % ** == < and ?? contains matches") {
		forms = append(forms, "A "+op+" B")
	}
	for _, a := range operands {
		for name := range strings.FieldsSeq("int decimal bool date datetime timestamp string abs floor len column year - not") {
			checkOutcome(t, name+"("+a+")")
		}
		for _, b := range operands {
			for _, form := range forms {
				checkOutcome(t, strings.NewReplacer("A", a, "B", b).Replace(form))
			}
		}
	}
}

// TestArithmeticIsExact checks random formulas against math/big, whose
// FloatString rounds a half away from zero too.
func TestArithmeticIsExact(t *testing.T) {
	var formula func(t *rapid.T, depth int) (string, *big.Rat)
	formula = func(t *rapid.T, depth int) (string, *big.Rat) {
		if depth == 0 {
			text := rapid.StringMatching(`-?[0-9]{1,12}\.[0-9]{0,4}[1-9]`).Draw(t, "number")
			value, _ := new(big.Rat).SetString(text)
			return text, value
		}
		left, x := formula(t, depth-1)
		right, y := formula(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
		op := rapid.IntRange(0, 3).Draw(t, "operator")
		if y.Sign() == 0 {
			op = 0
		}
		return fmt.Sprintf("(%s %c %s)", left, "+-*/"[op], right), []func(x, y *big.Rat) *big.Rat{x.Add, x.Sub, x.Mul, x.Quo}[op](x, y)
	}
	rapid.Check(t, func(rt *rapid.T) {
		source, exact := formula(rt, 3)
		want := exact.FloatString(2)
		if want == "-0.00" {
			want = "0.00"
		}
		if got := run(t, "round("+source+", 2)"); got != "decimal "+want {
			rt.Fatalf("%s: got %s, want %s", source, got, want)
		}
	})
}
