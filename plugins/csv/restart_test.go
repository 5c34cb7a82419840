package csv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
)

func wantSame(t tester, got, want result) {
	t.Helper()
	if !slices.Equal(got.Records, want.Records) || !slices.Equal(got.Places, want.Places) || got.Ignored != want.Ignored {
		t.Fatalf("-want +got:\n%s", cmp.Diff(want, got, cmp.AllowUnexported(result{})))
	}
}

// hostile draws text that is mostly quotes, delimiters and line ends.
func hostile(t *rapid.T, newline string) string {
	pieces := []string{"a", "12", ",", ",", `"`, `""`, `,"`, `",`, newline, newline, "\r\n", "\n", "\r", " ", "\xff", "é", "x,y" + newline, "a longer value"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 80).Draw(t, "pieces"), "")
}

func TestChunksRestartsAndRangesNeverChangeTheResult(t *testing.T) {
	f := newFolder(t, ReaderConfig{SkipLines: new(1), Delimiter: ",", Types: types("a:text")}, "")
	rapid.Check(t, func(t *rapid.T) {
		newline := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline")
		header := rapid.SampledFrom([]string{"a", "a,b", "a,b,c"}).Draw(t, "header")
		f.put(t, "in.csv", "title"+newline+header+newline+hostile(t, newline))
		want, schema := f.readAll(t), f.schema(t)
		partitions, err := f.reader(t).Partition(context.Background(), rapid.IntRange(1, 12).Draw(t, "grid"))
		must(t, err)
		limit := artifact.Limit{Records: rapid.IntRange(1, 5).Draw(t, "records"), Bytes: rapid.IntRange(1, 40).Draw(t, "bytes")}
		var got result
		for _, values := range partitions {
			start := artifact.Start{Schema: schema, Partition: values}
			for _, cuts := range []int{rapid.IntRange(0, 3).Draw(t, "cuts"), 1, allCuts} {
				part, err := f.run(t, start, limit, cuts)
				must(t, err)
				got.add(part)
				start.Position = part.position
			}
		}
		wantSame(t, got, want)
	})
}

// A block of the file may end anywhere, so Scan must never decide too early.
func TestScanWaitsForTheEndOfARecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := dialect{Delimiter: ',', Newline: rapid.SampledFrom([]byte("\n\r")).Draw(t, "newline")}
		text := []byte(hostile(t, string(rune(d.Newline))))
		for size := range len(text) {
			early := d.Scan(text[:size], false, len(text), len(text))
			if early.Records > 0 && early != d.Scan(text, true, early.Records, len(text)) {
				t.Fatalf("%q, cut off at %d, gives %+v", text, size, early)
			}
		}
	})
}

func TestResumeAfterAnEdit(t *testing.T) {
	const before = "id,v\n1,a\n2,b\n3,c"
	for _, c := range []struct {
		name, after   string
		committed     int
		want, refusal string
	}{
		{"mended later", "id,v\n1,a\n2,b\n3,mended\n4,d\n", 2, "3|mended 4|d", ""},
		{"appended", before + "\r\n4,d\n", 3, "4|d", ""},
		{"mended earlier", "id,v\n1,A\n2,b\n3,c", 2, "", "in.csv has changed before line 4"},
		{"header swapped", "v,id\n1,a\n2,b\n3,c", 1, "", "--new"},
		{"cut short", "id,v\n1,a\n", 2, "", "--new"},
		{"emptied", "", 2, "", "--new"},
		{"last record continued", before + "ontinued\n", 3, "", "--new"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t, ReaderConfig{}, before)
			start := artifact.Start{Schema: f.schema(t)}
			first, err := f.run(t, start, artifact.Limit{Records: c.committed}, 1)
			must(t, err)
			f.put(t, "in.csv", c.after)
			start.Position = first.position
			rest, err := f.run(t, start, artifact.Limit{}, allCuts)
			if c.refusal != "" {
				if wantError(t, err, c.refusal); !fault.Fatal.Has(err) {
					t.Errorf("class %v", fault.ClassOf(err))
				}
			} else if must(t, err); strings.Join(rest.Records, " ") != c.want || rest.Places[0] != fmt.Sprint("in.csv:", c.committed+2) {
				t.Errorf("got %+v", rest)
			}
		})
	}
}

func TestResumeRefusesAnEditThatChangesWhatCommittedValuesMeant(t *testing.T) {
	f := newFolder(t, ReaderConfig{Types: types("day:date")}, "id,day\n1,03/04/2026\n2,25/04/2026\n")
	start := artifact.Start{Schema: f.schema(t)}
	first, err := f.run(t, start, artifact.Limit{Records: 1}, 1)
	must(t, err)
	f.put(t, "in.csv", "id,day\n1,03/04/2026\n2,04/25/2026\n")
	start.Position = first.position
	_, err = f.run(t, start, artifact.Limit{}, allCuts)
	wantError(t, err, "another meaning")
}

