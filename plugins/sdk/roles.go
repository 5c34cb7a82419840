package sdk

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/protocol"
	"github.com/millrace/millrace/plugins/property"
)

func (s *server) readerMethods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		ask(s, protocol.ReaderSchema, opening, artifact.Reader.Schema),
		tell(s, protocol.ReaderOpen, opening, artifact.Reader.Open),
		answer(s, protocol.ReaderNext, inTurn, func(r artifact.Reader, ctx context.Context, limit artifact.Limit) (protocol.Cut, error) {
			cut, err := r.Next(ctx, limit)
			return protocol.Cut(cut), err
		}),
		answer(s, protocol.ReaderDecode, concurrent, func(d artifact.Decoder, ctx context.Context, cut protocol.RawCut) (protocol.Decoded, error) {
			batch, failures, err := d.Decode(ctx, cut.Schema, cut.Format, cut.Raw)
			return protocol.Decoded{Batch: batch, Failures: failures}, err
		}),
		answer(s, protocol.ReaderLocate, concurrent, func(d artifact.Decoder, ctx context.Context, cut protocol.RawCut) ([]artifact.Origin, error) {
			return d.Locate(ctx, cut.Format, cut.Raw, cut.Indexes)
		}),
		tell(s, protocol.ReaderVerify, inTurn, artifact.Verifier.Verify),
		answer(s, protocol.ReaderFind, concurrent, func(f artifact.Finder, ctx context.Context, search protocol.Search) (protocol.Records, error) {
			found, err := f.Find(ctx, search.Schema, search.Columns, search.Keys)
			return protocol.Records{Batch: found}, err
		}),
	}
}

func (s *server) processorMethods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		answer(s, protocol.ProcessorBind, opening, artifact.Processor.Bind),
		answer(s, protocol.ProcessorProcess, concurrent, func(p artifact.Processor, ctx context.Context, in protocol.Records) (protocol.Output, error) {
			out, err := p.Process(ctx, in.Batch)
			return protocol.OutputOf(in.Batch, out), err
		}),
	}
}

func (s *server) writerMethods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		answer(s, protocol.WriterBind, opening, bindWriter),
		answer(s, protocol.FileEncode, concurrent, func(w artifact.FileWriter, ctx context.Context, in protocol.Records) (protocol.Encoded, error) {
			room := in.Batch.Size() + 2*len(in.Batch)*in.Batch.Len() // the values, and some punctuation
			encoded, err := w.Encode(ctx, make([]byte, 0, room), in.Batch)
			return protocol.Encoded{Bytes: encoded}, err
		}),

		tell(s, protocol.PlainOpen, opening, artifact.PlainWriter.Open),
		tell(s, protocol.PlainWrite, concurrent, func(w artifact.PlainWriter, ctx context.Context, in protocol.KeyedRecords) error {
			return w.Write(ctx, in.Batch, in.Keys)
		}),
		ask(s, protocol.PlainState, concurrent, artifact.PlainWriter.State),

		answer(s, protocol.StoreClaim, concurrent, artifact.TxWriter.Claim),
		tell(s, protocol.StoreEvict, concurrent, artifact.TxWriter.Evict),
		trigger(s, protocol.StorePublish, concurrent, artifact.TxWriter.Publish),
		trigger(s, protocol.StoreForget, concurrent, artifact.TxWriter.Forget),
		tell(s, protocol.TxWrite, inTurn, func(tx artifact.Tx, ctx context.Context, in protocol.Records) error {
			return tx.Write(ctx, in.Batch)
		}),
	}
}

// bindWriter refuses a spooled writer, whose spool would otherwise be published as its file.
func bindWriter(w artifact.Writer, ctx context.Context, setup artifact.Setup) (artifact.Traits, error) { //nolint:revive // the form of a method
	traits, err := w.Bind(ctx, setup)
	if err == nil && traits.Spooled {
		err = fault.Fatal.Wrap(property.At(errors.New("a plugin cannot run a writer that makes its files at the end, " +
			"as one with a trailer, a manifest or rolled files does; compile this writer into the binary")))
	}
	return traits, err
}

func (s *server) partitionerMethods() []grpc.MethodDesc {
	return []grpc.MethodDesc{
		answer(s, protocol.Partition, inTurn, artifact.Partitioner.Partition),
		answer(s, protocol.PartitionBy, inTurn, func(p artifact.GroupPartitioner, ctx context.Context, by protocol.Grouping) ([]executioncontext.Context, error) {
			return p.PartitionBy(ctx, by.GridSize, by.Columns)
		}),
		answer(s, protocol.PartitionNames, inTurn, artifact.PartitionNameProvider.PartitionNames),
		answer(s, protocol.PartitionRelocate, inTurn, artifact.Relocator.Relocate),
		ask(s, protocol.PartitionMapping, inTurn, artifact.Mapper.Mapping),
	}
}
