package csv

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
)

func wideText(rows, columns int, value string) string {
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	return strings.Join(names, ",") + "\n" + strings.Repeat(strings.Repeat(value+",", columns-1)+value+"\n", rows)
}

// BenchmarkPipeline reports the time per row of cutting, of cutting and
// decoding, and of those and encoding.
func BenchmarkPipeline(b *testing.B) {
	ledger, text := ReaderConfig{Types: ledgerTypes}, ledgerText(b, 100_000)
	for _, c := range []struct {
		name    string
		config  ReaderConfig
		text    string
		records int
	}{
		{"ledger", ledger, text, 0},
		{"chunk10", ledger, text, 10},
		{"local", ledger, strings.NewReplacer(",", ";", ".", ",").Replace(text), 0},
		{"200columns", ReaderConfig{}, wideText(8000, 200, "value 1"), 0},
		{"1MBfields", ReaderConfig{}, wideText(8, 2, `"`+strings.Repeat("a long line, of text\n", 50000)+`"`), 0},
	} {
		f := newFolder(b, c.config, c.text)
		for depth, stage := range []string{"cut", "decode", "encode"} {
			b.Run(c.name+"/"+stage, func(b *testing.B) {
				b.SetBytes(int64(len(c.text)))
				b.ReportAllocs()
				benchmarkLane(b, f, artifact.Limit{Records: c.records, Bytes: 1 << 20}, depth)
			})
		}
	}
}

func benchmarkLane(b *testing.B, f folder, limit artifact.Limit, depth int) {
	r, schema, rows := f.reader(b), f.schema(b), 0
	w, _ := bind(b, WriterConfig{}, schema)
	var out []byte
	for b.Loop() {
		must(b, r.Open(b.Context(), artifact.Start{Schema: schema}))
		for {
			cut, err := r.Next(b.Context(), limit)
			if errors.Is(err, io.EOF) {
				break
			}
			if rows += cut.Count; err != nil {
				b.Fatal(err)
			}
			if depth == 0 {
				continue
			}
			batch, failures, err := r.Decode(b.Context(), schema, cut.Format, cut.Raw)
			if err == nil && depth > 1 {
				out, err = w.Encode(b.Context(), out[:0], batch)
			}
			if err != nil || len(failures) > 0 {
				b.Fatal(err, failures)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}

// BenchmarkOpen is what inspecting a file adds to the start of a job.
func BenchmarkOpen(b *testing.B) {
	r := newFolder(b, ReaderConfig{Types: ledgerTypes}, ledgerText(b, 1000)).reader(b)
	b.ReportAllocs()
	for b.Loop() {
		must(b, r.Open(b.Context(), artifact.Start{}))
	}
}

// BenchmarkRanges splits a file into 100,000 ranges, reads each, and finds them
// again after an edit.
func BenchmarkRanges(b *testing.B) {
	body := numbered(0, 1000000)
	f := newFolder(b, ReaderConfig{}, "id,v\n"+body)
	r, schema := f.reader(b), f.schema(b)
	partitions, err := r.Partition(b.Context(), 100000)
	must(b, err)
	b.Run("split", func(b *testing.B) {
		for b.Loop() {
			_, err := r.Partition(b.Context(), 100000)
			must(b, err)
		}
	})
	plan := make([]artifact.Planned, len(partitions))
	for i, values := range partitions {
		plan[i].Values = values
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			for _, values := range partitions {
				must(b, r.Open(b.Context(), artifact.Start{Schema: schema, Partition: values}))
				_, err := r.Next(b.Context(), artifact.Limit{})
				must(b, err)
			}
		}
	})
	f.put(b, "in.csv", "id,v\nadded,v\n"+strings.ReplaceAll(body, "77,v", "77,mended"))
	b.Run("relocate", func(b *testing.B) {
		for b.Loop() {
			_, err := r.Relocate(b.Context(), plan)
			must(b, err)
		}
	})
}
