// Package jobspec turns a job file, or a [Job] written in Go, into a
// [Definition], and a definition into a job that can run.
package jobspec

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Job is a job file as Go values; docs/jobs.md and docs/flows.md describe each
// key. Text may hold ${variables}.
type Job struct {
	Name        string `prop:"job,required"`
	Description string
	// Parameters may be left out: the job then has those that it uses.
	Parameters property.Map[Parameter]
	// Rules may name a standard whose transition rules the job follows.
	Rules string `enum:"millrace,jsr352,spring"`
	// Restartable is true if nil.
	Restartable *bool
	// Timeout, unless 0, fails an execution that has run so long.
	Timeout time.Duration
	// MaxConcurrent, unless 0, is how many executions of the job may run at once.
	MaxConcurrent int
	Properties    property.Map[string]
	Listeners     []plugins.Ref
	Steps         Items `prop:"steps,required"`
}

// Definition returns the job as [Load] would read it from a file.
func (j Job) Definition() (*Definition, error) { return define("", property.Encode(j)) }

// Parameter declares a job parameter.
type Parameter struct {
	Description string
	Required    bool
	Default     string
	// Identifying is true if nil: another value means another instance.
	Identifying *bool
	// Secret keeps the value out of the repository and of the instance's identity.
	Secret bool
}

// Step reads, processes and writes in chunks, or runs a batchlet.
type Step struct {
	Name        string `prop:"step,required"`
	Description string

	Reader plugins.Ref
	// Processor may be left out, or be a plugins.List.
	Processor plugins.Ref
	Writer    plugins.Ref
	// Batchlet stands in place of those three.
	Batchlet plugins.Ref

	// Chunk is the records in a commit. With 0, chunks are sized by bytes and time.
	Chunk               int
	TimeLimit           time.Duration
	CheckpointAlgorithm plugins.Ref
	ChunkTimeout        time.Duration
	Skip                *Skip
	Retry               *Retry
	// RejectFile is where the completed step lists the records that it has set aside.
	RejectFile string
	// OnFailure is "park" to set failed work aside for a rerun, or "continue" to
	// run all partitions before a failed one fails the step.
	OnFailure string `enum:"fail,park,continue"`
	// MaxRuns is how many slaves may die holding one chunk or partition.
	MaxRuns int `default:"3"`

	// ThrottleLimit bounds threads, chunks in flight or partitions at once.
	ThrottleLimit int
	// Remote sends chunks, or partitions if there are any, to slaves.
	Remote    bool
	Partition *Partition
	// Independent vouches that no chunk's write depends on an earlier one's.
	Independent bool

	// Timeout, unless 0, fails the step once it has run so long.
	Timeout              time.Duration
	StartLimit           int
	AllowStartIfComplete bool
	Properties           property.Map[string]
	Listeners            []plugins.Ref
	Next                 string
	Transitions          []Transition
}

// Partition divides a step into lanes.
type Partition struct {
	// Partitioner, left out, is auto: the reader splits itself.
	Partitioner plugins.Ref `prop:"-"`
	GridSize    int         `default:"8"`
	// LotSize is how many partitions are dispatched together.
	LotSize int
	// Replan has a restart ask the partitioner again.
	Replan bool

	Collector, Analyzer, Reducer plugins.Ref
}

// partitionSettings is a Partition whose keys are its fields.
type partitionSettings Partition

// partitionKeys are those of `partition` that are not the partitioner's properties.
var partitionKeys = []string{"grid-size", "lot-size", "replan", "collector", "analyzer", "reducer"}

const autoPartitioner = "auto"

// MarshalProperty implements [property.Marshaler].
func (p Partition) MarshalProperty() property.Value {
	p.Partitioner.Name = cmp.Or(p.Partitioner.Name, autoPartitioner)
	v := p.Partitioner.MarshalProperty()
	v.Entries = append(v.Entries, property.Encode(partitionSettings(p)).Entries...)
	return v
}

// UnmarshalProperty implements [property.Unmarshaler].
func (p *Partition) UnmarshalProperty(v property.Value) error {
	settings, rest := v.Divide(partitionKeys...)
	var partitioner plugins.Ref
	if err := partitioner.UnmarshalProperty(rest); err != nil {
		return err
	}
	if partitioner.Name == autoPartitioner { // it has no properties, so any other key is misspelt
		_, settings = v.Divide(plugins.RefKey)
	}
	decoded, err := property.Decode[partitionSettings](settings, "")
	*p = Partition(decoded)
	p.Partitioner = partitioner
	return err
}

// Skip says which bad records are set aside.
type Skip struct {
	Limit   Limit    `prop:"limit,required"`
	Include []string `prop:"include,required"`
	Exclude []string
}

// Retry says which failed calls are repeated.
type Retry struct {
	Limit Limit `default:"3"`
	// Attempts may stand for Limit, and counts the first call too.
	Attempts   int
	Include    []string `default:"transient"`
	Exclude    []string
	Backoff    time.Duration
	MaxBackoff time.Duration
	NoRollback []string
	// Total makes the limit count all the retries of a step, or partition, together.
	Total bool
	// ThenSkip skips an error that can be skipped, once it has been retried.
	ThenSkip bool
}

// Limit is a count, or [Unlimited].
type Limit int64

// Unlimited is a limit that is never reached.
const Unlimited Limit = fault.Unlimited

// MarshalText implements encoding.TextMarshaler.
func (l Limit) MarshalText() ([]byte, error) {
	if l == Unlimited {
		return []byte("unlimited"), nil
	}
	return strconv.AppendInt(nil, int64(l), 10), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Limit) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case string(text) == "unlimited":
		*l = Unlimited
	case err != nil || n < 0:
		return errors.New("expected a whole number of 0 or more, or unlimited")
	default:
		*l = Limit(n)
	}
	return nil
}
