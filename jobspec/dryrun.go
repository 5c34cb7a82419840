package jobspec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/preview"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Trial is what a dry run has learnt of a step.
type Trial struct {
	Step string
	// Untried, unless empty, says why the step could not be tried.
	Untried string
	// Failure, unless empty, is the error that would fail the step.
	Failure string
	// Caveats says how a real run may differ.
	Caveats []string

	Read int
	// More means that the input goes on.
	More bool
	// Records holds what would be written, and Files that as a file writer stores it.
	Schema  record.Schema
	Records record.Batch
	Files   []TrialFile
	// Dropped holds the other records, in order.
	Dropped []Dropped
}

// TrialFile is a file that holds a [Trial]'s records.
type TrialFile struct {
	Path string
	// Encoding is the one that the job states for it, if any.
	Encoding string
	Data     []byte
}

// Dropped is a record that would not be written.
type Dropped struct {
	Place string `json:"place"`
	// Outcome is filtered, skipped, parked, or fatal for one that would fail the step.
	Outcome string `json:"outcome"`
	Class   string `json:"class,omitempty"`
	Reason  string `json:"reason"`
	Raw     string `json:"raw"`
}

// DryRun checks the job, and takes so many records of each step through its
// reader and processors and up to its target. It writes nothing and calls no hook.
func (b *Built) DryRun(ctx context.Context, records int) ([]Trial, error) {
	if _, err := b.Check(ctx); err != nil {
		return nil, err
	}
	var trials []Trial
	var earlier effects
	for n := range b.nodes.all() {
		if s := b.steps[n]; s != nil {
			trials = append(trials, rehearse(ctx, s, &earlier, records, len(trials) == 0))
		}
	}
	return trials, context.Cause(ctx)
}

// rehearsal is the dry run of one step.
type rehearsal struct {
	Trial
	step  *builtStep
	cast  *cast
	skips int64
}

func rehearse(ctx context.Context, s *builtStep, earlier *effects, records int, first bool) Trial {
	// The copy has stand-ins for the step's artifacts.
	step, run := *s, *s.run
	r := &rehearsal{Trial: Trial{Step: s.Name}, step: &step, cast: &cast{blueprint: s.blueprint}}
	step.run, run.Template.Artifacts = &run, r.cast

	// Unlike a check, a trial is of use even though a batchlet may change the input.
	earlier.unknown = false
	switch err := (&checker{&step, earlier}).check(ctx); {
	case s.isBatchlet():
		r.Untried = "a batchlet may change anything, so it is not run"
	case err != nil:
		r.Untried = err.Error()
	case s.partitioner() != nil && !run.NeedsPartition:
		r.Untried = "its records come from its partitioner, which is not run"
	default:
		if err := r.run(ctx, records); err != nil {
			r.Failure = cmp.Or(r.Failure, err.Error())
		}
		if !first {
			r.Caveats = append(r.Caveats, "the steps before it have not run, and may change its input")
		}
		r.Caveats = append(r.Caveats, r.cast.writer.caveats()...)
	}
	return r.Trial
}

func (r *rehearsal) run(ctx context.Context, records int) (err error) {
	partitions := []chunk.Partition{{}} // those of auto are the whole input, in order
	if r.step.run.NeedsPartition {
		if partitions, err = r.step.run.Scaling.Split(ctx); err != nil {
			return err
		}
	}
	// Whatever would fail the step is parked, so that one trial shows all bad records.
	step := r.step.run.Template
	step.Key, step.Park, step.Retry = chunk.NewKey(), true, fault.Retry{}
	step.Skip.Limit, step.Skip.Include = fault.Unlimited, append(slices.Clip(step.Skip.Include), filtered.Name())

	for _, partition := range partitions {
		if step.Schema == nil {
			if step.Schema, err = step.ReadSchema(ctx, partition.Values); err != nil {
				return err
			}
		}
		if r.More = r.Read == records || r.Read > 0 && step.WriterPerLane; r.More {
			break
		}
		if err := r.lane(ctx, step, partition, records); err != nil || r.More {
			return err
		}
	}
	return nil
}

