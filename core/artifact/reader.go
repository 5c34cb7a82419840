// Package artifact defines what the chunk engine asks of readers, processors,
// writers and partitioners. These interfaces take a whole chunk of records at
// a time; package item adapts typed Go code to them.
//
// An artifact is made for one lane (a plain step, or one partition) and is
// closed when that lane ends or starts over. Making one must not touch its
// file or database: it is also made to validate a job, and a reader is made on
// slaves only to decode. An artifact that holds resources implements
// [io.Closer].
//
// Errors say what they are through package fault. One that no record is to
// blame for must be of class fault.Fatal or fault.Interrupted, lest a wide
// skip list reject good records for it.
package artifact

import (
	"context"
	"time"

	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Reader cuts an input into chunks. One goroutine calls it.
type Reader interface {
	// Schema looks at the input and says what its records hold. It may be
	// called without Open. The step asks once and keeps the answer.
	Schema(ctx context.Context) (record.Schema, error)
	// Open prepares to read from start.Position. It refuses an input that has
	// changed before that position.
	Open(ctx context.Context, start Start) error
	// Next returns the records that follow, at least one, or io.EOF. With
	// io.EOF the Cut may still give Ignored and the final Position.
	Next(ctx context.Context, limit Limit) (Cut, error)
}

// Start is where a lane's reader begins.
type Start struct {
	// Schema is the step's schema, which every record must follow.
	Schema record.Schema `msgpack:"schema"`
	// Partition holds the partition's values, and is empty in a plain step.
	Partition executioncontext.Context `msgpack:"partition"`
	// Position is that of the last committed Cut, or empty at the beginning.
	Position executioncontext.Context `msgpack:"position"`
}

// Limit bounds one Cut. A reader may return less at the end of a file.
type Limit struct {
	Records int `msgpack:"records"`
	// Bytes is a goal: a Cut ends with the record that reaches it.
	Bytes int `msgpack:"bytes"`
	// Time, unless 0, asks a slow reader to end the Cut with the first record
	// that it reads after so long.
	Time time.Duration `msgpack:"time,omitempty"`
}

// Cut is consecutive records of the input, in one of two forms: raw, to be
// parsed on a worker by the reader's [Decoder], or already in a batch. The
// engine owns it, and the reader never changes its bytes again.
type Cut struct {
	// Count is the number of records, bad ones included.
	Count int `msgpack:"count"`

	// Format is set in the raw form. It tells the Decoder whatever it needs
	// beside Raw: the file's name, layout and first line.
	Format []byte `msgpack:"format,omitempty"`
	Raw    []byte `msgpack:"raw,omitempty"`

	// Batch holds the good records of the other form, and Bad the rest.
	Batch record.Batch `msgpack:"batch,omitempty"`
	Bad   []BadRecord  `msgpack:"bad,omitempty"`
	// Origins may say where each record of Batch came from. Without it, a
	// record is known by its number and its values.
	Origins []Origin `msgpack:"origins,omitempty"`

	// Ignored counts the lines passed over that are not records: empty rows
	// and titles, but not the header.
	Ignored int `msgpack:"ignored,omitempty"`
	// Position is where the input goes on after this Cut.
	Position executioncontext.Context `msgpack:"position"`
	// Progress is the part of this lane's input that has been cut so far, from
	// 0 to 1, or 0 if unknown.
	Progress float64 `msgpack:"progress,omitempty"`
	// Notes is the engine's: what the reader raised while it made this Cut.
	Notes []recap.Note `msgpack:"-"`
}

// BadRecord is a record that a reader could not put in its batch.
type BadRecord struct {
	Failure
	Origin Origin `msgpack:"origin"`
}

// Origin is where a record came from, and what it takes to run it again.
type Origin struct {
	// Place is for people: "in.csv:12".
	Place string `msgpack:"place,omitempty"`
	// Raw is the record as it stood in the input, less its line end.
	Raw []byte `msgpack:"raw,omitempty"`
	// Format, with Raw, makes a raw Cut of this one record. Without it, Raw is
	// read by record.ParseRowJSON.
	Format []byte `msgpack:"format,omitempty"`
}

// Decoder is the worker's half of a [Reader] that returns raw cuts. It is safe
// for concurrent use, needs no Open, and depends on nothing but its arguments,
// which may come from another process or an earlier run.
type Decoder interface {
	// Decode returns the good records, and a Failure for each other one.
	Decode(ctx context.Context, schema record.Schema, format, raw []byte) (record.Batch, []Failure, error)
	// Locate returns the Origin of the records at the given ascending indexes.
	Locate(ctx context.Context, format, raw []byte, indexes []int) ([]Origin, error)
}

// Verifier is a [Reader] that can check its whole input, as against a trailer's
// totals or a checksum. Each execution of the step asks it before any record is read.
type Verifier interface {
	// Verify checks the input of these partitions, which are those that are not
	// done. A plain step has one, of no values. It needs no Open.
	Verify(ctx context.Context, partitions []executioncontext.Context) error
}

// Finder is a [Reader] that can fetch records by key, so that a look-up need not
// hold all of them. It is safe for concurrent use, and needs no Open.
type Finder interface {
	// Find returns, in any order, the records of schema whose values in columns
	// are those of a record of keys. Keys are distinct, and have no NULL.
	Find(ctx context.Context, schema record.Schema, columns []int, keys record.Batch) (record.Batch, error)
}
