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
	Name          string `prop:"job,required" doc:"The job's name. With its identifying parameters, it makes an instance."`
	Description   string
	Parameters    property.Map[Parameter] `doc:"Left out, the job has those that it uses."`
	Rules         string                  `enum:"millrace,jsr352,spring" doc:"A standard whose transition rules the job follows."`
	Restartable   *bool                   `doc:"Whether an instance may have a second execution. Left out, it may."`
	Timeout       time.Duration           `doc:"Fails an execution that has run so long."`
	MaxConcurrent int                     `doc:"How many executions of the job may run at once, on all hosts."`
	Properties    property.Map[string]
	Listeners     []plugins.Ref
	Steps         Items `prop:"steps,required" doc:"Steps, flows, splits and decisions: in order, unless transitions say otherwise."`
}

// Definition returns the job as [Load] would read it from a file.
func (j Job) Definition() (*Definition, error) { return define("", property.Encode(j)) }

// Parameter declares a job parameter.
type Parameter struct {
	Description string
	Required    bool
	Default     string
	Identifying *bool `doc:"Whether another value means another instance. Left out, it does."`
	Secret      bool  `doc:"Keeps the value out of the repository and of the instance's identity."`
}

// Step reads, processes and writes in chunks, or runs a batchlet.
type Step struct {
	Name        string `prop:"step,required"`
	Description string

	Reader    plugins.Ref
	Processor plugins.Ref `doc:"One processor, or a list of them (in Go, plugins.List)."`
	Writer    plugins.Ref
	Batchlet  plugins.Ref `doc:"Stands in place of a reader, a processor and a writer."`

	Chunk               int           `doc:"The records in a commit. Left out, chunks are sized by bytes and time."`
	TimeLimit           time.Duration `doc:"The time that a chunk should take at most."`
	CheckpointAlgorithm plugins.Ref
	ChunkTimeout        time.Duration `doc:"Fails the step if the work on one chunk takes so long."`
	Skip                *Skip         `doc:"Which bad records are set aside. Left out, none."`
	Retry               *Retry        `doc:"Which failed calls are repeated. Left out, none."`
	// RejectFile is where the completed step lists the records that it has set aside.
	RejectFile string
	OnFailure  string `enum:"fail,park,continue" doc:"park sets failed work aside for a rerun, and continue runs all partitions before a failed one fails the step."`
	MaxRuns    int    `default:"3" doc:"How many slaves may die holding one chunk or partition."`

	ThrottleLimit int        `doc:"Bounds threads, chunks in flight or partitions at once."`
	Remote        bool       `doc:"Sends chunks, or partitions if there are any, to slaves."`
	Partition     *Partition `doc:"Divides the input. With ref: auto, the reader splits itself."`
	Independent   bool       `doc:"Vouches that no chunk's write depends on an earlier one's."`

	Timeout              time.Duration `doc:"Fails the step once it has run so long."`
	StartLimit           int           `doc:"How often an instance may start the step."`
	AllowStartIfComplete bool          `doc:"Has a restart run the step afresh, although it has completed."`
	Properties           property.Map[string]
	Listeners            []plugins.Ref
	Next                 string
	Transitions          []Transition
}

// Partition divides a step into lanes.
type Partition struct {
	// Partitioner, left out, is auto: the reader splits itself.
	Partitioner plugins.Ref `prop:"-"`
	GridSize    int         `default:"8" doc:"How many partitions to ask for."`
	LotSize     int         `doc:"How many partitions are dispatched together."`
	Replan      bool        `doc:"Has a restart ask the partitioner again."`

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
	Limit      Limit    `default:"3"`
	Attempts   int      `doc:"May stand for limit, and counts the first call too."`
	Include    []string `default:"transient"`
	Exclude    []string
	Backoff    time.Duration
	MaxBackoff time.Duration
	NoRollback []string
	Total      bool `doc:"Makes the limit count all the retries of a step, or partition, together."`
	ThenSkip   bool `doc:"Skips an error that can be skipped, once it has been retried."`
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
