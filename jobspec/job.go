// Package jobspec turns a job file, or a [Job] written in Go, into a
// [Definition], and a definition into a job that can run.
package jobspec

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Job is a job file as Go values; docs/jobs.md describes each key. Text in an
// artifact's properties may hold ${variables}.
type Job struct {
	Name        string `prop:"job,required"`
	Description string
	// Parameters may be left out: each that the steps use is then required.
	Parameters property.Map[Parameter]
	Steps      []Step `prop:"-"`
}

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

// Step reads, processes and writes in chunks.
type Step struct {
	Name        string `prop:"step,required"`
	Description string

	Reader plugins.Ref `prop:"-"`
	// Processor may be left out.
	Processor plugins.Ref `prop:"-"`
	Writer    plugins.Ref `prop:"-"`

	// Chunk is the records in a commit. With 0, chunks are sized by bytes and time.
	Chunk int
	Skip  *Skip
	Retry *Retry
	// OnFailure is "park" to set failed work aside for a rerun.
	OnFailure string `enum:"fail,park"`
	// MaxRuns is how many slaves may die holding one chunk or partition.
	MaxRuns int `default:"3"`

	// ThrottleLimit bounds threads, chunks in flight or partitions at once.
	ThrottleLimit int
	// Remote sends chunks, or partitions if there are any, to slaves.
	Remote    bool
	Partition *Partition `prop:"-"`
	// Independent vouches that no chunk's write depends on an earlier one's.
	Independent bool
}

// Partition divides a step into lanes.
type Partition struct {
	// Partitioner, left out, is auto: the reader splits itself.
	Partitioner plugins.Ref `prop:"-"`
	GridSize    int         `default:"8"`
	// LotSize is how many partitions are dispatched together.
	LotSize int
}

// Skip says which bad records are set aside.
type Skip struct {
	Limit   Limit    `prop:"limit,required"`
	Include []string `prop:"include,required"`
	Exclude []string
}

// Retry says which failed calls are repeated.
type Retry struct {
	Limit      Limit    `default:"3"`
	Include    []string `default:"transient"`
	Exclude    []string
	Backoff    time.Duration
	MaxBackoff time.Duration
	NoRollback []string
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

// refKey names the artifact among its properties.
const refKey = "ref"

// Definition returns the job as [Load] would read it from a file.
func (j Job) Definition() (*Definition, error) {
	steps := property.Value{Shape: property.List}
	for _, step := range j.Steps {
		value := property.Encode(step)
		add := func(key string, ref plugins.Ref, more ...property.Entry) {
			if ref.Name != "" {
				entries := slices.Concat([]property.Entry{{Key: refKey, Value: property.Text(ref.Name)}}, ref.Properties.Entries, more)
				value.Entries = append(value.Entries, property.Entry{Key: key, Value: property.Value{Shape: property.Mapping, Entries: entries}})
			}
		}
		add("reader", step.Reader)
		add("processor", step.Processor)
		add("writer", step.Writer)
		if p := step.Partition; p != nil {
			add("partition", plugins.Ref{Name: cmp.Or(p.Partitioner.Name, autoPartitioner), Properties: p.Partitioner.Properties}, property.Encode(*p).Entries...)
		}
		steps.Items = append(steps.Items, value)
	}
	root := property.Encode(j)
	root.Entries = append(root.Entries, property.Entry{Key: "steps", Value: steps})
	return define("", root)
}
