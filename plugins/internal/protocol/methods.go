package protocol

import (
	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Method names a call, and ties its arguments and result to one type each at
// both ends.
type Method[Args, Result any] string

// The methods. But for the first three, each stands for the one in package
// artifact that its name suggests.
const (
	Describe Method[None, []plugins.Info] = "Describe"
	// New makes an instance, whose ID is the request's target.
	New Method[Order, Made] = "New"
	// Close waits for the target's calls, then ends it. It succeeds if there is
	// no such target.
	Close Method[None, None] = "Close"

	ReaderSchema Method[None, record.Schema]              = "ReaderSchema"
	ReaderOpen   Method[artifact.Start, None]             = "ReaderOpen"
	ReaderNext   Method[artifact.Limit, Cut]              = "ReaderNext"
	ReaderDecode Method[RawCut, Decoded]                  = "ReaderDecode"
	ReaderLocate Method[RawCut, []artifact.Origin]        = "ReaderLocate"
	ReaderVerify Method[[]executioncontext.Context, None] = "ReaderVerify"
	ReaderFind   Method[Search, Records]                  = "ReaderFind"

	ProcessorBind    Method[record.Schema, record.Schema] = "ProcessorBind"
	ProcessorProcess Method[Records, Output]              = "ProcessorProcess"

	WriterBind Method[artifact.Setup, artifact.Traits] = "WriterBind"
	FileEncode Method[Records, Encoded]                = "FileEncode"

	PlainOpen  Method[executioncontext.Context, None] = "PlainOpen"
	PlainWrite Method[KeyedRecords, None]             = "PlainWrite"
	PlainState Method[None, executioncontext.Context] = "PlainState"

	StoreClaim   Method[artifact.Owner, artifact.Claim] = "StoreClaim"
	StoreBegin   Method[Begin, None]                    = "StoreBegin"
	StoreEvict   Method[artifact.Owner, None]           = "StoreEvict"
	StorePublish Method[None, None]                     = "StorePublish"
	StoreForget  Method[None, None]                     = "StoreForget"

	TxWrite  Method[Records, None]         = "TxWrite"
	TxCommit Method[artifact.Commit, None] = "TxCommit"
	// TxRollback succeeds if there is no such transaction.
	TxRollback Method[None, None] = "TxRollback"

	Partition         Method[int, []executioncontext.Context]                = "Partition"
	PartitionBy       Method[Grouping, []executioncontext.Context]           = "PartitionBy"
	PartitionNames    Method[[]executioncontext.Context, []string]           = "PartitionNames"
	PartitionRelocate Method[[]artifact.Planned, []executioncontext.Context] = "PartitionRelocate"
	PartitionMapping  Method[None, artifact.Mapping]                         = "PartitionMapping"

	HookHandle Method[HookCall, HookResult] = "HookHandle"
)

// ID names an instance or a transaction within one plugin process. The host
// chooses it, so that it can end what a cancelled call may have made.
type ID uint64

// None stands for no arguments or no result.
type None struct{}

// Order asks for an instance.
type Order struct {
	Role       plugins.Role   `msgpack:"role"`
	Name       string         `msgpack:"name"`
	Properties property.Value `msgpack:"properties"`
	Scope      artifact.Scope `msgpack:"scope"`
	States     `msgpack:",inline"`
}

// Made describes a new instance.
type Made struct {
	Writer WriterKind `msgpack:"writer,omitempty"`
	// Takes is that of an item.Taker.
	Takes record.Schema `msgpack:"takes,omitempty"`
	// Moments is those of a hook.
	Moments []artifact.Moment `msgpack:"moments,omitempty"`
}

// WriterKind says which of the three interfaces a writer has.
type WriterKind string

// The kinds of writer.
const (
	FileWriter  WriterKind = "file"
	PlainWriter WriterKind = "plain"
	TxWriter    WriterKind = "store"
)

// Begin starts the transaction that later calls know as Tx.
type Begin struct {
	Tx ID `msgpack:"tx"`
	artifact.TxOptions
}

// Cut is artifact.Cut in a message.
type Cut artifact.Cut

func (c *Cut) parts() []any { return []any{&c.Raw, &c.Batch} }

// RawCut is a cut to decode by Schema, or to locate Indexes in.
type RawCut struct {
	Schema  record.Schema `msgpack:"schema,omitempty"`
	Indexes []int         `msgpack:"indexes,omitempty"`
	Format  []byte        `msgpack:"format"`
	Raw     []byte        `msgpack:"-"`
}

func (c *RawCut) parts() []any { return []any{&c.Raw} }

// Decoded is what a raw cut holds.
type Decoded struct {
	Failures []artifact.Failure `msgpack:"failures,omitempty"`
	Batch    record.Batch       `msgpack:"-"`
}

func (d *Decoded) parts() []any { return []any{&d.Batch} }

// Search asks for the records of Schema that have one of Keys in Columns.
type Search struct {
	Schema  record.Schema `msgpack:"schema"`
	Columns []int         `msgpack:"columns"`
	Keys    record.Batch  `msgpack:"-"`
}

func (s *Search) parts() []any { return []any{&s.Keys} }

// Grouping asks for partitions that divide no run of equal values in Columns.
type Grouping struct {
	GridSize int      `msgpack:"gridSize"`
	Columns  []string `msgpack:"columns"`
}

// Records is a batch in a message.
type Records struct {
	Batch record.Batch `msgpack:"-"`
}

func (r *Records) parts() []any { return []any{&r.Batch} }

// KeyedRecords is a batch with an idempotency key for each record.
type KeyedRecords struct {
	Keys  []string     `msgpack:"-"`
	Batch record.Batch `msgpack:"-"`
}

func (r *KeyedRecords) parts() []any { return []any{&r.Keys, &r.Batch} }

// Encoded is a piece of a file.
type Encoded struct {
	Bytes []byte `msgpack:"-"`
}

func (e *Encoded) parts() []any { return []any{&e.Bytes} }
