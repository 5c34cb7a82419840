package jobspec_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/builtin"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
)

const sound = `job: fees
parameters:
  input: {required: true}
  size: {default: 10, identifying: false}
steps:
  - step: convert
    chunk: ${size}
    reader:
      ref: csv
      path: ${input}
      types: {id: int, amount: decimal}
    processor:
      ref: expr
      set:
        fee: round(amount * 0.015, 2)
    writer:
      ref: csv
      path: out.csv
      columns: [id, fee]
`

type parameters = map[string]string

// check takes a job file as far as validate does, in a folder with in.csv.
func check(t *testing.T, text string, given parameters) (*jobspec.Built, []jobspec.Report, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.csv"), []byte("id,amount\n1,2.50\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	definition, err := jobspec.Parse("job.yaml", []byte(text))
	if err != nil {
		return nil, nil, err
	}
	built, err := definition.Build(jobspec.Environment{Registry: plugins.Registry{Compiled: builtin.Artifacts(builtin.Options{})}, Dir: dir}, given)
	if err != nil {
		return nil, nil, err
	}
	reports, err := built.Check(t.Context())
	return built, reports, err
}

func TestAMistakeNamesItsLineAndTheWayOut(t *testing.T) {
	const chunk = "chunk: ${size}"
	for _, c := range []struct {
		old, replacement string
		line             int
		want             string
	}{
		{"job: fees", "job:\u00a0fees", 2, "no-break space"},
		{"job: fees", "jbo: fees", 1, `did you mean "job"`},
		{"steps:", "step:", 5, `did you mean "steps"`},
		{"required: true", "requierd: true", 3, `did you mean "required"`},
		{chunk, "throttle_limit: 4", 7, `did you mean "throttle-limit"`},
		{chunk, "chunk: many", 7, "not a whole number"},
		{chunk, "chunk: 0", 7, "from 1 to"},
		{chunk, "throttle-limit: -1", 7, "from 1 to"},
		{chunk, "chunk: ${sise}", 7, `did you mean "size"`},
		{chunk, "on-failure: prak", 7, `did you mean "park"`},
		{chunk, "skip: {limit: 3}", 7, `"include" is required`},
		{chunk, "skip: {limit: 3, include: [prase]}", 7, `did you mean "parse"`},
		{chunk, "retry: {limit: few}", 7, "or unlimited"},
		{chunk, "partition: {ref: auto, gridsize: 2}", 7, `did you mean "grid-size"`},
		{chunk, "partition: {ref: auto, grid-size: 0}", 7, "from 1 to"},
		{chunk, "partition: {ref: atuo}", 7, `did you mean "auto"`},
		{chunk, "partition: {ref: auto, lot-size: 9}\n    throttle-limit: 2", 7, "larger than the throttle-limit"},
		{chunk, "reject-file: ./in.csv", 7, "input or output too"},
		{chunk, "reject-file: out.csv", 7, "input or output too"},
		{"[id, fee]", "[id]\n    reject-file: r.csv\n  - {step: b, reject-file: ./r.csv, reader: {ref: csv}, writer: {ref: csv}}", 21, "step convert writes this file too"},
		{chunk, "chunk: 1\n    chunk: 2", 8, "on line 7 already"},
		{"    " + chunk, "\tchunk: 1", 7, "not tabs"},
		{"reader:\n      ref: csv", "reader:\n      ref: cvs", 9, `did you mean "csv"`},
		{"reader:\n      ref: csv\n", "reader:\n", 8, "{ref: NAME}"},
		{"path: ${input}", "pth: ${input}", 10, `did you mean "path"`},
		{"${input}", "${inptu}", 10, `did you mean "input"`},
		{"${input}", "${input", 10, "${ must be followed"},
		{"${input}", "${partition.file}", 10, "a step with `partition`"},
		{"${input}", "${env.MILLRACE_TEST_UNSET}", 10, "MILLRACE_TEST_UNSET is not set"},
		{"id: int", "id: itn", 11, `did you mean "int"`},
		{"amount: decimal", "amuont: decimal", 11, `did you mean "amount"`},
		{"{id: int, amount: decimal}", "{id: ${size}}", 11, "put quotes around"},
		{"amount * 0.015", "amuont * 0.015", 15, `did you mean "amount"`},
		{"0.015, 2)", "0.015, 2", 15, "fee"},
		{"round(amount * 0.015, 2)", "!done", 15, "starts with !"},
		{"[id, fee]", "[id, fea]", 19, `did you mean "fee"`},
		{"[id, fee]", "[id]\n  - {step: convert, reader: {ref: csv}, writer: {ref: csv}}", 20, "this name is taken"},
		{"[id, fee]", "[id]\n---\njob: other", 21, "a second document"},
	} {
		_, _, err := check(t, strings.Replace(sound, c.old, c.replacement, 1), parameters{"input": "in.csv"})
		if _, ok := errors.AsType[*jobspec.Error](err); !ok || !strings.HasPrefix(err.Error(), fmt.Sprintf("job.yaml:%d: ", c.line)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want line %d and %q", c.replacement, err, c.line, c.want)
		}
	}
}

