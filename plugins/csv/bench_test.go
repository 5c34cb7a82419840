package csv

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
)

func ledgerText(rows int, format string) string {
	random := rand.New(rand.NewPCG(1, 2))
	memos := []string{`"groceries, 转账 Zürich"`, `"the ""blue"" one"`, "\"two\nlines\""}
	var text strings.Builder
	text.WriteString("id,account,booked,amount,currency,memo\n")
	for id := range rows {
		memo := fmt.Sprint([]string{"card refund ", "card insurance ", "rent "}[random.IntN(3)], random.IntN(100000))
		if random.IntN(5) == 0 {
			memo = memos[random.IntN(len(memos))]
		}
		fmt.Fprintf(&text, format, id, random.IntN(1e7), 1+random.IntN(12), 1+random.IntN(28), random.IntN(20000)-4000, random.IntN(100), memo)
	}
	return text.String()
}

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
	const plain = "%d,%010d,2026-%02d-%02d,%d.%02d,usd,%s\n"
	ledger := ReaderConfig{Types: types("id:int booked:date amount:decimal")}
	for _, c := range []struct {
		name    string
		config  ReaderConfig
		text    string
		records int
	}{
		{"ledger", ledger, ledgerText(200000, plain), 0},
		{"chunk10", ledger, ledgerText(200000, plain), 10},
		{"quoted", ledger, ledgerText(200000, `"%d","%010d","2026-%02d-%02d","%d.%02d","usd",%s`+"\n"), 0},
		{"local", ledger, ledgerText(200000, `%d,%010d,%02d/%02d/2026,"%d,%02d",usd,%s`+"\n"), 0},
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
