package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
)

// The file of rejects goes through the built-in csv artifacts, so it is safe to
// open in a spreadsheet and can be read however that saves it.

var exportColumns = []string{"id", "step", "place", "phase", "class", "reason", "raw"}

// batchRecords is how many rejects are encoded or decoded at a time.
const batchRecords = 1000

// makeCSV makes the csv reader or writer for a path that is taken literally.
func makeCSV[A any](ctx context.Context, role plugins.Role, ref plugins.Ref) (made A, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return made, err
	}
	found, err := plugins.Registry{Compiled: csv.Artifacts()}.Find(ctx, role, ref.Name)
	if err != nil {
		return made, err
	}
	return plugins.Make[A](artifact.WithScope(ctx, artifact.Scope{Dir: dir}), found, ref.Properties)
}

func exportRejects(ctx context.Context, rejects iter.Seq2[reject, error], path string) (err error) {
	writer, err := makeCSV[artifact.FileWriter](ctx, plugins.RoleWriter, csv.Write(csv.WriterConfig{Path: property.Path(path), Spreadsheet: true}))
	if err != nil {
		return err
	}
	var schema record.Schema
	for _, name := range exportColumns {
		schema = append(schema, record.Field{Name: name, Kind: record.KindText})
	}
	traits, err := writer.Bind(ctx, artifact.Setup{Schema: schema})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	pending, batch := traits.Header, record.NewBatch(schema, batchRecords)
	flush := func() (err error) {
		if pending, err = writer.Encode(ctx, pending, batch); err == nil {
			_, err = file.Write(pending)
		}
		pending, batch = nil, record.NewBatch(schema, batchRecords)
		return err
	}
	for r, err := range rejects {
		if err == nil && batch.Len() == batchRecords {
			err = flush()
		}
		if err != nil {
			return err
		}
		if r.ID == "" {
			continue // a parked partition is mended in its input
		}
		for i, value := range []string{r.ID, r.Step, r.Place, string(r.Phase), r.Class, r.Reason, r.Raw} {
			batch[i].Append(value)
		}
	}
	return flush()
}

// mend stores the raw forms in an exported file that differ from the rejects'.
func mend(ctx context.Context, operator *job.Operator, e job.Execution, path string) error {
	raws, err := readMended(ctx, path)
	if err != nil {
		return mistakef("--mended: %w", err)
	}
	var mends []job.Mend
	for r, err := range rejectsOf(ctx, operator, e) {
		if err != nil {
			return err
		}
		raw, listed := raws[r.ID]
		delete(raws, r.ID)
		if rest, guarded := strings.CutPrefix(raw, "'"); guarded && raw != r.Raw && strings.IndexAny(rest, "=+-@\t\r") == 0 {
			raw = rest // the apostrophe is the export's, and keeps a formula from running
		}
		switch {
		case !listed || raw == r.Raw:
		case raw == "":
			return mistakef("--mended: %s: the column raw of %s is empty; to leave a record as it is, delete its row", path, r.ID)
		default:
			mends = append(mends, job.Mend{Key: r.stored.Key, RejectID: job.RejectID{Lane: r.stored.Lane, Record: r.stored.Record}, Raw: []byte(raw)})
		}
	}
	for id := range raws {
		return mistakef("--mended: %s: %q is none of the rejects that wait for a rerun; export them again with `master rejects %d --export FILE`", path, id, e.ID)
	}
	return operator.Repository.Mend(ctx, mends)
}

// readMended returns the raw form under each ID.
func readMended(ctx context.Context, path string) (map[string]string, error) {
	reader, err := makeCSV[interface {
		artifact.Reader
		artifact.Decoder
	}](ctx, plugins.RoleReader, csv.Read(csv.ReaderConfig{Path: []property.Path{property.Path(path)}}))
	if err != nil {
		return nil, err
	}
	defer artifact.Close(reader)
	schema, err := reader.Schema(ctx)
	if err != nil {
		return nil, err
	}
	ids, idErr := schema.Find("id")
	texts, rawErr := schema.Find("raw")
	if err := cmp.Or(idErr, rawErr, reader.Open(ctx, artifact.Start{Schema: schema})); err != nil {
		return nil, fmt.Errorf("%s is not as `master rejects --export` writes it: %w", path, err)
	}
	raws := map[string]string{}
	for {
		cut, err := reader.Next(ctx, artifact.Limit{Records: batchRecords, Bytes: 1 << 20})
		if errors.Is(err, io.EOF) {
			return raws, nil
		} else if err != nil {
			return nil, err
		}
		batch, failures, err := reader.Decode(ctx, schema, cut.Format, cut.Raw)
		if len(failures) > 0 {
			origins, err := reader.Locate(ctx, cut.Format, cut.Raw, []int{failures[0].Index})
			if err != nil {
				return nil, err
			}
			return nil, fmt.Errorf("%s: %w", origins[0].Place, failures[0].Error.Err())
		} else if err != nil {
			return nil, err
		}
		for row := range batch.Len() {
			id, _ := batch[ids].At(row)
			if _, twice := raws[id]; twice {
				return nil, fmt.Errorf("%s holds the id %q twice", path, id)
			}
			raws[id], _ = batch[texts].At(row)
		}
	}
}