// lane adds records of a partition until the trial has so many.
func (r *rehearsal) lane(ctx context.Context, step chunk.Step, partition chunk.Partition, records int) error {
	if err := step.Verify(ctx, []executioncontext.Context{partition.Values}); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	processor, err := chunk.NewProcessor(ctx, &step, partition)
	if err != nil {
		return err
	}
	defer processor.Close()
	provider, err := chunk.OpenProvider(ctx, &step, partition, chunk.Checkpoint{})
	if err != nil {
		return err
	}
	defer provider.Close()
	for size := cmp.Or(step.Size, records); err == nil && !r.More; {
		step.Size = max(min(size, records-r.Read), 1)
		var next chunk.Chunk
		if next, err = provider.Next(ctx); r.Read == records {
			r.More, err = err != io.EOF, io.EOF //nolint:errorlint // a wrapped EOF is not the end
		} else if err == nil {
			err = r.take(ctx, processor, next)
		}
	}
	if err == io.EOF { //nolint:errorlint // as above
		err = nil
	}
	return errors.Join(err, r.show(ctx))
}

// take has the engine prepare a chunk, and notes what has become of its records.
func (r *rehearsal) take(ctx context.Context, processor *chunk.Processor, next chunk.Chunk) error {
	prepared, err := processor.Prepare(ctx, next)
	if err != nil {
		return err
	}
	defer prepared.Release()
	contribution := prepared.Contribution()
	r.Read += next.Cut.Count
	for _, reject := range contribution.Rejects {
		dropped := Dropped{Place: reject.Origin.Place, Class: reject.Class, Reason: reject.Reason, Raw: string(reject.Origin.Raw)}
		if dropped.Outcome = r.outcome(reject); reject.Class == filtered.Name() {
			dropped.Class = ""
		}
		r.Dropped = append(r.Dropped, dropped)
	}
	return contribution.Failure.Err()
}

// outcome applies the step's own rules to a reject.
func (r *rehearsal) outcome(reject chunk.Reject) string {
	failure := reject.Origin.Place + ": " + reject.Reason
	switch {
	case reject.Class == filtered.Name():
		return "filtered"
	case reject.Parked && r.step.parks():
		return "parked"
	case !reject.Parked:
		skips, err := chunk.Admit(r.step.run.Template.Skip.Limit, r.skips, []chunk.Reject{reject})
		if err == nil {
			r.skips = skips
			return "skipped"
		}
		failure = err.Error()
	}
	r.Failure = cmp.Or(r.Failure, failure)
	return "fatal"
}

// show puts what the writer has been given so far into the trial.
func (r *rehearsal) show(ctx context.Context) error {
	w, c := r.cast.writer, &checker{builtStep: r.step}
	writers := c.all(ctx, plugins.RoleWriter) // the step's own comes first
	if r.Schema, r.Records = pick(w.schema, r.cast.records, writers[0].properties.Get("columns")); w.file == nil {
		return nil
	}
	files, err := preview.Files(ctx, w.real, w.traits, r.cast.encoded)
	r.Files = nil
	for _, file := range files {
		r.Files = append(r.Files, TrialFile{Path: file.Path, Encoding: c.encodingOf(ctx, file.Path, writers), Data: file.Data})
	}
	return err
}

// encodingOf returns the encoding that the writer of a file states, if any.
func (c *checker) encodingOf(ctx context.Context, path string, writers []named) string {
	for _, w := range writers {
		patterns := c.patterns(ctx, w.properties.Get("path"), w.properties.Get("roll").Shape != property.Unset)
		if slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, path)
			return matches || pattern == path
		}) {
			// One that a partition's value names is shown as UTF-8.
			encoding, _ := w.properties.Get("encoding").Expand(func(name string) (string, error) { return resolve(ctx, c.blueprint.Maker.Scope, name) })
			return encoding.Text
		}
	}
	return ""
}

// pick returns the columns that a writer's property names, or else all.
func pick(schema record.Schema, batch record.Batch, names property.Value) (fields record.Schema, columns record.Batch) {
	if batch == nil {
		batch = record.NewBatch(schema, 0)
	}
	err := names.Walk(func(name property.Value) error {
		i, err := schema.Find(name.Text)
		if err == nil {
			fields, columns = append(fields, schema[i]), append(columns, batch[i])
		}
		return err
	})
	if err != nil || fields == nil || names.Shape == property.Mapping {
		return schema, batch
	}
	return fields, columns
}
