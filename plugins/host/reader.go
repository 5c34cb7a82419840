package host

import (
	"cmp"
	"context"
	"io"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// reader has every optional interface. Those that the plugin's reader lacks
// return errors.ErrUnsupported.
type reader struct {
	partitioner
	schema record.Schema
	// lost is why a cut never arrived. Reading on would leave a gap.
	lost error
}

func (r *reader) Schema(ctx context.Context) (record.Schema, error) {
	return call(ctx, r.remote, protocol.ReaderSchema, none{}, checkSchema)
}

func (r *reader) Open(ctx context.Context, start artifact.Start) error {
	r.schema = start.Schema
	return tell(ctx, r.remote, protocol.ReaderOpen, start)
}

func (r *reader) Next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	if r.lost != nil {
		return artifact.Cut{}, r.lost
	}
	reply, err := exchange(ctx, r.remote, protocol.ReaderNext, limit)
	if r.lost = err; err != nil {
		return artifact.Cut{}, err
	}
	cut, err := artifact.Cut(reply.Result), reply.Error.Err()
	atEnd := err == io.EOF //nolint:errorlint // the protocol gives the end as io.EOF itself
	if err != nil && !atEnd {
		return artifact.Cut{}, err
	}
	if flaw := checkCut(cut, r.schema, atEnd); flaw != nil {
		r.lost = r.faulty(string(protocol.ReaderNext), flaw)
		return artifact.Cut{}, r.lost
	}
	if len(cut.Format) == 0 {
		cut.Format = nil // only nil tells the engine that a cut is not raw
	}
	return cut, err
}

func (r *reader) Decode(ctx context.Context, schema record.Schema, format, raw []byte) (record.Batch, []artifact.Failure, error) {
	out, err := call(ctx, r.remote, protocol.ReaderDecode, protocol.RawCut{Schema: schema, Format: format, Raw: raw}, func(d protocol.Decoded) error {
		return cmp.Or(d.Batch.Fits(schema), checkFailures(d.Failures, d.Batch.Len()+len(d.Failures)))
	})
	return shaped(out.Batch, schema), out.Failures, err
}

func (r *reader) Locate(ctx context.Context, format, raw []byte, indexes []int) ([]artifact.Origin, error) {
	cut := protocol.RawCut{Format: format, Raw: raw, Indexes: indexes}
	return call(ctx, r.remote, protocol.ReaderLocate, cut, oneEach[artifact.Origin](len(indexes)))
}

func (r *reader) Verify(ctx context.Context, partitions []executioncontext.Context) error {
	return tell(ctx, r.remote, protocol.ReaderVerify, partitions)
}

func (r *reader) Find(ctx context.Context, schema record.Schema, columns []int, keys record.Batch) (record.Batch, error) {
	search := protocol.Search{Schema: schema, Columns: columns, Keys: keys}
	found, err := call(ctx, r.remote, protocol.ReaderFind, search, func(found protocol.Records) error { return found.Batch.Fits(schema) })
	return shaped(found.Batch, schema), err
}

func (r *reader) PartitionBy(ctx context.Context, gridSize int, columns []string) ([]executioncontext.Context, error) {
	return call(ctx, r.remote, protocol.PartitionBy, protocol.Grouping{GridSize: gridSize, Columns: columns})
}

// partitioner has every optional interface, as reader does.
type partitioner struct{ instance }

func (p partitioner) Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error) {
	return call(ctx, p.remote, protocol.Partition, gridSize)
}

func (p partitioner) PartitionNames(ctx context.Context, partitions []executioncontext.Context) ([]string, error) {
	return call(ctx, p.remote, protocol.PartitionNames, partitions, oneEach[string](len(partitions)))
}

func (p partitioner) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	return call(ctx, p.remote, protocol.PartitionRelocate, plan, oneEach[executioncontext.Context](len(plan)))
}

func (p partitioner) Mapping(ctx context.Context) (artifact.Mapping, error) {
	return call(ctx, p.remote, protocol.PartitionMapping, none{}, checkMapping)
}
