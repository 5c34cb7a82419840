// Package route has the writer route, which gives each record to several writers,
// or to those whose conditions it meets.
package route

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/expression"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/property"
)

const name = "route"

// maxTargets bounds the targets, for each of which the spool is read once.
const maxTargets = 256

// Unrouted is the class of a record that no target takes.
var Unrouted = fault.Any.Sub("unrouted")

// Config holds the writer's properties.
type Config struct {
	To []Target `prop:"to,required" doc:"The targets. A record goes to each that takes it, and fails with class unrouted if none does."`
}

// Target is a writer, and the records that it takes.
type Target struct {
	When      property.Template `doc:"Takes the records for which this is true. Left out, all records."`
	Otherwise bool              `doc:"Takes the records for which no target's when is true."`
	Writer    plugins.Ref       `prop:"writer,required" role:"writer" doc:"The writer."`
}

// Write refers to the writer from a job that is defined in Go.
func Write(config Config) plugins.Ref { return plugins.Use(name, config) }

// Artifacts returns the writer.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{plugins.Writer(name, newWriter).WithClasses(Unrouted).
		WithDoc("Writes to several targets, each of which may have a condition. Any files, and tables of one database, are exactly once together.")}
}

func newWriter(ctx context.Context, config Config) (_ artifact.Writer, err error) {
	if n := len(config.To); n == 0 || n > maxTargets {
		return nil, property.Errorf("to", "list from 1 to %d targets", maxTargets)
	}
	r := &router{}
	defer func() {
		if err != nil {
			_ = r.Close() // nothing was used
		}
	}()
	conditional := slices.ContainsFunc(config.To, func(t Target) bool { return t.When != nil })
	for i, to := range config.To {
		t := &target{Target: to, index: i}
		r.targets = append(r.targets, t)
		if to.Otherwise && (to.When != nil || !conditional) {
			return nil, t.mistake(errors.New("this takes what the other targets' `when` leave, so they need one and it can have none"), "otherwise")
		}
		if to.When != nil {
			if t.source, err = expression.Parse(to.When); err != nil {
				return nil, t.mistake(err, "when")
			}
		}
		made, err := plugins.Inner[artifact.Writer](ctx, plugins.RoleWriter, to.Writer)
		if err != nil {
			return nil, t.under(err)
		}
		t.writer = made
	}
	return r.compose()
}

// compose returns a writer of the kind that the targets make together.
func (r *router) compose() (artifact.Writer, error) {
	f, t, p := &files{router: r}, &tables{router: r}, &plain{router: r}
	for _, to := range r.targets {
		_, isFile := to.writer.(artifact.FileWriter)
		_, isTable := to.writer.(artifact.TxWriter)
		var err error
		switch _, isPlain := to.writer.(artifact.PlainWriter); {
		case isFile && isTable:
			err = errors.New("this writes both files and tables; list its targets in this route")
		case isFile:
			err = f.include(to)
		case isTable:
			err = t.include(to)
		case isPlain:
			p.ahead = append(p.ahead, map[string]struct{}{})
		default:
			err = fmt.Errorf("a %T is not a FileWriter, a TxWriter or a PlainWriter", to.writer)
		}
		if err == nil && len(p.ahead) > 0 && len(p.ahead) <= to.index {
			err = errors.New("a writer that keeps no checkpoint cannot join files or tables: it repeats records after a crash, and cannot " +
				"take back one that they refuse; give it a step of its own, which may read what this one writes")
		}
		if err != nil {
			return nil, to.mistake(err, "writer")
		}
	}
	switch {
	case len(p.ahead) > 0:
		return p, nil
	case t.own == nil:
		return f, nil
	case f.own == nil:
		return t, nil
	}
	return mixed{r, f, t}, nil
}

// mixed is an artifact.Finisher and TxWriter at once.
type mixed struct {
	*router
	*files
	*tables
}

// target is a [Target] whose writer is made.
type target struct {
	Target
	index  int
	source *expression.Expression
	writer artifact.Writer

	condition *expression.Condition // nil without When
	traits    artifact.Traits
}

func (t *target) String() string { return fmt.Sprintf("target %d (%s)", t.index+1, t.Writer.Name) }

func (t *target) mistake(err error, key string) error {
	return property.At(err, "to", strconv.Itoa(t.index), key)
}

func (t *target) under(err error) error {
	return inner.Under(err, "to", strconv.Itoa(t.index), "writer")
}

// partitionValues returns those in the target's path, sorted.
func (t *target) partitionValues() (names []string) {
	for _, part := range t.Writer.Properties.Get("path").Parts {
		if strings.HasPrefix(part.Variable, "partition.") {
			names = append(names, part.Variable)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
