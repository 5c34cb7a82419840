package artifact

import (
	"context"
	"io"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Writer is one of [FileWriter], [TxWriter] and [PlainWriter]. They differ in
// where the checkpoint lives, and so in what they promise after a crash.
//
// A [Finisher] may be a TxWriter too. Its spool is then synced before each
// commit, which keeps both exactly once.
type Writer interface {
	// Bind is called once, first. It checks the records' schema against the
	// target, which it may look at but not change.
	Bind(ctx context.Context, setup Setup) (Traits, error)
}

// Setup is what a writer is bound to.
type Setup struct {
	Schema record.Schema `msgpack:"schema"`
	// Step is the random key of this step of this job instance: 26 lower-case
	// letters and digits. It names whatever the writer keeps for the step.
	Step string `msgpack:"step"`
	// Late is set when the records come after their turn, in a rerun. They
	// must then not replace what the target holds, which may be newer.
	Late bool `msgpack:"late,omitempty"`
}

// Traits is what the engine needs to know of a bound writer.
type Traits struct {
	// Independent means that writing a chunk does not depend on the earlier
	// ones having been committed, so chunks may be staged ahead of their turn.
	Independent bool `msgpack:"independent,omitempty"`
	// Replaces means that a later record replaces an earlier one of its key.
	Replaces bool `msgpack:"replaces,omitempty"`
	// Stateful means that a PlainWriter keeps state between chunks, so its
	// chunks cannot be spread over slaves.
	Stateful bool `msgpack:"stateful,omitempty"`

	// Path is the absolute name of a FileWriter's file, and Header what that
	// file starts with.
	Path   string `msgpack:"path,omitempty"`
	Header []byte `msgpack:"header,omitempty"`
	// Spooled means that the writer is a [Finisher], and that Path only says where
	// its spool is kept. Header then stands for the spool's format.
	Spooled bool `msgpack:"-"`
}

// FileWriter turns records into bytes. The engine appends them in order, keeps
// the checkpoint and gives the file its name once it is whole: exactly once.
type FileWriter interface {
	Writer
	// Encode appends the batch to dst. It is called concurrently.
	Encode(ctx context.Context, dst []byte, batch record.Batch) ([]byte, error)
}

// Finisher is a [FileWriter] whose files can be made only once all records are
// known: they are several, or hold totals. What it encodes goes to a spool.
type Finisher interface {
	// Finish makes the files, which get their names if it returns nil. It is called
	// after Bind, in the master, and again if that dies before recording it.
	Finish(ctx context.Context, spool Spool, out Outbox) error
}

// Spool opens all that Encode has appended, in order, without Traits.Header.
type Spool func() io.ReadCloser

// Outbox takes a [Finisher]'s files. Paths are absolute.
type Outbox interface {
	// Name returns the name that a file will have: another in a rerun.
	Name(path string) string
	// Create has write fill a file. Files appear in the order of these calls.
	Create(path string, write func(io.Writer) error) error
	// Remove deletes, at its place in that order, what an earlier run has left.
	// It reports whether there is such a file.
	Remove(path string) bool
}

// PlainWriter writes to a target that has no transactions: at least once.
type PlainWriter interface {
	Writer
	// Open gives the writer the state that State returned after the last
	// checkpointed chunk, which is empty at first.
	Open(ctx context.Context, state executioncontext.Context) error
	// Write makes the records durable. keys holds, for each, a text that is the
	// same whenever that record is written again. Write either writes nothing
	// when it fails, or returns a fault.AtItem error having written exactly
	// the records before that one. Calls overlap only if Independent.
	Write(ctx context.Context, batch record.Batch, keys []string) error
	// State is called after each chunk if the writer is Stateful.
	State(ctx context.Context) (executioncontext.Context, error)
}

// TxWriter stores each lane's checkpoint in the target, in the transaction
// that holds the data: exactly once. It is safe for concurrent use.
type TxWriter interface {
	Writer
	// Claim makes owner the only one who can commit on its lane. It ends the
	// sessions of lower epochs, durably records owner.Epoch, and returns what
	// was last committed. If the lane is in the hands of a higher epoch, it
	// changes nothing and returns an error of class fault.Interrupted.
	Claim(ctx context.Context, owner Owner) (Claim, error)
	// Begin starts a chunk's transaction. It may be called in a process that
	// never called Claim.
	Begin(ctx context.Context, options TxOptions) (Tx, error)
	// Evict ends the sessions begun with exactly this owner, in any process,
	// so that the locks of a frozen slave block nobody.
	Evict(ctx context.Context, owner Owner) error
	// Publish is called once all lanes are done, and again if the master dies
	// before it has recorded that. An all-or-nothing writer shows its data here.
	Publish(ctx context.Context) error
	// Forget deletes what the writer keeps for the step, once the step is
	// recorded as complete or abandoned.
	Forget(ctx context.Context) error
}

// Joiner is a [TxWriter] whose transactions can take other writers' records too.
// Its Claim, Evict and Begin then serve them all.
type Joiner interface {
	// Join returns an error that says why, unless other can write in this writer's
	// transactions. Neither need be bound.
	Join(other TxWriter) error
	// WriteAll is [Tx.Write] for bound writers that it has joined, or itself, in a
	// transaction that it began: all the shares, in order, or none. It returns the
	// index of the share that an error is about.
	WriteAll(ctx context.Context, tx Tx, shares []Share) (failed int, err error)
}

// Share is one writer's records in a [Joiner]'s transaction.
type Share struct {
	Writer TxWriter
	Batch  record.Batch
}

// Owner says who is writing.
type Owner struct {
	// Lane numbers the step's lanes from 0.
	Lane int `msgpack:"lane"`
	// Epoch rises with each start or takeover of the lane.
	Epoch int64 `msgpack:"epoch"`
	// Ticket tells apart the times that the epoch has handed a chunk to a worker.
	Ticket int64 `msgpack:"ticket"`
}

// Claim is a lane's row in the target.
type Claim struct {
	// New means that the target had never heard of the lane.
	New bool `msgpack:"new,omitempty"`
	// Checkpoint is that of the last Commit, or empty if there was none.
	Checkpoint []byte `msgpack:"checkpoint,omitempty"`
}

// TxOptions describes a chunk's transaction.
type TxOptions struct {
	Owner Owner `msgpack:"owner"`
	// Impatient is set while later chunks of the lane may be staged. A lock or
	// connection that cannot be had within about a second must then fail the
	// call with class fault.Contention: the holder may be waiting for this
	// very chunk, which is a deadlock that no database can see.
	Impatient bool `msgpack:"impatient,omitempty"`
}

// Tx is one chunk's transaction, used by one goroutine at a time. It outlives
// the context given to Begin, and ends with one call of Commit or Rollback.
type Tx interface {
	// Write adds records. A Write that fails leaves the transaction as it was
	// before the call, and usable unless the error is fault.Interrupted.
	Write(ctx context.Context, batch record.Batch) error
	// Commit stores the checkpoint with the data, provided that the lane still
	// has the owner's epoch and stands at commit.From, where a new lane stands
	// at 0. If not, or if the outcome is unknown, the error is of class
	// fault.Interrupted. After any other error nothing was committed.
	Commit(ctx context.Context, commit Commit) error
	Rollback(ctx context.Context) error
}

// Commit moves a lane's checkpoint.
type Commit struct {
	// From and To count the records that the lane has read before and after.
	From int64 `msgpack:"from"`
	To   int64 `msgpack:"to"`
	// Checkpoint is opaque to the writer.
	Checkpoint []byte `msgpack:"checkpoint"`
	// Durable asks to wait for the disk. Other commits need not, because their
	// data and checkpoint are lost or kept together.
	Durable bool `msgpack:"durable,omitempty"`
}
