// Package plugins gives artifacts the names by which jobs refer to them. The
// same [Artifact] can be compiled into a binary or served by a plugin.
package plugins

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/plugins/property"
)

// Role is the part that an artifact plays in a step. Each role has its own names.
type Role string

// The roles.
const (
	RoleReader      Role = "reader"
	RoleProcessor   Role = "processor"
	RoleWriter      Role = "writer"
	RolePartitioner Role = "partitioner"

	// The artifacts of these roles are an artifact.Hook.
	RoleBatchlet            Role = "batchlet"
	RoleDecider             Role = "decider"
	RoleListener            Role = "listener"
	RoleCheckpointAlgorithm Role = "checkpoint-algorithm"
	RoleCollector           Role = "collector"
	RoleAnalyzer            Role = "analyzer"
	RoleReducer             Role = "reducer"
)

// Info describes an artifact to users and to validation.
type Info struct {
	Role       Role                   `msgpack:"role" json:"role"`
	Name       string                 `msgpack:"name" json:"name"`
	Doc        string                 `msgpack:"doc,omitempty" json:"doc,omitempty"`
	Properties []property.Description `msgpack:"properties,omitempty" json:"properties,omitempty"`
	// Classes lists the artifact's own error classes, so that skip and retry
	// lists may name them.
	Classes []fault.Class `msgpack:"classes,omitempty" json:"classes,omitempty"`
	// Version, unless empty, must be the same on a master and on its slaves.
	Version string `msgpack:"version,omitempty" json:"version,omitempty"`
}

// Artifact is a named way to make something that plays a [Role].
type Artifact struct {
	Info
	// New returns the interface of package artifact that belongs to Role. The
	// properties have their variables put in, and ctx has an artifact.Scope.
	New func(ctx context.Context, properties property.Value) (any, error)
	// OwnPartitions marks a reader that heeds only the partitions that it made itself.
	// Under another partitioner, its properties must use the partition's values.
	OwnPartitions bool
}

// NoProperties is the configuration of an artifact that takes none.
type NoProperties struct{}

// Reader defines a reader whose properties are the fields of C, as package
// property describes. Package item turns a typed reader into what create returns.
func Reader[C any](name string, create func(context.Context, C) (artifact.Reader, error)) Artifact {
	return define(RoleReader, name, create)
}

// Processor defines a processor, as [Reader] does a reader.
func Processor[C any](name string, create func(context.Context, C) (artifact.Processor, error)) Artifact {
	return define(RoleProcessor, name, create)
}

// Writer defines a writer, as [Reader] does a reader.
func Writer[C any](name string, create func(context.Context, C) (artifact.Writer, error)) Artifact {
	return define(RoleWriter, name, create)
}

// Partitioner defines a partitioner, as [Reader] does a reader.
func Partitioner[C any](name string, create func(context.Context, C) (artifact.Partitioner, error)) Artifact {
	return define(RolePartitioner, name, create)
}

// Batchlet defines a batchlet, as [Reader] does a reader. Package hook turns typed
// functions into what create returns.
func Batchlet[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleBatchlet, name, create)
}

// Decider defines a decider, as [Batchlet] does a batchlet.
func Decider[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleDecider, name, create)
}

// Listener defines a listener, as [Batchlet] does a batchlet.
func Listener[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleListener, name, create)
}

// CheckpointAlgorithm defines a checkpoint algorithm, as [Batchlet] does a batchlet.
func CheckpointAlgorithm[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleCheckpointAlgorithm, name, create)
}

// Collector defines a partition collector, as [Batchlet] does a batchlet.
func Collector[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleCollector, name, create)
}

// Analyzer defines a partition analyzer, as [Batchlet] does a batchlet.
func Analyzer[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleAnalyzer, name, create)
}

// Reducer defines a partition reducer, as [Batchlet] does a batchlet.
func Reducer[C any](name string, create func(context.Context, C) (artifact.Hook, error)) Artifact {
	return define(RoleReducer, name, create)
}

// Func defines a processor without properties from a function on your own
// types. It is called concurrently, and returns item.ErrFiltered to drop an item.
func Func[I, O any](name string, process func(context.Context, I) (O, error)) Artifact {
	return Processor(name, func(context.Context, NoProperties) (artifact.Processor, error) {
		return item.NewProcessor(item.ProcessorFunc[I, O](process))
	})
}

func define[C, A any](role Role, name string, create func(context.Context, C) (A, error)) Artifact {
	return Artifact{
		Info: Info{Role: role, Name: name, Properties: property.Describe[C]()},
		New: func(ctx context.Context, properties property.Value) (made any, err error) {
			defer fault.Recover(&err)
			config, err := property.Decode[C](properties, artifact.ScopeOf(ctx).Dir)
			if err != nil {
				return nil, err
			}
			return create(ctx, config)
		},
	}
}

// WithDoc returns a with a sentence or two on what it does.
func (a Artifact) WithDoc(doc string) Artifact {
	a.Doc = doc
	return a
}

// WithVersion returns a with a version. In a plugin it stands in place of the
// executable's checksum.
func (a Artifact) WithVersion(version string) Artifact {
	a.Version = version
	return a
}

// WithClasses returns a with the error classes that it defines.
func (a Artifact) WithClasses(classes ...fault.Class) Artifact {
	a.Classes = classes
	return a
}

// Make calls a.New and returns the result as A, the interface of a's role.
func Make[A any](ctx context.Context, a Artifact, properties property.Value) (A, error) {
	made, err := a.New(ctx, properties)
	typed, ok := made.(A)
	if err == nil && !ok {
		err = fmt.Errorf("%s %q made a %T", a.Role, a.Name, made)
	}
	return typed, err
}

// Ref is a step's use of an artifact: its name and properties.
type Ref struct {
	Name       string         `msgpack:"name"`
	Properties property.Value `msgpack:"properties"`
}

// Use refers to the named artifact from a job that is defined in Go. config is
// that artifact's configuration struct; its text may hold ${variables}.
func Use[C any](name string, config C) Ref { return Ref{name, property.Encode(config)} }
