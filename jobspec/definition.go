package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Error is a mistake in a job or in its parameters.
type Error struct {
	// File and Line are zero where they are not known.
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.File == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Definition is a job whose structure is sound, before parameters are put in.
type Definition struct {
	// Job lacks the settings of steps that depend on parameters.
	Job
	// File is empty for a job that is written in Go.
	File string

	root  property.Value
	steps []property.Value
}

// jobKeys and stepKeys add the keys whose values are decoded later.
type (
	jobKeys struct {
		Job
		Steps property.Value `prop:"steps,required"`
	}
	stepKeys struct {
		Step
		Reader    property.Value `prop:"reader,required"`
		Processor property.Value
		Writer    property.Value `prop:"writer,required"`
		Partition property.Value
	}
)

// artifactKeys are the keys of a step that refer to an artifact.
var artifactKeys = []string{"reader", "processor", "writer", "partition"}

const autoPartitioner = "auto"

func define(file string, root property.Value) (*Definition, error) {
	d := &Definition{File: file, root: root}
	keys, err := property.Decode[jobKeys](root, "")
	if err == nil {
		err = property.At(checkName(keys.Name), "job")
	}
	if err == nil && len(keys.Steps.Items) == 0 {
		err = property.Errorf("steps", "expected a list, each of whose items starts with `- step: NAME`")
	}
	if err != nil {
		return nil, d.mistake(err)
	}
	d.Job, d.steps = keys.Job, keys.Steps.Items
	for i, value := range d.steps {
		step, err := decodeStep(value, withoutVariables)
		if err == nil && slices.ContainsFunc(d.Steps, func(s Step) bool { return s.Name == step.Name }) {
			err = property.Errorf("step", "an earlier step has this name too")
		}
		if err != nil {
			return nil, d.stepMistake(i, err)
		}
		d.Steps = append(d.Steps, step)
	}
	return d, d.declareParameters()
}

// mistake locates an error whose path starts at the top of the file.
func (d *Definition) mistake(err error) error { return &Error{d.File, d.root.LineOf(err), err} }

// stepMistake locates an error whose path starts at a step.
func (d *Definition) stepMistake(index int, err error) error {
	name := d.steps[index].Get("step").Text
	if checkName(name) != nil {
		name = strconv.Itoa(index + 1)
	}
	return &Error{d.File, d.steps[index].LineOf(err), fmt.Errorf("step %s: %w", name, err)}
}

const maxNameBytes = 200

func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, "${") {
		return fmt.Errorf("expected a name of 1 to %d characters on one line, without variables", maxNameBytes)
	}
	return nil
}

// settle returns a step's own settings with something done about their variables.
type settle func(property.Value) (property.Value, error)

// withoutVariables leaves out the settings that depend on parameters.
func withoutVariables(v property.Value) (property.Value, error) {
	var kept []property.Entry
	for _, e := range v.Entries {
		names, err := variablesOf(e.Value)
		if err != nil {
			return v, property.At(err, e.Key)
		}
		if len(names) == 0 || e.Key == "step" {
			kept = append(kept, e)
		} else {
			kept = append(kept, property.Entry{Key: e.Key})
		}
	}
	v.Entries = kept
	return v, nil
}

// divide returns the mapping v with only the given keys, and without them.
func divide(v property.Value, keys ...string) (with, without property.Value) {
	with, without = v, v
	with.Entries = slices.DeleteFunc(slices.Clone(v.Entries), func(e property.Entry) bool { return !slices.Contains(keys, e.Key) })
	without.Entries = slices.DeleteFunc(slices.Clone(v.Entries), func(e property.Entry) bool { return slices.Contains(keys, e.Key) })
	return with, without
}

// decodeStep leaves the variables in artifacts' properties as they are.
func decodeStep(v property.Value, settle settle) (Step, error) {
	artifacts, settings := divide(v, artifactKeys...)
	settings, err := settle(settings)
	if err != nil {
		return Step{}, err
	}
	settings.Entries = append(settings.Entries, artifacts.Entries...)
	keys, err := property.Decode[stepKeys](settings, "")
	if err != nil {
		return Step{}, err
	}
	step := keys.Step
	var errs [4]error
	step.Reader, errs[0] = decodeRef(keys.Reader, "reader")
	step.Processor, errs[1] = decodeRef(keys.Processor, "processor")
	step.Writer, errs[2] = decodeRef(keys.Writer, "writer")
	if keys.Partition.Shape != property.Unset {
		step.Partition, errs[3] = decodePartition(keys.Partition, settle)
	}
	return step, cmp.Or(property.At(checkName(step.Name), "step"), cmp.Or(errs[:]...), checkRanges(step, settings))
}

func decodeRef(v property.Value, key string) (plugins.Ref, error) {
	name := v.Get(refKey).Text
	if v.Shape != property.Unset && name == "" {
		return plugins.Ref{}, property.Errorf(key, "expected {ref: NAME}, with that artifact's properties beside ref")
	}
	_, properties := divide(v, refKey)
	return plugins.Ref{Name: name, Properties: properties}, nil
}

func decodePartition(v property.Value, settle settle) (*Partition, error) {
	settings, rest := divide(v, "grid-size", "lot-size")
	ref, err := decodeRef(rest, "partition")
	if err != nil {
		return nil, err
	}
	if ref.Name == autoPartitioner { // it has no properties, so any other key is misspelt
		_, settings = divide(v, refKey)
	}
	var p Partition
	if settings, err = settle(settings); err == nil {
		p, err = property.Decode[Partition](settings, "")
	}
	p.Partitioner = ref
	return &p, property.At(err, "partition")
}

const (
	maxChunk = 100_000_000
	maxRuns  = 1000
	maxLot   = 10_000
)

func checkRanges(s Step, written property.Value) error {
	within := func(value, most int, path ...string) error {
		stated := written
		for _, key := range path {
			stated = stated.Get(key)
		}
		if stated.Shape != property.Unset && !strings.Contains(stated.Text, "${") && value == 0 || value < 0 || value > most {
			return property.At(fmt.Errorf("expected a number from 1 to %d", most), path...)
		}
		return nil
	}
	err := cmp.Or(within(s.Chunk, maxChunk, "chunk"), within(s.ThrottleLimit, chunk.MaxWindow, "throttle-limit"), within(s.MaxRuns, maxRuns, "max-runs"))
	if p := s.Partition; p != nil && err == nil {
		err = cmp.Or(within(cmp.Or(p.GridSize, -1), partition.MaxPartitions, "partition", "grid-size"), within(p.LotSize, maxLot, "partition", "lot-size"))
		if err == nil && s.ThrottleLimit > 0 && p.LotSize > s.ThrottleLimit {
			err = property.At(errors.New("a lot cannot be larger than the throttle-limit"), "partition", "lot-size")
		}
	}
	return err
}