// The file is longer than the blocks that it is read in, so records straddle them.
func TestALedgerReadsTheSameInAnyChunksAndRanges(t *testing.T) {
	f := newFolder(t, ReaderConfig{Types: ledgerTypes}, ledgerText(t, 12_000))
	want, schema := f.readAll(t), f.schema(t)
	for grid, limit := range map[int]artifact.Limit{1: {Records: 777}, 2: {Bytes: 100_000}, 500: {}} {
		partitions, err := f.reader(t).Partition(t.Context(), grid)
		if must(t, err); len(partitions) != grid {
			t.Errorf("%d partitions for a grid of %d", len(partitions), grid)
		}
		var got result
		for _, values := range partitions {
			part, err := f.run(t, artifact.Start{Schema: schema, Partition: values}, limit, allCuts)
			must(t, err)
			got.add(part)
		}
		wantSame(t, got, want)
	}
}

func TestResumeInAListOfFiles(t *testing.T) {
	for name, c := range map[string]struct{ put, remove, want string }{
		"unchanged":      {want: "4|v"},
		"added after":    {put: "f.csv", want: "4|v 9|v"},
		"added before":   {put: "a.csv"},
		"passed changed": {put: "b.csv"},
		"passed removed": {remove: "c.csv"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, ReaderConfig{Path: []property.Path{"?.csv"}}, "")
			f.put(t, "b.csv", "id,v\n1,v\n2,v\n\n")
			f.put(t, "c.csv", "")
			f.put(t, "d.csv", "V;ID\nv;3\nv;4\n")
			start := artifact.Start{Schema: f.schema(t)}
			first, err := f.run(t, start, artifact.Limit{Records: 1}, 3)
			must(t, err)
			if c.put != "" {
				f.put(t, c.put, "id,v\n9,v\n")
			} else if c.remove != "" {
				must(t, os.Remove(filepath.Join(f.dir, c.remove)))
			}
			start.Position = first.position
			rest, err := f.run(t, start, artifact.Limit{}, allCuts)
			if c.want == "" {
				wantError(t, err, "the list of files")
			} else if must(t, err); strings.Join(rest.Records, " ") != c.want {
				t.Errorf("got %q", rest.Records)
			}
		})
	}
}

// plan partitions the input and reads so many records of each partition.
func (f folder) plan(t tester, grid int, records func(partition int) int) ([]artifact.Planned, []result) {
	partitions, err := f.reader(t).Partition(context.Background(), grid)
	must(t, err)
	plan, read, schema := make([]artifact.Planned, len(partitions)), make([]result, len(partitions)), f.schema(t)
	for i, values := range partitions {
		cuts := records(i)
		read[i], err = f.run(t, artifact.Start{Schema: schema, Partition: values}, artifact.Limit{Records: 1}, cuts)
		must(t, err)
		plan[i] = artifact.Planned{Values: values, Position: read[i].position, Done: len(read[i].Records) != cuts}
	}
	return plan, read
}

// finish relocates a plan and reads what is left. It returns all records.
func (f folder) finish(t tester, plan []artifact.Planned, read []result) ([]string, error) {
	moved, err := f.reader(t).Relocate(context.Background(), plan)
	if err != nil {
		return nil, err
	}
	var records []string
	whole, schema := f.readAll(t), f.schema(t)
	for i, p := range plan {
		if records = append(records, read[i].Records...); p.Done {
			continue
		}
		rest, err := f.run(t, artifact.Start{Schema: schema, Partition: moved[i], Position: p.Position}, artifact.Limit{}, allCuts)
		if err != nil {
			return nil, err
		}
		if want := whole.Places[len(records):][:len(rest.Places)]; !slices.Equal(rest.Places, want) {
			t.Fatalf("partition %d is at %q, want %q", i, rest.Places, want)
		}
		records = append(records, rest.Records...)
	}
	return records, nil
}

