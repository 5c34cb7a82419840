package csv

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/property"
)

var (
	headerRecord = []Field{{Value: "HDR"}, {}}
	trailer      = []Field{{Value: "TRL"}, {Count: "records"}, {Sum: "amount"}}
)

func TestVerify(t *testing.T) {
	const start = "HDR,x\nid,amount\n1,1.50\n"
	for name, c := range map[string]struct{ text, refusal, warning string }{
		"clean":            {text: start + "2,\nTRL,2,1.5"},
		"a spreadsheet's":  {text: "\uFEFFsep=;\r\n\r\nHDR;x;\r\nid;amount;\r\n1;1.000,50;\r\n;;\r\n\"TRL\"; 1;1.000,50\r\n;;\r\n\x1a"},
		"no records":       {text: "HDR\nid,amount\nTRL,0,0\n"},
		"bad elsewhere":    {text: start + "x,2\nTRL,2,3.50\n"},
		"bad amount":       {text: start + "2,two\nTRL,2,3.50\n", warning: "1 of its records cannot be read, the first at in.csv:4"},
		"bad and short":    {text: start + "2,two\nTRL,3,3.50\n", refusal: "expected a count of 3, found 2; 1 of its records"},
		"wrong sum":        {text: start + "x,2\nTRL,2,3.51\n", refusal: "expected amount to sum to 3.51, found 3.50"},
		"counts all":       {text: start + "TRL,4,1.50\n", refusal: "would agree under `count: all`"},
		"empty":            {refusal: "is empty"},
		"truncated":        {text: start + "2,1", refusal: "cut short after 2 records"},
		"half a trailer":   {text: start + "TRL,1", refusal: "field 3 of its trailer: it is missing"},
		"after a trailer":  {text: start + "TRL,1,1.50\n2,1\n", refusal: "text after its trailer"},
		"no header record": {text: "id,amount\nTRL,0,0\n", refusal: `header record, which is marked "HDR"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t, ReaderConfig{Types: types("id:int amount:decimal"), HeaderRecord: headerRecord, Trailer: trailer}, c.text)
			var sheet recap.Sheet
			err := f.reader(t).Verify(sheet.Attach(t.Context()), make([]executioncontext.Context, 1))
			if c.refusal != "" {
				wantError(t, err, c.refusal)
				return
			}
			must(t, err)
			if notes := sheet.Notes(); (len(notes) == 0) != (c.warning == "") || !strings.Contains(fmt.Sprint(notes), c.warning) {
				t.Errorf("the notes are %v", notes)
			}
		})
	}
}

func TestEachCompressedFileIsVerified(t *testing.T) {
	f := newFolder(t, ReaderConfig{Path: []property.Path{"*.gz"}, Types: types("amount:int"), Trailer: trailer}, "")
	schema := record.Schema{{Name: "id", Kind: record.KindText}, {Name: "memo", Kind: record.KindText}, {Name: "amount", Kind: record.KindInt}}
	for name, sum := range map[string]string{"a.gz": "7", "b.gz": "8"} {
		f.put(t, name, write(t, WriterConfig{Path: "x.gz"}, schema, batchOf(schema, "1", "x", "7", "TRL", "1", sum)))
	}
	partitions, err := f.reader(t).Partition(t.Context(), 1)
	must(t, err)
	must(t, f.reader(t).Verify(t.Context(), partitions[:1]))
	wantError(t, f.reader(t).Verify(t.Context(), partitions), "b.gz: does not agree with its trailer")
}

func TestOnlyTheLastRecordIsATrailerInAnyChunksAndRanges(t *testing.T) {
	f := newFolder(t, ReaderConfig{Trailer: trailer[:1]}, "")
	rapid.Check(t, func(t *rapid.T) {
		body := "id,v\n"
		if rapid.IntRange(0, 9).Draw(t, "long") == 9 { // so that the first block ends among the last lines
			body += strings.Repeat(strings.Repeat("x", 4<<10-4)+",v\n", 16)
		}
		body += strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a,v\n", "a,v\n", "\n", "TRL,v\n", "b,\"\n\"\n"}), 0, 12).Draw(t, "lines"), "")
		tail := rapid.SampledFrom([]string{"", "\n", "\n\n"}).Draw(t, "tail")
		plain := folder{f.dir, ReaderConfig{Path: f.config.Path}}
		f.put(t, "in.csv", body+strings.TrimPrefix(tail, "\n"))
		want := plain.readAll(t)
		f.put(t, "in.csv", body+"TRL"+tail)
		wantSame(t, f.readAll(t), want)
		plan, read := f.plan(t, rapid.IntRange(1, 6).Draw(t, "grid"), func(int) int { return rapid.IntRange(allCuts, 2).Draw(t, "cuts") })
		if len(plan) > 1 {
			f.put(t, "in.csv", body+"TRL,mended"+tail)
		}
		got, err := f.finish(t, plan, read)
		if must(t, err); !slices.Equal(got, want.Records) {
			t.Fatalf("got %d records, want %d", len(got), len(want.Records))
		}
	})
}

// outbox keeps a Finisher's files.
type outbox struct{ files []string }

func (*outbox) Name(path string) string { return path }
func (*outbox) Remove(string) bool      { return false }

func (o *outbox) Create(path string, write func(io.Writer) error) error {
	var text strings.Builder
	err := write(&text)
	o.files = append(o.files, filepath.Base(path)+"="+text.String())
	return err
}

func TestEachRolledFileHasItsOwnTotals(t *testing.T) {
	schema := record.Schema{{Name: "amount", Kind: record.KindDecimal}}
	w, _ := bind(t, WriterConfig{Roll: &Roll{Records: 2}, HeaderRecord: []Field{{Value: "a,b"}, {}, {Part: true}, {Count: "all"}}, Trailer: trailer}, schema)
	spool, err := w.Encode(t.Context(), nil, batchOf(schema, "1.50", "-2", "4"))
	must(t, err)
	var out outbox
	must(t, w.(artifact.Finisher).Finish(t.Context(), func() io.ReadCloser { return io.NopCloser(bytes.NewReader(spool)) }, &out))
	want := []string{"out-00001.csv=\"a,b\",,1,5\namount\n1.50\n-2\nTRL,2,-0.50\n", "out-00002.csv=\"a,b\",,2,4\namount\n4\nTRL,1,4\n"}
	if !slices.Equal(out.files, want) {
		t.Errorf("got %q", out.files)
	}
}

// wantWholeGroups reads each partition, and checks that it starts a new group.
func (f folder) wantWholeGroups(t tester, partitions []executioncontext.Context) {
	var all []string
	open := ""
	for _, values := range partitions {
		part, err := f.run(t, artifact.Start{Schema: f.schema(t), Partition: values}, artifact.Limit{}, allCuts)
		must(t, err)
		all = append(all, part.Records...)
		if good := slices.DeleteFunc(part.Records, func(r string) bool { return r[0] == '!' }); len(good) > 0 {
			if good[0][:1] == open {
				t.Fatalf("the group %s is divided", open)
			}
			open = good[len(good)-1][:1]
		}
	}
	if want := f.readAll(t).Records; !slices.Equal(all, want) {
		t.Fatalf("got %q, want %q", all, want)
	}
}

func TestRangesNeverDivideAGroupEvenAfterAnEdit(t *testing.T) {
	f := newFolder(t, ReaderConfig{Types: types("key:decimal"), Trailer: trailer[:1]}, "")
	line := rapid.SampledFrom([]string{"1,a\n", "1.0,b\n", "2,c\n", "2,\"d\ne\"\n", "3,f\n", "bad,g\n", "\n"})
	rapid.Check(t, func(t *rapid.T) {
		lines, end := rapid.SliceOfN(line, 1, 30).Draw(t, "lines"), rapid.SampledFrom([]string{"", "TRL\n"}).Draw(t, "end")
		f.put(t, "in.csv", "key,v\n"+strings.Join(lines, "")+end)
		partitions, err := f.reader(t).PartitionBy(context.Background(), rapid.IntRange(2, 8).Draw(t, "grid"), []string{"key"})
		must(t, err)
		f.wantWholeGroups(t, partitions)
		plan := make([]artifact.Planned, len(partitions))
		for i, values := range partitions {
			plan[i] = artifact.Planned{Values: values, Done: true}
		}
		_, err = f.reader(t).Relocate(context.Background(), plan)
		must(t, err)
		for i := range plan {
			plan[i].Done = false
		}
		lines[rapid.IntRange(0, len(lines)-1).Draw(t, "edited")] = line.Draw(t, "edit")
		f.put(t, "in.csv", "key,v\n"+strings.Join(lines, "")+end)
		partitions, err = f.reader(t).Relocate(context.Background(), plan)
		must(t, err)
		f.wantWholeGroups(t, partitions)
	})
}

func TestAGroupMayNotRunOnIntoAnotherFile(t *testing.T) {
	f := newFolder(t, ReaderConfig{Path: []property.Path{"*.csv"}}, "key,v\n1,a\n2,b\nbad\n")
	f.put(t, "j.csv", "key,v\n")
	f.put(t, "k.csv", "v,key\nc,3\n")
	partitions, err := f.reader(t).PartitionBy(t.Context(), 1, []string{"key"})
	must(t, err)
	f.put(t, "k.csv", "v,key\nc,2\n")
	_, err = f.reader(t).Relocate(t.Context(), []artifact.Planned{{Values: partitions[0]}, {Values: partitions[1]}, {Values: partitions[2]}})
	wantError(t, err, `the group with key "2" runs on from in.csv into k.csv`)
}

func TestASwappedFileIsNoticedHoweverFarItGot(t *testing.T) {
	for _, cuts := range []int{allCuts, 1, 0} {
		f := newFolder(t, ReaderConfig{}, "id,v\n"+numbered(0, 3))
		plan, _ := f.plan(t, 1, func(int) int { return cuts })
		f.put(t, "in.csv", "id,v\n"+numbered(10, 13))
		var sheet recap.Sheet
		_, err := f.reader(t).Relocate(sheet.Attach(t.Context()), plan)
		if cuts != 0 {
			wantError(t, err, "in.csv has changed before line")
		} else if must(t, err); len(sheet.Notes()) != 1 {
			t.Errorf("the notes are %v", sheet.Notes())
		}
	}
}
