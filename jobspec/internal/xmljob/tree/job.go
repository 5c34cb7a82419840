package tree

import (
	"regexp"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/plugins/property"
)

// OptionalMark ends the key of an artifact's property that other properties
// refer to. The artifact need not know such a one.
const OptionalMark = "?"

var xmlID = regexp.MustCompile(`^[\pL_][\pL\pM\pN_.·-]*$`)

// Named starts the mapping of a job or of an item, with its id under kind.
func (b *Builder) Named(kind string, n *element.Node) *Map {
	id := n.Attr("id")
	if !xmlID.MatchString(id.Text) {
		b.Failf(id, "%.60q cannot be an id, which starts with a letter or _ and goes on with those, digits, . and -", id.Text)
	}
	m := b.Map(n)
	m.Put(kind, Plain(id, id.Text))
	return m
}

// Artifact starts the mapping of an artifact.
func (b *Builder) Artifact(at *element.Node, name Text) *Map {
	if name.Empty() {
		b.Failf(at, "<%s> names no artifact; its name is empty", at.Name)
	}
	m := b.Map(at)
	m.Put("ref", name)
	return m
}

// TransitionsOf returns the transition elements of an item.
func TransitionsOf(item *element.Node) []*element.Node {
	return item.All("next", "end", "fail", "stop")
}

// Transitions converts those of an item. The dialects differ in what they
// call the attribute for the exit status.
func (b *Builder) Transitions(item *element.Node, exitAttr string, read Reader) property.Value {
	return b.Each(TransitionsOf(item), func(n *element.Node) property.Value {
		m := b.Map(n)
		m.Set("on", b.Scalar(read(n.Attr("on"))))
		if n.Name == "next" {
			m.Set("next", b.Scalar(read(n.Attr("to"))))
		} else {
			m.PutPlain("action", n.Name)
		}
		m.Put("exit-status", read(n.Attr(exitAttr)))
		m.Put("restart", read(n.Attr("restart")))
		return m.Value()
	})
}

// Modes holds the settings that say how a step scales, by their keys in a job file.
type Modes map[string]Text

// The keys of [Modes]: those of a step, and those of its partition.
var (
	StepModes      = []string{"remote", "throttle-limit", "on-failure", "max-runs", "independent"}
	PartitionModes = []string{"grid-size", "lot-size"}
)

// Default gives a setting the value that it has when it is absent or comes out empty.
func (m Modes) Default(key string, fallback Text) { m[key] = m[key].Or(fallback) }

// Scale adds the modes to a step, and its partition, which may be nil.
func (b *Builder) Scale(step, partition *Map, modes Modes) {
	for _, key := range StepModes {
		step.Put(key, modes[key])
	}
	for _, key := range PartitionModes {
		if partition != nil {
			partition.Put(key, modes[key])
		} else if !modes[key].Empty() {
			b.Failf(modes[key].At, "%s needs a step with partitions; add those, or remove it", key)
		}
	}
	step.Set("partition", partition.Value())
}

var wordSeparators = strings.NewReplacer("-", "", "_", "")

// SameName reports whether two names differ only in case, hyphens and underscores.
func SameName(a, b string) bool {
	return strings.EqualFold(wordSeparators.Replace(a), wordSeparators.Replace(b))
}
