package jobspec

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// Environment is what a job runs with.
type Environment struct {
	Registry plugins.Registry
	// Dir is where relative paths start.
	Dir string
	// Dial reaches the slaves. Only remote steps need it; see [Redis].
	Dial Dialer
	// Overwrite lets a rerun replace rows that the target holds.
	Overwrite bool
}

// Built is a job that can run. [Built.Check] finds what else is wrong with it.
type Built struct {
	job.Job
	definition *Definition
	nodes      nodes
	steps      map[*node]*builtStep
	// maker and listeners are the job's own.
	maker     maker
	listeners []use
}

// builder builds one job.
type builder struct {
	*Built
	env  Environment
	args arguments
}

// Build puts parameters into the job. It touches no file, database or plugin.
// Every error is an [*Error].
func (d *Definition) Build(env Environment, parameters map[string]string) (*Built, error) {
	args, err := d.arguments(parameters)
	if err == nil {
		err = d.checkVariables(args)
	}
	if err != nil {
		return nil, err
	}
	j, list, err := d.read(args.settle)
	if err != nil {
		return nil, err
	}
	if err := checkJob(j, d.root); err != nil {
		return nil, d.mistake(err)
	}
	b := &builder{&Built{definition: d, nodes: list, steps: map[*node]*builtStep{}, listeners: listenerUses(j.Listeners)}, env, args}
	b.Built.maker = b.maker("", d.root)
	b.Job = job.Job{
		Call:  job.Call{Name: d.Name, Identity: args.identity, Parameters: args.public, Dir: env.Dir},
		Rules: d.rules(), NotRestartable: j.Restartable != nil && !*j.Restartable, Listeners: b.Built.maker.source(b.listeners),
		Timeout: j.Timeout, MaxConcurrent: j.MaxConcurrent,
	}
	if d.File != "" {
		if b.File, err = filepath.Abs(d.File); err != nil {
			return nil, &Error{Err: err}
		}
	}
	if b.Properties, err = b.properties(d.root); err != nil {
		return nil, d.mistake(err)
	}
	if b.Flow, err = b.flow(list); err != nil {
		return nil, err
	}
	return b.Built, nil
}

// RemoteStep returns the name of a step that needs slaves, if there is one.
func (b *Built) RemoteStep() (string, bool) {
	for n := range b.nodes.all() {
		if n.step.Remote {
			return n.name, true
		}
	}
	return "", false
}

// maker returns that of the job or an item, which is written as v.
func (b *builder) maker(step string, v property.Value) maker {
	scope := artifact.Scope{Job: b.definition.Name, Step: step, Run: rand.Text(), Dir: b.env.Dir, Parameters: b.args.usedBy(v)}
	return maker{Scope: scope, Flat: b.definition.rules() != job.Millrace, registry: b.env.Registry}
}

func (b *builder) flow(list nodes) (flow job.Flow, err error) {
	for _, n := range list {
		item := job.Item{Name: n.name, Next: n.next}
		for _, t := range n.transitions {
			item.Transitions = append(item.Transitions, job.Transition{
				On: t.On, Next: b.definition.target(t.Next), End: endings[t.Action], ExitStatus: t.ExitStatus, Restart: t.Restart,
			})
		}
		switch n.kind {
		case kindFlow:
			item.Flow, err = b.flow(n.children)
		case kindSplit:
			item.Split, err = b.flow(n.children)
		case kindDecision:
			item.Decider = b.Built.maker.source(usesOf(plugins.RoleDecider, n.decider))
		default:
			if err = b.fillStep(&item, n); err != nil {
				err = b.definition.mistakeIn(n, err)
			}
		}
		if err != nil {
			return nil, err
		}
		flow = append(flow, item)
	}
	return flow, nil
}

// endings holds the status with which each action ends a job.
var endings = map[string]job.Status{"end": job.Completed, "fail": job.Failed, "stop": job.Stopped}

func (b *builder) fillStep(item *job.Item, n *node) error {
	s, err := b.step(n)
	if err != nil {
		return err
	}
	b.steps[n] = s
	item.Step, item.StartLimit, item.StartIfComplete, item.Timeout = s.run, s.StartLimit, s.AllowStartIfComplete, s.Timeout
	item.Properties, err = b.properties(n.value)
	return err
}

// properties returns those of the job or a step, which is written as v.
func (b *builder) properties(v property.Value) (job.Properties, error) {
	p := job.Properties{Public: map[string]string{}, Secret: map[string]string{}}
	expanded, err := b.args.expand(v.Get("properties"))
	for _, e := range expanded.Entries {
		secret := password.MatchString(e.Value.Text)
		for _, part := range e.Value.Parts {
			secret = secret || part.Secret() || b.args.values[part.Variable] != b.args.public[part.Variable]
		}
		if secret {
			p.Secret[e.Key] = e.Value.Text
		} else {
			p.Public[e.Key] = e.Value.Text
		}
	}
	return p, property.At(err, "properties")
}

// settle puts in a setting's variables. It refuses a partition's value, whose
// fallback would otherwise be taken in silence.
func (a arguments) settle(v property.Value, _ bool) (property.Value, error) {
	_, err := v.Expand(func(name string) (string, error) {
		if key, ok := strings.CutPrefix(name, partitionPrefix); ok {
			return "", fmt.Errorf("all partitions share this setting, so it cannot hold the partition's value %q; use a job parameter", key)
		}
		return "", nil
	})
	if err != nil {
		return v, err
	}
	return a.expand(v)
}

// expand puts in the variables that the master knows before the job runs.
func (a arguments) expand(v property.Value) (property.Value, error) {
	return v.Expand(func(name string) (string, error) {
		return resolve(context.Background(), artifact.Scope{Parameters: a.values}, name)
	})
}

// usedBy returns the values of the parameters that v holds.
func (a arguments) usedBy(v property.Value) map[string]string {
	used := map[string]string{}
	_ = v.Walk(func(scalar property.Value) error { // it never fails
		names, _ := variablesOf(scalar) // only a description can be malformed
		for _, name := range names {
			if value, ok := a.values[name]; ok {
				used[name] = value
			}
		}
		return nil
	})
	return used
}
