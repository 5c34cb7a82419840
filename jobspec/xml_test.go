package jobspec_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/jobspec"
)

// TestTheTCKsFiles needs a folder with the Jakarta Batch TCK's job files, and
// an INDEX.tsv with the columns file, status, steps and note.
func TestTheTCKsFiles(t *testing.T) {
	dir := os.Getenv("MILLRACE_TEST_TCK")
	if dir == "" {
		t.Skip("MILLRACE_TEST_TCK is not set")
	}
	index, err := os.ReadFile(filepath.Join(dir, "INDEX.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Split(strings.TrimRight(string(index), "\n"), "\n")[1:]
	if len(rows) != 116 {
		t.Fatalf("the index lists %d files, want 116", len(rows))
	}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		name, valid, steps := cells[0], cells[1] == "valid", cells[2]
		definition, err := jobspec.Load(filepath.Join(dir, name))
		switch mistake, _ := errors.AsType[*jobspec.Error](err); {
		case !valid && (mistake == nil || mistake.Line == 0):
			t.Errorf("%s: got %v, want a mistake with its line", name, err)
		case !valid:
			t.Log(err)
		case err != nil:
			t.Error(err)
		case strconv.Itoa(len(definition.AllSteps())) != steps:
			t.Errorf("%s has %d steps, want %s", name, len(definition.AllSteps()), steps)
		}
	}
}

const soundXML = `<job id="fees" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <step id="convert">
    <chunk item-count="#{jobParameters['size']}" time-limit="#{jobParameters['seconds']}">
      <reader ref="csv"><properties>
        <property name="stem" value="#{jobParameters['stem']}?:in;"/>
        <property name="path" value="#{jobProperties['stem']}.csv"/>
        <property name="types" value="id: int, amount: decimal"/>
        <property name="dateOrder" value="#{jobParameters['order']}"/>
      </properties></reader>
      <processor ref="expr"><properties>
        <property name="set.fee" value="round(amount * 0.015, 2)"/>
      </properties></processor>
      <writer ref="csv"><properties>
        <property name="path" value="US$#{jobParameters['stem']}.csv"/>
        <property name="columns" value="id, fee"/>
        <property name="header" value="no"/>
      </properties></writer>
    </chunk>
  </step>
</job>`

func TestAnXMLJobIsCheckedAsYAMLIs(t *testing.T) {
	if _, reports, err := check(t, soundXML, nil); err != nil || reports[0].Unchecked != "" {
		t.Fatalf("got %v, %v", reports, err)
	}
	for _, c := range []struct {
		old, new string
		line     int
		want     string
	}{
		{`<chunk `, `<chunk itemcount="1" `, 3, `did you mean "item-count"?`},
		{`"#{jobParameters['size']}"`, `"0"`, 3, "from 1 to"},
		{`"convert"`, `"convert" next="nowhere"`, 2, "nowhere"},
		{`"dateOrder"`, `"dateOrdr"`, 8, `did you mean "date-order"?`},
		{`amount: decimal`, `amount: money`, 7, "money"},
		{`"expr"`, `"com.acme.Fees"`, 10, "com.acme.Fees"},
		{`"set.fee" value="round(amount`, `"set.fee" value="round(amuont`, 11, "amuont"},
	} {
		_, _, err := check(t, strings.Replace(soundXML, c.old, c.new, 1), nil)
		if mistake, ok := errors.AsType[*jobspec.Error](err); !ok || mistake.Line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s: got %v, want line %d: %s", c.new, err, c.line, c.want)
		}
	}
}