func TestWrongParametersAreRefused(t *testing.T) {
	for want, given := range map[string]parameters{
		"add input=VALUE":       {},
		`did you mean "input"`:  {"inptu": "in.csv"},
		"is not a whole number": {"input": "in.csv", "size": "ten"},
		"was not stored":        {"input": "postgres://me:" + jobspec.Masked + "@host/db"},
	} {
		if _, _, err := check(t, sound, given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", given, err, want)
		}
	}
}

func TestEachModeIsReported(t *testing.T) {
	for keys, mode := range map[string]string{
		"":                       "sequential",
		"throttle-limit: 4":      "multi-threaded, 4 threads",
		"remote: true":           "remote chunking",
		"partition: {ref: auto}": "local partitioning",
		"partition: {ref: auto, grid-size: \"${size}\"}\n    remote: yes": "remote partitioning",
	} {
		_, got, err := check(t, sound+"    "+keys, parameters{"input": "in.csv"})
		if diff := cmp.Diff([]jobspec.Report{{Name: "convert", Mode: mode, Guarantee: chunk.ExactlyOnce}}, got); err != nil || diff != "" {
			t.Errorf("%q: %v %s", keys, err, diff)
		}
	}
}

func TestAnInputThatIsNotThereYetIsNoMistake(t *testing.T) {
	// The in.csv that is there lacks the column fee, which the first step will write.
	text := strings.Replace(sound, "out.csv", "in.csv", 1) + "  - {step: again, reader: {ref: csv, path: in.csv}, writer: {ref: csv, path: b.csv, columns: fee}}"
	_, reports, err := check(t, text, parameters{"input": "tonight.csv"})
	if err != nil || !strings.Contains(reports[0].Unchecked, "tonight.csv") || !strings.Contains(reports[1].Unchecked, "an earlier step") {
		t.Fatalf("%+v, %v", reports, err)
	}
}

func TestIdentity(t *testing.T) {
	identity := func(text string, given parameters) string {
		built, _, err := check(t, text, given)
		if err != nil {
			t.Fatal(err)
		}
		return built.Identity
	}
	// Repositories hold this value, so it must never change.
	const stored = "274c89a29788eef5de01299240d6d8b3"
	more := strings.Replace(sound, "parameters:", "parameters:\n  note: {}\n  token: {secret: true}", 1)
	for _, got := range []string{
		identity(sound, parameters{"input": "in.csv"}),
		identity(sound, parameters{"input": "in.csv", "size": "5"}),
		identity(more, parameters{"input": "in.csv", "token": "abc"}),
	} {
		if got != stored {
			t.Errorf("the identity is %s, want %s", got, stored)
		}
	}
	if identity(more, parameters{"input": "in.csv", "note": "x"}) == stored {
		t.Error("an identifying parameter makes no difference")
	}
	if identity(sound, parameters{"input": "postgres://me:old@host/db"}) != identity(sound, parameters{"input": "postgres://me:new@host/db"}) {
		t.Error("a new password makes a new instance")
	}
}

