// Package chunk is the one engine behind every scaling mode.
//
// A [Lane] is one reader's run of chunks: a plain step, or one partition.
//
//	provide (in order) -> decode, process, stage (in parallel) -> commit (in order)
//
// A [Provider] cuts the input. An [Executor] has each chunk prepared by a
// [Processor], inline, on a goroutine or on a slave. The lane commits chunks in
// input order, so what is committed is always a prefix of the input and one
// [Checkpoint] describes it. Whenever something is in doubt, the lane raises
// its epoch, which fences all earlier work, and goes on from that checkpoint.
package chunk

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Step is what all lanes of a step execution share. It travels to slaves with
// the work, and does not change once a lane has started.
type Step struct {
	// Title is "job/step", for people.
	Title string `msgpack:"title"`
	// Key is random, and names the step's checkpoints and work files.
	Key string `msgpack:"key"`
	// Schema is that of the reader's records.
	Schema record.Schema `msgpack:"schema"`
	// Size is the records in a chunk. With 0, chunks are sized by bytes and time.
	Size  int         `msgpack:"size"`
	Skip  fault.Skip  `msgpack:"skip"`
	Retry fault.Retry `msgpack:"retry"`
	// Park sets aside, for a rerun, the records that would fail the step.
	Park bool `msgpack:"park"`
	// MaxRuns bounds how many slaves may die holding one chunk or slice.
	MaxRuns int `msgpack:"maxRuns"`
	// Independent is the job's word that the writer may run ahead of turn.
	Independent bool `msgpack:"independent"`
	// WriterPerLane is set when the writer's properties use partition values.
	WriterPerLane bool `msgpack:"writerPerLane"`
	// Round numbers a rerun from 1. Each writes a file of its own.
	Round int `msgpack:"round"`
	// Late is artifact.Setup.Late.
	Late bool `msgpack:"late"`
	// TimeLimit, unless 0, is the time that a chunk should take at most, and
	// Timeout the time after which the work on one fails the step.
	TimeLimit time.Duration `msgpack:"timeLimit"`
	Timeout   time.Duration `msgpack:"timeout"`
	// Batchlet means that each lane runs a batchlet, and has no chunks.
	Batchlet bool `msgpack:"batchlet"`
	// Undivided means that the step's one slice is no partition, but the step itself.
	Undivided bool `msgpack:"undivided"`

	// JobState and State are the job's and the step's contexts as the lanes began.
	JobState artifact.State `msgpack:"jobState"`
	State    artifact.State `msgpack:"state"`
	// Hooks, unless nil, serves the step's only lane in place of its own.
	Hooks *artifact.Hooks `msgpack:"-"`

	// Definition is what a slave's [Factory] makes Artifacts from.
	Definition []byte    `msgpack:"definition"`
	Artifacts  Artifacts `msgpack:"-"`

	sizer sizer
}

// NewKey returns a random [Step.Key].
func NewKey() string { return strings.ToLower(rand.Text()[:26]) }

// IsKey reports whether key has the form of a [Step.Key].
func IsKey(key string) bool {
	return len(key) == 26 && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Artifacts makes a step's artifacts, with a partition's values bound into
// their properties. It is safe for concurrent use.
type Artifacts interface {
	Reader(ctx context.Context, partition executioncontext.Context) (artifact.Reader, error)
	// Processor returns nil if the step has none.
	Processor(ctx context.Context, partition executioncontext.Context) (artifact.Processor, error)
	Writer(ctx context.Context, partition executioncontext.Context) (artifact.Writer, error)
	// Hooks returns a lane's: its batchlet, listeners, checkpoint algorithm and collector.
	Hooks(ctx context.Context, partition executioncontext.Context) (artifact.Hooks, error)
}

// Factory is how a slave, which has no job file, builds a step.
type Factory interface {
	Artifacts(ctx context.Context, definition []byte) (Artifacts, error)
}

// Partition identifies a lane within its step. A plain step has the zero one.
type Partition struct {
	Index  int                      `msgpack:"index"`
	Name   string                   `msgpack:"name,omitempty"`
	Values executioncontext.Context `msgpack:"values"`
}

// ReadSchema asks a partition's reader for its schema.
func (s *Step) ReadSchema(ctx context.Context, partition executioncontext.Context) (schema record.Schema, err error) {
	defer fault.Recover(&err)
	reader, err := s.Artifacts.Reader(ctx, partition)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, reader)
	return reader.Schema(ctx)
}

// Verify has the first partition's reader check the input of them all. It returns
// [errors.ErrUnsupported] if that is no artifact.Verifier.
func (s *Step) Verify(ctx context.Context, partitions []executioncontext.Context) (err error) {
	defer fault.Recover(&err)
	reader, err := s.Artifacts.Reader(ctx, partitions[0])
	if err != nil {
		return errors.ErrUnsupported // the lane will meet the error
	}
	defer closeInto(&err, reader)
	if verifier, ok := reader.(artifact.Verifier); ok {
		return verifier.Verify(ctx, partitions)
	}
	return errors.ErrUnsupported
}

// Guarantee returns that of a partition's writer, or "" if it cannot be made.
func (s *Step) Guarantee(ctx context.Context, partition executioncontext.Context) (guarantee Guarantee) {
	_ = guard(func() error { // whoever needs the writer will meet the error
		writer, err := s.Artifacts.Writer(ctx, partition)
		if err != nil {
			return err
		}
		guarantee = GuaranteeOf(writer)
		return artifact.Close(writer)
	})
	return guarantee
}

// writerKey is the artifact.Setup.Step of a lane. Lanes that may write to
// different targets must not share what a writer keeps under that key.
func (s *Step) writerKey(lane int) string {
	if !s.WriterPerLane {
		return s.Key
	}
	sum := sha256.Sum256(fmt.Append(nil, s.Key, lane))
	return hex.EncodeToString(sum[:13])
}

// outputPath turns out.csv.gz into out.rerun1.csv.gz in a rerun.
func (s *Step) outputPath(path string) string {
	if s.Round == 0 {
		return path
	}
	dir, name := filepath.Split(path)
	at := len(name)
	for range 2 {
		if extension := filepath.Ext(name[:at]); len(extension) <= len(".jsonl") && strings.Trim(extension, ".0123456789") != "" {
			at -= len(extension)
		}
	}
	return fmt.Sprintf("%s%s.rerun%d%s", dir, name[:at], s.Round, name[at:])
}

// closeInto closes an artifact, and puts a failure into err if that is nil.
func closeInto(err *error, a any) {
	closeErr := guard(func() error { return artifact.Close(a) })
	if *err == nil && closeErr != nil {
		*err = fmt.Errorf("close: %w", closeErr)
	}
}

// guard calls into an artifact, whose panic becomes an error.
func guard(call func() error) (err error) {
	defer fault.Recover(&err)
	return call()
}
