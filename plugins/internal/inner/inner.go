// Package inner is what artifacts share that have others within them.
package inner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/property"
)

// Under places an inner artifact's mistake below the property that names it. Any
// other error, such as a missing file, is no mistake in the job and stays as it is.
func Under(err error, path ...string) error {
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return property.At(mistake, path...)
	}
	if _, unknown := errors.AsType[*record.UnknownColumnError](err); unknown {
		return property.At(err, path...)
	}
	return err
}

// Columns returns the index in schema of each name that a property lists.
func Columns(schema record.Schema, prop string, names []string) ([]int, error) {
	found := make([]int, len(names))
	for i, name := range names {
		index, err := schema.Find(name)
		if err == nil && slices.Contains(found[:i], index) {
			err = fmt.Errorf("the column %q is named twice", schema[index].Name)
		}
		if err != nil {
			return nil, property.At(err, prop, strconv.Itoa(i))
		}
		found[i] = index
	}
	return found, nil
}

// Rows reads for an artifact that cannot do without any record.
type Rows struct {
	Reader artifact.Reader
	Schema record.Schema
	// WayOut ends the message about a record that cannot be read.
	WayOut string
}

// Next is [artifact.Reader.Next], with all records in the cut's Batch and what the
// reader raised in its Notes. A record that cannot be read is a fatal error.
func (r Rows) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	var sheet recap.Sheet
	ctx = sheet.Attach(ctx)
	cut, err := r.Reader.Next(ctx, limit)
	if err == nil {
		err = r.decode(ctx, &cut)
	}
	cut.Notes = sheet.Notes()
	return cut, err
}

func (r Rows) decode(ctx context.Context, cut *artifact.Cut) error {
	var failures []artifact.Failure
	if len(cut.Bad) > 0 {
		return r.unreadable(cut.Bad[0].Origin, cut.Bad[0].Failure)
	}
	if decoder, ok := r.Reader.(artifact.Decoder); ok && cut.Format != nil {
		var err error
		if cut.Batch, failures, err = decoder.Decode(ctx, r.Schema, cut.Format, cut.Raw); err != nil {
			return lost(err)
		}
	}
	if len(failures) > 0 {
		return r.unreadable(r.Locate(ctx, *cut, failures[0].Index), failures[0])
	}
	if cut.Count < 1 || cut.Batch.Len() != cut.Count {
		return fault.Fatal.Errorf("the inner reader cut %d records, and gave %d", cut.Count, cut.Batch.Len())
	}
	return fault.Fatal.Wrap(cut.Batch.Fits(r.Schema))
}

// lost classes an error after which reading on would leave a gap.
func lost(err error) error {
	if fault.Any.Has(err) {
		return fault.Fatal.Wrap(err)
	}
	return err
}

// Locate returns where a record of a cut came from, as far as the reader says.
func (r Rows) Locate(ctx context.Context, cut artifact.Cut, index int) artifact.Origin {
	if decoder, ok := r.Reader.(artifact.Decoder); ok && cut.Format != nil {
		cut.Origins, _ = decoder.Locate(ctx, cut.Format, cut.Raw, []int{index}) // it only adorns another error
		index = 0
	}
	if index < len(cut.Origins) {
		return cut.Origins[index]
	}
	return artifact.Origin{}
}

func (r Rows) unreadable(origin artifact.Origin, failure artifact.Failure) error {
	if origin.Place == "" {
		origin.Place = fmt.Sprintf("the row %.200s", origin.Raw)
	}
	return fault.Fatal.Errorf("%s: %w; %s", origin.Place, failure.Error.Err(), r.WayOut)
}

// IsEnd reports whether err is the end of an input. A wrapped EOF is a broken connection.
func IsEnd(err error) bool { return err == io.EOF } //nolint:errorlint // as it says

// Each gives visit the rest of the input, a cut at a time.
func (r Rows) Each(ctx context.Context, visit func(artifact.Cut) error) error {
	for ctx.Err() == nil {
		cut, err := r.Next(ctx, artifact.Limit{Records: 1 << 16, Bytes: 1 << 20})
		if IsEnd(err) {
			return nil
		}
		if err == nil {
			err = visit(cut)
		}
		if err != nil {
			return err
		}
	}
	return fault.Interrupted.Wrap(ctx.Err())
}