func TestRelocateAfterEditsToWhatIsNotCommitted(t *testing.T) {
	f := newFolder(t, ReaderConfig{}, "")
	rapid.Check(t, func(t *rapid.T) {
		lines := make([]string, rapid.IntRange(1, 60).Draw(t, "lines"))
		for i := range lines {
			lines[i] = fmt.Sprintf(rapid.SampledFrom([]string{"%d,v\n", "%d,v\n", "\n%d,\"two\nlines\"\n", "%d,bad\"\n"}).Draw(t, "line"), i)
		}
		f.put(t, "in.csv", "id,v\n"+strings.Join(lines, ""))
		plan, read := f.plan(t, rapid.IntRange(2, 8).Draw(t, "grid"), func(int) int { return rapid.IntRange(allCuts, 4).Draw(t, "cuts") })
		first := 0
		for i, p := range plan {
			end := first + int(executioncontext.Get[int64](p.Values, "records"))
			for n := first + len(read[i].Records); n < end; n++ {
				edits := []string{lines[n], lines[n], lines[n], "", "7,mended\n", "7,\"a\nb\"\n" + lines[n], lines[n] + "7,added\n"}
				lines[n] = rapid.SampledFrom(edits).Draw(t, "edit")
			}
			first = end
		}
		f.put(t, "in.csv", rapid.SampledFrom([]string{"id,v\n", "\uFEFFid , v\n"}).Draw(t, "header")+strings.Join(lines, ""))
		got, err := f.finish(t, plan, read)
		must(t, err)
		if want := f.readAll(t).Records; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestRelocateRefusesOrIsRightAfterAnyEdit(t *testing.T) {
	f := newFolder(t, ReaderConfig{Types: types("id:text"), Delimiter: ",", SkipLines: new(0)}, "")
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SampledFrom([]string{"1,v\n", "1,v\n", "2,v\n", "\n", "3,\"v\"x\n", "4,v\"\n", "5,"})
		lines := rapid.SliceOfN(line, 1, 40).Draw(t, "lines")
		f.put(t, "in.csv", "id,v\n"+strings.Join(lines, ""))
		plan, read := f.plan(t, rapid.IntRange(2, 6).Draw(t, "grid"), func(int) int { return rapid.IntRange(allCuts, 2).Draw(t, "cuts") })
		at := rapid.IntRange(0, len(lines)-1).Draw(t, "at")
		lines = slices.Replace(lines, at, at+rapid.IntRange(0, 1).Draw(t, "removed"), rapid.SliceOfN(line, 0, 2).Draw(t, "added")...)
		f.put(t, "in.csv", "id,v\n"+strings.Join(lines, ""))
		got, err := f.finish(t, plan, read)
		if err != nil {
			wantError(t, err, "--new")
		} else if want := f.readAll(t).Records; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestRelocateAmongEqualRecords(t *testing.T) {
	same := strings.Repeat("1,v\n", 3000)
	f := newFolder(t, ReaderConfig{}, "id,v\n"+same[:400]+"bad\n"+same)
	plan, read := f.plan(t, 4, func(i int) int { return []int{100, allCuts, 5, allCuts}[i] })
	f.put(t, "in.csv", "id,v\n"+same[:400]+same)
	got, err := f.finish(t, plan, read)
	if must(t, err); len(got) != 3100 {
		t.Errorf("got %d records", len(got))
	}
}

func TestRelocateRefuses(t *testing.T) {
	body := numbered(0, 100)
	for name, c := range map[string]struct{ after, words string }{
		"done range changed": {"id,v\n" + strings.Replace(body, "\n7,v", "\n7,w", 1), "what was lines 2 to"},
		"file swapped":       {"id,v\n" + numbered(100, 200), "--new"},
		"columns swapped":    {"v,id\n" + body, "another meaning"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, ReaderConfig{}, "id,v\n"+body)
			plan, read := f.plan(t, 2, func(i int) int { return []int{allCuts, 0}[i] })
			f.put(t, "in.csv", c.after)
			_, err := f.finish(t, plan, read)
			wantError(t, err, c.words)
		})
	}
}

func TestPartitionsByFile(t *testing.T) {
	f := newFolder(t, ReaderConfig{Path: []property.Path{"*.csv"}}, "id,v\n1,v\n")
	f.put(t, "later.csv", "id,v\n2,v\n")
	plan, read := f.plan(t, 8, func(i int) int { return []int{allCuts, 0}[i] })
	for key, want := range map[string]string{"file": filepath.Join(f.dir, "later.csv"), "name": "later.csv", "stem": "later"} {
		if got, _ := plan[1].Values.Text(key); got != want {
			t.Errorf("%s is %q", key, got)
		}
	}
	f.put(t, "later.csv", "id,v\n3,v\n")
	got, err := f.finish(t, plan, read)
	if must(t, err); strings.Join(got, " ") != "1|v 3|v" {
		t.Errorf("got %q", got)
	}
	for _, text := range []string{"id,v\n7,v\n", "id,v\n1,v\n7,v\n"} {
		f.put(t, "in.csv", text)
		_, err = f.finish(t, plan, read)
		wantError(t, err, "--new")
	}
}

func TestARangeNoticesAChangeWhileItRuns(t *testing.T) {
	f := newFolder(t, ReaderConfig{}, "id,v\n"+numbered(0, 10))
	plan, _ := f.plan(t, 2, func(int) int { return 0 })
	f.put(t, "in.csv", "id,v\n"+numbered(10, 20))
	_, err := f.run(t, artifact.Start{Schema: f.schema(t), Partition: plan[1].Values}, artifact.Limit{}, allCuts)
	wantError(t, err, "changed while")
}
