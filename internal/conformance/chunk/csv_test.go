package chunk_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
)

// csvChunk copies in.csv to out.csv through the processor.
func csvChunk(attributes string, inner ...string) string {
	return fmt.Sprintf(`<chunk %s><reader ref="csv">%s</reader><processor ref="processor"/><writer ref="csv">%s</writer>%s</chunk>`,
		attributes, properties("path", "in.csv"), properties("path", "out.csv"), strings.Join(inner, ""))
}

func (f *fixture) wantCSV(want string) {
	f.t.Helper()
	got, err := os.ReadFile(filepath.Join(f.Dir, "out.csv"))
	equal(f, "reading the output", err, nil)
	equal(f, "output", string(got), want)
}

func TestAnAlgorithmCutsACSVFile(t *testing.T) {
	test(t, func(f *fixture) {
		f.Write("in.csv", "value\n1\n2\n3,extra\n4\n5\n6\n7\n")
		f.on("process 6", fail(fault.Any))
		failed := f.run(step(csvChunk(`checkpoint-policy="custom"`, algorithm, skippable("parse"))), job.Failed)
		f.want("afterChunk afterWrite", "afterWrite [1 2], afterChunk, afterWrite [4], afterChunk, afterWrite [5]")
		equal(f, "read skips", failed.Metrics().ReadSkips, 1)
		equal(f, "the failure is placed", strings.Contains(failed.ReasonText, "in.csv:7"), true)
		f.restart(failed, job.Completed)
		f.want("afterWrite", "afterWrite [5 6], afterWrite [7]")
		f.wantCSV("value\n1\n2\n4\n5\n6\n7\n")
	})
}

func TestATimeLimitSizesTheChunksOfACSVFile(t *testing.T) {
	test(t, func(f *fixture) {
		input := "value\n" + strings.Repeat("1\n", 23)
		f.Write("in.csv", input)
		f.always("process 1", take(time.Second))
		f.run(step(csvChunk(`item-count="100" time-limit="3"`)), job.Completed)
		f.want("afterWrite", "afterWrite [1"+strings.Repeat(" 1", 15)+"]", "afterWrite [1 1 1], afterWrite [1 1 1], afterWrite [1]")
		f.wantCSV(input)
	})
}
