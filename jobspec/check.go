package jobspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/remotechunk"
)

// Report is what a check has learnt of a step.
type Report struct {
	Name      string          `json:"name"`
	Mode      string          `json:"mode"`
	Guarantee chunk.Guarantee `json:"guarantee,omitempty"`
	// Unchecked, unless empty, says why the columns could not be checked.
	Unchecked string `json:"unchecked,omitempty"`
}

// Check looks up the artifacts, and tries their properties and expressions on
// the columns of the input and the target. It writes nothing. An input or
// target that is not there is no mistake in the job, and is only reported.
// Every error is an [*Error].
func (b *Built) Check(ctx context.Context) ([]Report, error) {
	if err := mistakeOf(b.maker.check(ctx, b.listeners)); err != nil {
		return nil, b.definition.mistake(err)
	}
	var reports []Report
	var earlier effects
	for n := range b.nodes.all() {
		s := b.steps[n]
		err := b.maker.check(ctx, usesOf(plugins.RoleDecider, n.decider))
		if s != nil {
			err = (&checker{s, &earlier}).check(ctx)
			report := Report{Name: s.Name, Mode: s.run.Scaling.Mode(), Guarantee: s.run.Guarantee}
			if err != nil {
				report.Unchecked = err.Error()
			}
			reports = append(reports, report)
		}
		if err := mistakeOf(err); err != nil {
			return nil, b.definition.mistakeIn(n, err)
		}
	}
	return reports, nil
}

// mistakeOf returns the mistake in the job that err is, or nil.
func mistakeOf(err error) error {
	if mistake, ok := errors.AsType[*property.Error](err); ok {
		return mistake
	}
	return nil
}

// lookUp checks the names of artifacts and their properties, and returns the
// error classes that they declare.
func (m maker) lookUp(ctx context.Context, uses []use) (classes []string, err error) {
	for _, u := range uses {
		found, properties, err := m.find(ctx, u)
		if unknown, ok := errors.AsType[*plugins.UnknownError](err); ok && u.Role == plugins.RolePartitioner {
			unknown.Known = append(unknown.Known, autoPartitioner)
		}
		if err != nil {
			return nil, property.At(property.At(err, plugins.RefKey), u.Path...)
		}
		if err := property.CheckKeys(properties, found.Properties); err != nil {
			return nil, property.At(err, u.Path...)
		}
		inner, err := m.lookUp(ctx, innerUses(properties, found.Properties, u.Path))
		if err != nil {
			return nil, err
		}
		classes = slices.Concat(classes, inner, slices.Concat(found.Classes...))
	}
	return classes, nil
}

// check looks artifacts up, and makes those whose variables are known by now.
func (m maker) check(ctx context.Context, all []use) error {
	if _, err := m.lookUp(ctx, all); err != nil {
		return err
	}
	for _, u := range all {
		if uses(partitionPrefix, u.Ref) || uses(contextPrefix, u.Ref) {
			continue
		}
		made, err := build[any](ctx, m, u, executioncontext.Context{})
		if err != nil {
			return err
		}
		_ = artifact.Close(made) // it was never used
	}
	return nil
}

// checker checks one step. Its methods return a *property.Error for a mistake.
type checker struct {
	*builtStep
	earlier *effects
}

func (c *checker) check(ctx context.Context) error {
	defer func() {
		c.earlier.files, c.earlier.unknown = append(c.earlier.files, c.paths(ctx, plugins.RoleWriter)...), c.earlier.unknown || c.isBatchlet()
		if c.RejectFile != "" {
			c.earlier.files = append(c.earlier.files, c.RejectFile)
		}
	}()
	m := c.blueprint.Maker
	classes, err := m.lookUp(ctx, c.blueprint.Chunked)
	if err != nil {
		return err
	}
	classes = append(classes, slices.Concat(fault.Builtin()...)...)
	slices.Sort(classes)
	if err := cmp.Or(c.checkClasses(slices.Compact(classes)), c.checkRejectFile(ctx)); err != nil {
		return err
	}
	if err := m.check(ctx, slices.Concat(c.blueprint.Hooked, c.master, c.partitioner())); err != nil || c.isBatchlet() {
		return err
	}
	return c.try(ctx)
}