func TestMask(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:p@ss@host:5432/db":      "postgres://me:*****@host:5432/db",
		"at redis://:pw@host and more":         "at redis://:*****@host and more",
		"postgres://host/db?a=b&password=pw&c": "postgres://host/db?a=b&password=*****&c",
		"https://host:8080/who@where":          "https://host:8080/who@where",
		"select 1 where password=x":            "select 1 where password=x",
	} {
		if got := jobspec.Mask(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFileAsEditorsSaveItMeansTheSame(t *testing.T) {
	utf16 := []byte{0xff, 0xfe}
	for _, c := range []byte(sound) {
		utf16 = append(utf16, c, 0)
	}
	for name, text := range map[string]string{
		"CRLF":    strings.ReplaceAll(sound, "\n", "\r\n"),
		"BOM":     "\ufeff" + sound,
		"UTF-16":  string(utf16),
		"markers": "# fees\n---\n" + sound + "\n\n---\n",
		"anchors": strings.NewReplacer("reader:", "reader: &csv", "writer:\n      ref: csv", "writer:\n      <<: {ref: csv, path: other.csv}").Replace(sound),
		"implied": strings.NewReplacer("parameters:\n  input: {required: true}\n  size: {default: 10, identifying: false}\n", "", "${size}", "5").Replace(sound),
	} {
		if _, reports, err := check(t, text, parameters{"input": "in.csv"}); err != nil || reports[0].Unchecked != "" {
			t.Errorf("%s: %v, %v", name, reports, err)
		}
	}
}

func TestAliasesCannotBlowAFileUp(t *testing.T) {
	var text strings.Builder
	text.WriteString("a0: &a0 [x, x]\n")
	for i := range 25 {
		fmt.Fprintf(&text, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, text := range []string{text.String(), "a: &a [*a]"} {
		if _, err := jobspec.Parse("job.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "may hold") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAJobInGoIsCheckedAsAFileIs(t *testing.T) {
	step := jobspec.Step{
		Name: "copy", Remote: true, Partition: &jobspec.Partition{GridSize: 3}, Skip: &jobspec.Skip{Limit: jobspec.Unlimited, Include: []string{"parse"}},
		Reader: csv.Read(csv.ReaderConfig{Path: []property.Path{"${input}"}}), Writer: csv.Write(csv.WriterConfig{Path: "out.csv"}),
	}
	definition, err := jobspec.Job{Name: "copy", Steps: jobspec.Items{step}}.Definition()
	if err != nil {
		t.Fatal(err)
	}
	if got := definition.AllSteps()[0]; got.Mode() != "remote partitioning" || got.Partition.GridSize != 3 || got.Skip.Limit != jobspec.Unlimited || definition.Parameters[0].Key != "input" {
		t.Errorf("got %+v", definition.Job)
	}
	step.Writer = plugins.Ref{}
	if _, err := (jobspec.Job{Name: "copy", Steps: jobspec.Items{step}}).Definition(); err == nil || !strings.Contains(err.Error(), `"writer" is required`) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sound)
	f.Add(sound + "    partition: {ref: auto, grid-size: \"${size}\"}\n    skip: {limit: 1, include: parse}\n    remote: true")
	f.Add(flows)
	f.Add(strings.Replace(flows, "steps:", "rules: spring\nsteps:", 1))
	f.Add("job: a\nsteps: [{split: s, flows: [{flow: f, steps: [{decision: d}], next: \"${to}\"}]}, {flow: [], steps: x}]")
	f.Add(`<job id="j" xmlns="http://xmlns.jcp.org/xml/ns/javaee" version="1.0"><flow id="f"><step id="a"><batchlet ref="b"/><stop on="*" restart="f"/></step></flow></job>`)
	f.Add("job: a\nsteps: [x, {step: [1]}, {<<: [1]}]")
	f.Fuzz(func(t *testing.T, text string) {
		definition, err := jobspec.Parse("job.yaml", []byte(text))
		if err == nil {
			_, _ = definition.Drawing().Text(), definition.Drawing().Mermaid()
			_, err = definition.Build(jobspec.Environment{}, parameters{"input": "in.csv"})
		}
		if _, ok := errors.AsType[*jobspec.Error](err); err != nil && !ok {
			t.Fatalf("%v is no *jobspec.Error", err)
		}
	})
}
