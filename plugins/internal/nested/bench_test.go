//go:build unix

package nested_test

import (
	"bytes"
	"encoding/csv"
	stdjson "encoding/json"
	stdxml "encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/ledgerdata"
)

// entry is a record of the ledger, as the standard library reads and writes it.
type entry struct {
	XMLName  struct{}       `json:"-" xml:"record"`
	ID       int64          `json:"id" xml:"id"`
	Account  string         `json:"account" xml:"account"`
	Booked   string         `json:"booked" xml:"booked"`
	Amount   stdjson.Number `json:"amount" xml:"amount"`
	Currency string         `json:"currency" xml:"currency"`
	Memo     string         `json:"memo" xml:"memo"`
	Party    *party         `json:"party,omitempty" xml:"party"`
	Tags     []string       `json:"tags,omitempty" xml:"tags"`
}

type party struct {
	Code string `json:"code" xml:"code,attr"`
	Name string `json:"name" xml:"name"`
}

const benchRows = 20_000

func ledger(b *testing.B, nested bool) (entries []entry) {
	var text bytes.Buffer
	must(b, ledgerdata.Generate(&text, benchRows, 1))
	rows, err := csv.NewReader(&text).ReadAll()
	must(b, err)
	for _, row := range rows[1:] {
		e := entry{Account: row[1], Booked: row[2], Amount: stdjson.Number(row[3]), Currency: row[4], Memo: row[5]}
		if e.ID, _ = strconv.ParseInt(row[0], 10, 64); nested {
			e.Party, e.Tags = &party{e.Account, e.Memo}, strings.Fields(e.Memo)
		}
		entries = append(entries, e)
	}
	return entries
}

func marshal(b *testing.B, w io.Writer, format, indent string, entries []entry) {
	if format == "xml" {
		e := stdxml.NewEncoder(w)
		e.Indent("", indent)
		must(b, e.EncodeElement(struct{ Records []entry }{entries}, stdxml.StartElement{Name: stdxml.Name{Local: "records"}}))
		return
	}
	e := stdjson.NewEncoder(w)
	if e.SetIndent("", indent); format == "json" {
		must(b, e.Encode(entries))
		return
	}
	for i := range entries {
		must(b, e.Encode(&entries[i]))
	}
}

func unmarshal(b *testing.B, format string, text []byte) {
	var all struct {
		Records []entry `xml:"record"`
	}
	switch format {
	case "xml":
		must(b, stdxml.Unmarshal(text, &all))
	case "json":
		must(b, stdjson.Unmarshal(text, &all.Records))
	default:
		for d := stdjson.NewDecoder(bytes.NewReader(text)); d.More(); {
			must(b, d.Decode(new(entry)))
		}
	}
}

// measure reports CPU time, which holds on a busy machine and counts the collector.
func measure(b *testing.B, name string, pass func()) {
	spent := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.Run(name, func(b *testing.B) {
		b.ReportAllocs()
		start := spent()
		for b.Loop() {
			pass()
		}
		b.ReportMetric(float64(spent()-start)/float64(b.N*benchRows), "cpu-ns/row")
	})
}

// BenchmarkLedger sets each stage beside the standard library's work on structs.
func BenchmarkLedger(b *testing.B) {
	for _, format := range []string{"jsonl", "json", "xml"} {
		for _, style := range []struct{ name, indent string }{{"flat", ""}, {"pretty", "  "}, {"nested", ""}} {
			b.Run(format+"/"+style.name, func(b *testing.B) {
				benchmarkFormat(b, format, style.indent, ledger(b, style.name == "nested"))
			})
		}
	}
}

func benchmarkFormat(b *testing.B, format, indent string, entries []entry) {
	var text bytes.Buffer
	marshal(b, &text, format, indent, entries)
	ctx, dir := b.Context(), b.TempDir()
	must(b, os.WriteFile(filepath.Join(dir, "in"), text.Bytes(), 0o600))
	from := props{"types": props{"id": "int", "booked": "date", "amount": "decimal"}}
	if format == "xml" {
		from["record"] = "record"
	}
	r := create[artifact.Reader](b, dir, readers[format], use(format, from))
	schema, err := r.Schema(ctx)
	must(b, err)
	var cuts []artifact.Cut
	cutAll := func() {
		must(b, r.Open(ctx, artifact.Start{Schema: schema}))
		for cuts = cuts[:0]; ; {
			cut, err := r.Next(ctx, artifact.Limit{Bytes: 1 << 20})
			if errors.Is(err, io.EOF) {
				return
			}
			must(b, err)
			cuts = append(cuts, cut)
		}
	}
	var batches []record.Batch
	decodeAll := func() {
		batches = batches[:0]
		for _, cut := range cuts {
			batch, failures, err := r.(artifact.Decoder).Decode(ctx, schema, cut.Format, cut.Raw)
			if batches = append(batches, batch); err != nil || len(failures) > 0 {
				b.Fatal(err, failures)
			}
		}
	}
	cutAll()
	decodeAll()
	measure(b, "survey", func() { _, _ = r.Schema(ctx) })
	measure(b, "cut", cutAll)
	measure(b, "decode", decodeAll)
	measure(b, "stdread", func() { unmarshal(b, format, text.Bytes()) })
	if indent != "" {
		return
	}
	w := create[artifact.FileWriter](b, dir, writers[format], use(format, nil))
	_, err = w.Bind(ctx, artifact.Setup{Schema: schema})
	must(b, err)
	var out []byte
	measure(b, "encode", func() {
		for _, batch := range batches {
			out, err = w.Encode(ctx, out[:0], batch)
			must(b, err)
		}
	})
	measure(b, "stdwrite", func() { marshal(b, io.Discard, format, "", entries) })
}
