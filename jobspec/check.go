package jobspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	var reports []Report
	var written []string
	for i, s := range b.steps {
		c := &checker{builtStep: s, earlier: written}
		err := c.lookUp(ctx)
		if err == nil {
			err = c.try(ctx)
		}
		report := Report{Name: s.Name, Mode: s.chunked.Scaling.Mode(), Guarantee: s.chunked.Guarantee}
		if mistake, ok := errors.AsType[*property.Error](err); ok {
			return nil, b.definition.stepMistake(i, mistake)
		} else if err != nil {
			report.Unchecked = err.Error()
		}
		reports, written = append(reports, report), append(written, c.output)
	}
	return reports, nil
}

// checker checks one step. Its methods return a *property.Error for a mistake.
type checker struct {
	builtStep
	// earlier holds the files that the steps before write, and output this one's.
	earlier []string
	output  string
}

// lookUp checks the names of artifacts, properties and error classes.
func (c *checker) lookUp(ctx context.Context) error {
	type use struct {
		role plugins.Role
		ref  plugins.Ref
	}
	uses := []use{{plugins.RoleReader, c.Reader}, {plugins.RoleProcessor, c.Processor}, {plugins.RoleWriter, c.Writer}}
	if c.Partition != nil && c.Partition.Partitioner.Name != autoPartitioner {
		uses = append(uses, use{plugins.RolePartitioner, c.Partition.Partitioner})
	}
	classes := slices.Concat(fault.Builtin()...)
	for _, u := range uses {
		if u.ref.Name == "" {
			continue
		}
		found, err := c.blueprint.registry.Find(ctx, u.role, u.ref.Name)
		if unknown, ok := errors.AsType[*plugins.UnknownError](err); ok && u.role == plugins.RolePartitioner {
			unknown.Known = append(unknown.Known, autoPartitioner)
		}
		if err != nil {
			return property.At(err, keyOf(u.role), refKey)
		}
		if err := property.CheckKeys(u.ref.Properties, found.Properties); err != nil {
			return property.At(err, keyOf(u.role))
		}
		classes = append(classes, slices.Concat(found.Classes...)...)
	}
	slices.Sort(classes)
	return c.checkClasses(slices.Compact(classes))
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
	skip, retry := c.chunked.Template.Skip, c.chunked.Template.Retry
	return cmp.Or(check(skip.Include, "skip", "include"), check(skip.Exclude, "skip", "exclude"),
		check(retry.Include, "retry", "include"), check(retry.Exclude, "retry", "exclude"), check(retry.NoRollback, "retry", "no-rollback"))
}

// try makes the artifacts and binds them to the input's columns.
func (c *checker) try(ctx context.Context) error {
	var first chunk.Partition
	if c.chunked.NeedsPartition {
		partitions, err := c.chunked.Scaling.Split(ctx)
		if err != nil || len(partitions) == 0 {
			return cmp.Or(err, errors.New("the partitioner made no partitions"))
		}
		first = partitions[0]
	}
	if err := c.construct(ctx, first.Values); err != nil {
		return err
	}
	if c.readsEarlierOutput() {
		return errors.New("an earlier step writes this one's input")
	}
	step := c.chunked.Template
	step.Key = chunk.NewKey()
	var err error
	if step.Schema, err = step.ReadSchema(ctx, first.Values); err != nil || len(step.Schema) == 0 {
		return under("reader", cmp.Or(err, errors.New("there is no input")))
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

var errParkedUpsert = property.Errorf("on-failure", "parked records run after later ones, so they cannot be upserted; use skip, or let the step fail")

// construct checks all that needs no input.
func (c *checker) construct(ctx context.Context, values executioncontext.Context) error {
	reader, err := c.blueprint.Reader(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(reader) //nolint:errcheck // it was never opened
	processor, err := c.blueprint.Processor(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(processor) //nolint:errcheck // it was never bound
	writer, err := c.blueprint.Writer(ctx, values)
	if err != nil {
		return err
	}
	defer artifact.Close(writer) //nolint:errcheck // it was never bound
	c.chunked.Guarantee = chunk.GuaranteeOf(writer)
	if paths := c.paths(c.Writer); len(paths) > 0 {
		c.output = paths[0]
	}
	if c.parks() && c.Writer.Properties.Get("mode").Text == "upsert" {
		return errParkedUpsert
	}
	if c.Partition == nil {
		return nil
	}
	_, splitsItself := reader.(partition.Partitioner)
	if c.Partition.Partitioner.Name == autoPartitioner && !splitsItself {
		return property.At(partition.ErrCannotSplit, "partition", refKey)
	}
	partitioner, err := c.splitter(c.blueprint).Partitioner(ctx)
	if err != nil {
		return err
	}
	defer artifact.Close(partitioner) //nolint:errcheck // it was never used
	if c.Partition.Partitioner.Name != autoPartitioner && !c.chunked.NeedsPartition && (c.Reader.Name == "csv" || c.Reader.Name == "sql") {
		return property.Errorf("reader", "each partition would read the whole input; use ${partition.KEY} in the reader's properties, or `partition: {ref: auto}`")
	}
	return nil
}

// paths returns the absolute values of an artifact's property "path".
func (c *checker) paths(ref plugins.Ref) []string {
	value, err := ref.Properties.Get("path").Expand(func(name string) (string, error) {
		if strings.HasPrefix(name, partitionPrefix) {
			return "*", nil
		}
		return resolve(c.blueprint.Scope, name)
	})
	var paths []string
	if err == nil {
		_ = value.Walk(func(scalar property.Value) error { // it never fails
			path := filepath.Clean(scalar.Text)
			if !filepath.IsAbs(path) {
				path = filepath.Join(c.blueprint.Scope.Dir, path)
			}
			paths = append(paths, path)
			return nil
		})
	}
	return paths
}

// readsEarlierOutput reports whether the input is yet to be written. What is
// there now may be last night's, with other columns.
func (c *checker) readsEarlierOutput() bool {
	return slices.ContainsFunc(c.paths(c.Reader), func(input string) bool {
		return slices.ContainsFunc(c.earlier, func(output string) bool {
			forth, _ := filepath.Match(input, output)
			back, _ := filepath.Match(output, input)
			return forth || back || input == output
		})
	})
}

// bindMistake tells a refusal of the columns from a target that cannot be reached.
func bindMistake(bind *chunk.BindError) error {
	key := "writer"
	if bind.Phase == chunk.PhaseProcess {
		key = "processor"
	}
	_, located := errors.AsType[*property.Error](bind.Err)
	if _, unknown := errors.AsType[*record.UnknownColumnError](bind.Err); unknown && !located {
		return property.At(bind.Err, key)
	}
	return under(key, bind.Err)
}
