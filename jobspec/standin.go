package jobspec

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
)

// cast is a step's artifacts in a dry run, and what has reached the writer.
type cast struct {
	*blueprint
	writer  *standIn // the latest
	records record.Batch
	encoded []byte
}

func (c *cast) Processor(ctx context.Context, partition executioncontext.Context) (artifact.Processor, error) {
	made, err := c.blueprint.Processor(ctx, partition)
	if made == nil {
		return nil, err
	}
	list, isList := made.(processors)
	if !isList {
		list = processors{made}
	}
	for i, u := range slices.DeleteFunc(slices.Clone(c.Chunked), func(u use) bool { return u.Role != plugins.RoleProcessor }) {
		reason := "by the processor " + u.Ref.Name
		if filter := u.Ref.Properties.Get("filter").Text; filter != "" {
			reason += ", which keeps records where " + Mask(filter)
		}
		list[i] = witness{list[i], fault.Export(filtered.Wrap(errors.New(reason)))}
	}
	if !isList {
		return list[0], nil
	}
	return list, nil
}

func (c *cast) Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error) {
	made, err := c.blueprint.Writer(ctx, partition)
	if err != nil {
		return nil, err
	}
	c.writer = &standIn{cast: c, real: made}
	return c.writer, nil
}

// filtered is the class under which a [witness] reports.
var filtered = fault.Any.Sub("(filtered)")

// witness has a processor fail the records that it filters, so that the engine
// finds their places.
type witness struct {
	artifact.Processor
	reason *fault.Portable
}

func (w witness) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	out, err := w.Processor.Process(ctx, input)
	if err == nil {
		err = out.Check(input.Len())
	}
	if err != nil || out.Batch.Len() == input.Len() {
		return out, err
	}
	kept, failed := out.Kept, out.Failures
	out.Failures = nil
	for index := range input.Len() {
		switch {
		case len(kept) > 0 && int(kept[0]) == index:
			kept = kept[1:]
		case len(failed) > 0 && failed[0].Index == index:
			out.Failures, failed = append(out.Failures, failed[0]), failed[1:]
		default:
			out.Failures = append(out.Failures, artifact.Failure{Index: index, Error: w.reason})
		}
	}
	return out, nil
}

func (w witness) Close() error { return artifact.Close(w.Processor) }

// standIn takes the place of any writer. It is an artifact.FileWriter, so the
// engine asks it only for bytes, and it has the real one only bind and encode.
type standIn struct {
	cast *cast
	real artifact.Writer
	// file is real, if that makes files.
	file   artifact.FileWriter
	schema record.Schema
	traits artifact.Traits
	// unbound is why the target could not be looked at.
	unbound error
}

func (s *standIn) Bind(ctx context.Context, setup artifact.Setup) (_ artifact.Traits, err error) {
	s.schema = setup.Schema
	s.traits, err = s.real.Bind(ctx, setup)
	file, makesFiles := s.real.(artifact.FileWriter)
	if makesFiles && s.traits.Path != "" {
		s.file = file
	}
	if err != nil && !makesFiles && mistakeOf(bindMistake(&chunk.BindError{Phase: artifact.PhaseWrite, Err: err})) == nil {
		s.unbound, err = err, nil
	}
	return s.traits, err
}

func (s *standIn) Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error) {
	c := s.cast
	if s.file != nil {
		encoded, err := s.file.Encode(ctx, c.encoded, batch)
		if err != nil {
			return dst, err
		}
		c.encoded = encoded
	}
	if c.records == nil {
		c.records = record.NewBatch(s.schema, batch.Len())
	}
	for row := range batch.Len() {
		c.records.AppendRow(batch, row)
	}
	return dst, nil
}

func (s *standIn) Close() error { return artifact.Close(s.real) }

func (s *standIn) caveats() (all []string) {
	if s.unbound != nil {
		all = append(all, "its target could not be checked: "+s.unbound.Error())
	}
	if _, transactional := s.real.(artifact.TxWriter); transactional || s.file == nil {
		all = append(all, "its target has not been given the records, and may yet refuse some")
	}
	return all
}
