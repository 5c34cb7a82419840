package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/rejectfile"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/property"
)

// batchRecords is how many rejects are decoded at a time.
const batchRecords = 1000

// exportName is what messages call an export that is being read.
const exportName = "rejects.csv"

// ExportRejects implements [api.Rejects].
func (s *Service) ExportRejects(ctx context.Context, id int64, to io.Writer) error {
	store, e, err := s.newest(ctx, id)
	if err != nil {
		return err
	}
	backlogs, err := backlogsOf(ctx, store, e)
	if err != nil {
		return err
	}
	return rejectfile.Write(ctx, to, backlogs...)
}

// MendFrom implements [api.Rejects].
func (s *Service) MendFrom(ctx context.Context, id int64, export io.Reader) (api.Mended, error) {
	dir, err := os.MkdirTemp("", "millrace-")
	if err != nil {
		return api.Mended{}, err
	}
	defer os.RemoveAll(dir)
	file, err := os.Create(filepath.Join(dir, exportName))
	if err != nil {
		return api.Mended{}, err
	}
	_, err = io.Copy(file, export)
	if err := errors.Join(err, file.Close()); err != nil {
		return api.Mended{}, err
	}
	raws, err := readExport(ctx, dir)
	if err != nil {
		text := strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "")
		return api.Mended{}, api.Mistakef("%s", strings.NewReplacer(exportName+":", "line ", exportName, "the file").Replace(text))
	}
	return s.mend(ctx, id, raws, func(raw, stored string) string {
		if rest, guarded := strings.CutPrefix(raw, "'"); guarded && raw != stored && strings.IndexAny(rest, "=+-@\t\r") == 0 {
			return rest // the apostrophe is the export's, and keeps a formula from running
		}
		return raw
	})
}

// readExport returns the raw form under each ID. The built-in reader takes the
// file however a spreadsheet has saved it.
func readExport(ctx context.Context, dir string) (map[string]string, error) {
	ctx = plugins.WithRegistry(artifact.WithScope(ctx, artifact.Scope{Dir: dir}), plugins.Registry{Compiled: csv.Artifacts()})
	reader, err := plugins.Inner[interface {
		artifact.Reader
		artifact.Decoder
	}](ctx, plugins.RoleReader, csv.Read(csv.ReaderConfig{Path: []property.Path{exportName}}))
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
		return nil, fmt.Errorf("it is not as `master rejects --export` writes it: %w", err)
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
				return nil, fmt.Errorf("it holds the id %q twice", id)
			}
			raws[id], _ = batch[texts].At(row)
		}
	}
}
