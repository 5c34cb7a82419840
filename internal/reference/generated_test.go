package reference_test

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/reference"
	"github.com/millrace/millrace/jobspec"
)

var update = flag.Bool("update", false, "write the generated files in docs/")

// generatedMark ends the part of the reference that is written by hand.
const generatedMark = "<!-- The rest is generated: go test ./internal/reference -update -->\n\n"

func TestGeneratedFilesAreCurrent(t *testing.T) {
	preface, _, _ := strings.Cut(string(must(os.ReadFile(root+"docs/artifacts.md"))), generatedMark)
	for path, want := range map[string][]byte{
		"docs/artifacts.md":    []byte(preface + generatedMark + reference.Markdown(builtins(t))),
		"docs/job.schema.json": must(jobspec.Schema(builtins(t), true)),
	} {
		if *update {
			if err := os.WriteFile(root+path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(must(os.ReadFile(root+path)), want) {
			t.Errorf("%s is out of date; run: go test ./internal/reference -update", path)
		}
	}
}
