package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/jobspec/internal/xmljob"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// A setting is a value that the runtime itself reads, and gets its parameters
// when the job is built. An artifact's properties get theirs where it is made.

// settle does something about the variables of a setting. isText means that the
// setting is sound with them left in.
type settle func(v property.Value, isText bool) (property.Value, error)

// withoutVariables leaves out the settings that cannot be read without parameters.
func withoutVariables(v property.Value, isText bool) (property.Value, error) {
	names, err := variablesOf(v)
	if len(names) > 0 && !isText {
		v = property.Value{}
	}
	return v, err
}

var (
	// artifactKeys hold one artifact each.
	artifactKeys = []string{"reader", "processor", "writer", "batchlet", "checkpoint-algorithm", "decider", "collector", "analyzer", "reducer"}
	// literalKeys hold no settings.
	literalKeys = []string{"job", kindStep, kindFlow, kindSplit, kindDecision, "description", "parameters", "rules", "properties", "steps", "flows"}
)

// decode reads the job, or one item without the items in it.
func decode[T any](d *Definition, v property.Value, settle settle) (T, error) {
	settled, err := settleKeys(v, settle)
	if err != nil {
		return *new(T), err
	}
	if d.rules() != job.Millrace {
		literal, rest := settled.Divide(literalKeys...)
		settled = xmljob.Settle(rest, property.Describe[T]())
		settled.Entries = append(settled.Entries, literal.Entries...)
	}
	return property.Decode[T](settled, "")
}

func settleKeys(v property.Value, settle settle) (property.Value, error) {
	v.Entries = slices.Clone(v.Entries)
	for i := range v.Entries {
		key, value := v.Entries[i].Key, &v.Entries[i].Value
		var err error
		switch {
		case slices.Contains(literalKeys, key):
		case slices.Contains(artifactKeys, key) || key == "listeners":
			*value, err = settleRefs(*value, settle)
		case key == "partition":
			own, rest := value.Divide(partitionKeys...)
			if own, err = settleKeys(own, settle); err == nil {
				*value, err = settleRefs(rest, settle)
				value.Entries = append(value.Entries, own.Entries...)
			}
		default:
			*value, err = settle(*value, key == "next" || key == "transitions")
		}
		if err != nil {
			return v, property.At(err, key)
		}
	}
	return v, nil
}

// settleRefs settles the name of an artifact, or of each in a list.
func settleRefs(v property.Value, settle settle) (_ property.Value, err error) {
	v.Items = slices.Clone(v.Items)
	for i := range v.Items {
		if v.Items[i], err = settleRefs(v.Items[i], settle); err != nil {
			return v, property.At(err, strconv.Itoa(i))
		}
	}
	name, properties := v.Divide(plugins.RefKey)
	if name, err = settle(name, true); err != nil {
		return v, err
	}
	v.Entries = slices.Concat(name.Entries, properties.Entries)
	return v, nil
}

const (
	maxChunk      = 100_000_000
	maxRuns       = 1000
	maxLot        = 10_000
	maxConcurrent = 10_000
)

// chunkKeys mean nothing to a batchlet.
var chunkKeys = []string{"reader", "processor", "writer", "chunk", "time-limit", "checkpoint-algorithm", "chunk-timeout", "skip", "retry", "reject-file", "independent"}

// checkJob finds the job's own settings that are out of range.
func checkJob(j Job, written property.Value) error {
	if j.Timeout < 0 {
		return property.Errorf("timeout", "expected 0 or more")
	}
	return within(written, j.MaxConcurrent, maxConcurrent, "max-concurrent")
}

// within checks a number that is 0 only if it is left out, or not yet known.
func within(written property.Value, value, most int, path ...string) error {
	for _, key := range path {
		written = written.Get(key)
	}
	if value == 0 && written.Text != "" && !hasVariable(written.Text) || value < 0 || value > most {
		return property.At(fmt.Errorf("expected a number from 1 to %d", most), path...)
	}
	return nil
}

// checkStep finds the settings that are out of range, or do not go together.
func checkStep(s Step, written property.Value) error {
	needless, _ := written.Divide(chunkKeys...)
	switch {
	case s.isBatchlet() && len(needless.Entries) > 0:
		return property.Errorf(needless.Entries[0].Key, "a step with a batchlet has no chunks")
	case s.isBatchlet() && s.Partition == nil && s.ThrottleLimit > 1:
		return property.Errorf("throttle-limit", "a batchlet runs side by side only with `partition`")
	case s.isBatchlet() && s.Partition != nil && s.Partition.Partitioner.Name == autoPartitioner:
		return property.At(errors.New("auto needs a reader; name a partitioner, such as list, range or files"), "partition", plugins.RefKey)
	case !s.isBatchlet() && s.Reader.Name == "":
		return property.At(errors.New(`the key "reader" is required, or else "batchlet"`))
	case !s.isBatchlet() && s.Writer.Name == "":
		return property.At(errors.New(`the key "writer" is required`))
	case s.OnFailure == "continue" && s.Partition == nil:
		return property.Errorf("on-failure", "only partitions can continue; to pass over bad records, use skip or park")
	case s.StartLimit < 0:
		return property.Errorf("start-limit", "expected 0 or more")
	case s.Timeout < 0:
		return property.Errorf("timeout", "expected 0 or more")
	case s.TimeLimit < 0:
		return property.Errorf("time-limit", "expected 0 or more")
	case s.ChunkTimeout < 0:
		return property.Errorf("chunk-timeout", "expected 0 or more")
	case s.Retry != nil && s.Retry.Attempts < 0:
		return property.At(errors.New("expected 1 or more"), "retry", "attempts")
	}
	err := cmp.Or(within(written, s.Chunk, maxChunk, "chunk"), within(written, s.ThrottleLimit, chunk.MaxWindow, "throttle-limit"), within(written, cmp.Or(s.MaxRuns, -1), maxRuns, "max-runs"))
	if p := s.Partition; p != nil && err == nil {
		err = cmp.Or(within(written, cmp.Or(p.GridSize, -1), partition.MaxPartitions, "partition", "grid-size"), within(written, p.LotSize, maxLot, "partition", "lot-size"))
		if err == nil && s.ThrottleLimit > 0 && p.LotSize > s.ThrottleLimit {
			err = property.At(errors.New("a lot cannot be larger than the throttle-limit"), "partition", "lot-size")
		}
	}
	return err
}
