// Package rejectfile spells rejects for people, and writes the file of them
// that `master rerun --mended` reads.
package rejectfile

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
)

var columns = []string{"id", "step", "place", "phase", "class", "reason", "raw"}

// batchRecords is how many rejects are encoded at a time.
const batchRecords = 1000

// ID returns the name by which a reject is mended. Its first letter keeps
// spreadsheets from taking it for a number or a date.
func ID(p job.Pending) string { return fmt.Sprintf("r%.6s-%d-%d", p.Key, p.Lane, p.Record+1) }

// Raw returns the record as a rerun would read it.
func Raw(p job.Pending) []byte {
	if p.Mended != nil {
		return p.Mended
	}
	return p.Origin.Raw
}

// Text makes a reason or a raw form fit to be shown.
func Text[T string | []byte](text T) string { return strings.ToValidUTF8(string(text), "\uFFFD") }

// Write writes the backlogs' records as CSV that is safe to open in a spreadsheet.
func Write(ctx context.Context, to io.Writer, backlogs ...job.Backlog) error {
	var schema record.Schema
	for _, name := range columns {
		schema = append(schema, record.Field{Name: name, Kind: record.KindText})
	}
	// The writer only encodes, and makes no file.
	ctx = plugins.WithRegistry(artifact.WithScope(ctx, artifact.Scope{Dir: os.TempDir()}), plugins.Registry{Compiled: csv.Artifacts()})
	writer, err := plugins.Inner[artifact.FileWriter](ctx, plugins.RoleWriter, csv.Write(csv.WriterConfig{Path: "rejects.csv", Spreadsheet: true}))
	if err != nil {
		return err
	}
	traits, err := writer.Bind(ctx, artifact.Setup{Schema: schema})
	if err != nil {
		return err
	}
	pending, batch := traits.Header, record.NewBatch(schema, batchRecords)
	flush := func() (err error) {
		if pending, err = writer.Encode(ctx, pending, batch); err == nil {
			_, err = to.Write(pending)
		}
		pending, batch = nil, record.NewBatch(schema, batchRecords)
		return err
	}
	for _, backlog := range backlogs {
		for p, err := range backlog.Rejects(ctx) {
			if err == nil && batch.Len() == batchRecords {
				err = flush()
			}
			if err != nil {
				return err
			}
			for i, value := range []string{ID(p), backlog.Step, p.Origin.Place, string(p.Phase), p.Class, Text(p.Reason), Text(Raw(p))} {
				batch[i].Append(value)
			}
		}
	}
	return flush()
}