func (c *checker) checkClasses(known []string) error {
	check := func(names []string, path ...string) error {
		for i, name := range names {
			if !slices.Contains(known, name) {
				return property.At(fmt.Errorf("unknown error class %q; %s", name, suggest.Hint(name, known)), append(path, strconv.Itoa(i))...)
			}
		}
		return nil
	}
	skip, retry := c.run.Template.Skip, c.run.Template.Retry
	return cmp.Or(check(skip.Include, "skip", "include"), check(skip.Exclude, "skip", "exclude"),
		check(retry.Include, "retry", "include"), check(retry.Exclude, "retry", "exclude"), check(retry.NoRollback, "retry", "no-rollback"))
}

// try makes the artifacts and binds them to the input's columns.
func (c *checker) try(ctx context.Context) error {
	if c.parks() && slices.ContainsFunc(c.all(ctx, plugins.RoleWriter), upserts) {
		return errParkedUpsert
	}
	if uses(contextPrefix, c.Reader, c.Processor, c.Writer) {
		return errors.New("its properties come from an earlier step")
	}
	var first chunk.Partition
	if c.run.NeedsPartition {
		// Only these are known to do nothing but look.
		if p := c.Partition.Partitioner; !slices.Contains([]string{autoPartitioner, "list", "range", "files"}, p.Name) || uses(contextPrefix, p) {
			return errors.New("its properties come from its partitioner")
		}
		partitions, err := c.run.Scaling.Split(ctx)
		if err != nil || len(partitions) == 0 {
			return cmp.Or(err, errors.New("the partitioner made no partitions"))
		}
		first = partitions[0]
	}
	if err := c.construct(ctx, first.Values); err != nil {
		return err
	}
	if c.earlier.unknown || c.readsEarlierOutput(ctx) {
		return errors.New("an earlier step may change this one's input or target")
	}
	step := c.run.Template
	step.Key = chunk.NewKey()
	var err error
	if step.Schema, err = step.ReadSchema(ctx, first.Values); err != nil || len(step.Schema) == 0 {
		return under(cmp.Or(err, errors.New("there is no input")), "reader")
	}
	processor, err := chunk.NewProcessor(ctx, &step, first)
	if bind, ok := errors.AsType[*chunk.BindError](err); ok {
		return bindMistake(bind)
	} else if err != nil {
		return err
	}
	defer processor.Close()
	switch traits := processor.Traits(); {
	case traits.Replaces && c.parks():
		return errParkedUpsert
	case traits.Stateful && c.Remote && c.Partition == nil:
		return property.At(remotechunk.ErrStateful, "remote")
	}
	return nil
}

// upserts tells what only a bound writer knows for sure, when its target is out of reach.
func upserts(writer named) bool { return writer.properties.Get("mode").Text == "upsert" }

var errParkedUpsert = property.Errorf("on-failure", "parked records run after later ones, so they cannot be upserted; use skip, or let the step fail")

// construct checks all that needs no input.
func (c *checker) construct(ctx context.Context, values executioncontext.Context) error {
	reader, err := c.blueprint.Reader(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(reader)
	processor, err := c.blueprint.Processor(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(processor)
	writer, err := c.blueprint.Writer(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(writer)
	c.run.Guarantee = chunk.GuaranteeOf(writer)
	if c.Partition == nil {
		return nil
	}
	_, splitsItself := reader.(partition.Partitioner)
	if c.Partition.Partitioner.Name == autoPartitioner && !splitsItself {
		return property.At(partition.ErrCannotSplit, "partition", plugins.RefKey)
	}
	if c.Partition.Partitioner.Name != autoPartitioner && !c.run.NeedsPartition && c.readsWhole(ctx) {
		return property.Errorf("reader", "each partition would read the whole input; use ${partition.KEY} in the reader's properties, or `partition: {ref: auto}`")
	}
	return nil
}

// readsWhole reports whether the reader is known to take no notice of another partitioner's values.
func (c *checker) readsWhole(ctx context.Context) bool {
	readers := c.blueprint.Maker.within(ctx, usesOf(plugins.RoleReader, c.Reader))
	return !slices.ContainsFunc(readers, func(reader named) bool { return !reader.OwnPartitions })
}

// bindMistake tells a refusal of the columns from a target that cannot be reached.
func bindMistake(bind *chunk.BindError) error {
	key := "writer"
	if bind.Phase == artifact.PhaseProcess {
		key = "processor"
	}
	_, located := errors.AsType[*property.Error](bind.Err)
	if _, unknown := errors.AsType[*record.UnknownColumnError](bind.Err); unknown && !located {
		return property.At(bind.Err, key)
	}
	return under(bind.Err, key)
}
