package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/millrace/millrace/core/job"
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
	// Job has no Steps, and lacks the settings that depend on parameters.
	Job
	// File is empty for a job that is written in Go.
	File string

	root    property.Value
	nodes   nodes
	implied bool // its parameters are those that it uses
}

// The kinds of item, which are also the keys that name them.
const (
	kindStep     = "step"
	kindFlow     = "flow"
	kindSplit    = "split"
	kindDecision = "decision"
)

// node is an item that has been read.
type node struct {
	kind, name string
	value      property.Value // as it was written
	// next is empty where the flow ends.
	next        string
	transitions []Transition

	step     Step
	decider  plugins.Ref
	children nodes
}

type nodes []*node

// all yields the nodes at any depth, in order.
func (list nodes) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, n := range list {
			if !yield(n) {
				return
			}
			for inner := range n.children.all() {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

// AllSteps returns the steps at any depth, in order, without the settings that
// depend on parameters.
func (d *Definition) AllSteps() (steps []Step) {
	for n := range d.nodes.all() {
		if n.kind == kindStep {
			steps = append(steps, n.step)
		}
	}
	return steps
}

func define(file string, root property.Value) (*Definition, error) {
	d := &Definition{File: file, root: root}
	var err error
	if d.Job, d.nodes, err = d.read(withoutVariables); err != nil {
		return nil, err
	}
	return d, d.declareParameters()
}

func (d *Definition) rules() job.Rules {
	if rules := d.root.Get("rules").Text; rules != "millrace" {
		return job.Rules(rules)
	}
	return job.Millrace
}

// read decodes the job and checks its flow, with settle applied to its settings.
func (d *Definition) read(settle settle) (Job, nodes, error) {
	j, err := decode[Job](d, d.root, settle)
	if err == nil {
		err = property.At(checkName(j.Name), "job")
	}
	if err != nil {
		return j, nil, d.mistake(err)
	}
	list, err := d.readItems(d.root.Get("steps"), settle, false)
	if err != nil {
		return j, nil, err
	}
	return j, list, d.checkFlow(j.Name, list)
}

var errNoItems = errors.New("expected a list, each of whose items starts with `- step: NAME`, or with flow, split or decision")

// identify returns the kind and the name of an item.
func identify(item property.Value) (kind, name string) {
	for _, kind := range []string{kindDecision, kindSplit, kindFlow} {
		if name := item.Get(kind); name.Shape != property.Unset {
			return kind, name.Text
		}
	}
	return kindStep, item.Get(kindStep).Text
}

func (d *Definition) readItems(values property.Value, settle settle, inSplit bool) (list nodes, err error) {
	for i, value := range values.Items {
		n := &node{value: value}
		n.kind, n.name = identify(value)
		if err := cmp.Or(d.readItem(n, settle), property.At(checkName(n.name), n.kind)); err != nil {
			return nil, d.mistakeIn(n, err)
		}
		children := value.Get("steps")
		if n.kind == kindSplit {
			children = value.Get("flows")
		}
		if n.children, err = d.readItems(children, settle, n.kind == kindSplit); err != nil {
			return nil, err
		}
		if n.next == "" && d.rules() == job.Millrace && i+1 < len(values.Items) && !inSplit {
			_, n.next = identify(values.Items[i+1])
		}
		n.next = d.target(n.next)
		list = append(list, n)
	}
	return list, nil
}

// target returns the item that a next names, or none if it ends the flow.
func (d *Definition) target(next string) string {
	if next == End && d.rules() == job.Millrace {
		return ""
	}
	return next
}

func (d *Definition) readItem(n *node, settle settle) error {
	switch n.kind {
	case kindFlow:
		flow, err := decode[Flow](d, n.value, settle)
		n.next, n.transitions = flow.Next, flow.Transitions
		return err
	case kindSplit:
		split, err := decode[Split](d, n.value, settle)
		n.next, n.transitions = split.Next, split.Transitions
		return err
	case kindDecision:
		decision, err := decode[Decision](d, n.value, settle)
		n.next, n.transitions, n.decider = decision.Next, decision.Transitions, decision.Decider
		return err
	}
	step, err := decode[Step](d, n.value, settle)
	if n.next, n.transitions, n.step = step.Next, step.Transitions, step; err != nil {
		return err
	}
	return checkStep(step, n.value)
}

// mistake locates an error whose path starts at the top of the file.
func (d *Definition) mistake(err error) error { return &Error{d.File, d.root.LineOf(err), err} }

// mistakeIn locates an error whose path starts at an item.
func (d *Definition) mistakeIn(n *node, err error) error {
	line := n.value.LineOf(err)
	if checkName(n.name) == nil {
		err = fmt.Errorf("%s %s: %w", n.kind, n.name, err)
	}
	return &Error{d.File, line, err}
}

const maxNameBytes = 200

func checkName(name string) error {
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) || hasVariable(name) {
		return fmt.Errorf("expected a name of 1 to %d characters on one line, without variables", maxNameBytes)
	}
	return nil
}

func hasVariable(text string) bool { return strings.Contains(text, "${") }
