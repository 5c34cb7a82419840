package nested

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/core/record"
)

// ownText names the text that a record's element holds itself.
const ownText = "#text"

// Namespace says whose a name is.
type Namespace struct {
	URI string
	// Foreign means that the name less its prefix is not this namespace's, and Unsure
	// that it is not known to be another's either.
	Foreign, Unsure bool
}

// Node is a place in a record's tree. Nodes are made as records show them, so a
// name is looked up once in a chunk.
type Node struct {
	Name string
	Namespace
	// Kind is that of the node's column, or empty if it has none. Guessed means that
	// the job has not stated it.
	Kind    record.Kind
	Guessed bool
	// Wanted means that the values inside the node are needed one by one.
	Wanted bool
	// Visit is for a parser to note where it last met the node.
	Visit int
	// Literal is for a parser to note that a tag may spell the name just so.
	Literal bool

	// paths holds the node's path as it is written, less prefixes, and less @ too.
	paths   [3]string
	column  int
	accepts Shape
	// covered means that the node's value is kept or was not asked for.
	covered bool
	// doubtful means that only an Unsure prefix keeps the node from a column.
	doubtful bool
	// seen is what a survey has found here, and plain what of the node's plainest path.
	seen     Shape
	plain    *holder
	parent   *Node
	children map[string]*Node
	// first and next are the child and the sibling that came last time.
	first, next *Node
}

// Path returns the node's path as the record spells it.
func (n *Node) Path() string { return n.paths[0] }

// Child returns the node of that name in parent. previous is the one before it in
// this record, or nil. Most records have the order of the last, and need no map.
func (b *Builder) Child(parent, previous *Node, name []byte) *Node {
	likely := &parent.first
	if previous != nil {
		likely = &previous.next
	}
	if *likely == nil || (*likely).Name != string(name) {
		*likely = b.lookUp(parent, name)
	}
	return *likely
}

// Expected returns the node that [Builder.Child] tries first, or nil.
func Expected(parent, previous *Node) *Node {
	if previous != nil {
		return previous.next
	}
	return parent.first
}

func (b *Builder) lookUp(parent *Node, name []byte) *Node {
	if n := parent.children[string(name)]; n != nil {
		return n
	}
	n := &Node{Name: string(name), parent: parent}
	n.paths = [3]string{n.Name, n.Name, n.Name}
	if b.Qualify != nil {
		if n.Namespace = b.Qualify(parent, n.Name); !n.Foreign {
			n.paths[1] = Local(n.Name)
		}
		n.paths[2] = strings.TrimPrefix(n.paths[1], "@")
	}
	if parent != b.Root {
		for i, step := range n.paths {
			n.paths[i] = parent.paths[i] + "." + step
		}
	}
	b.place(n)
	if n.Unsure && n.column < 0 && !n.Wanted {
		local := Local(n.Name)
		path := strings.TrimSuffix(n.paths[2], strings.TrimPrefix(n.Name, "@")) + strings.TrimPrefix(local, "@")
		_, folded := b.folded[record.Fold(path)]
		marked := strings.TrimSuffix(n.paths[1], n.Name) + local
		_, exact := b.columns[marked]
		n.doubtful = folded || exact || b.parents[path]
	}
	if parent.children == nil {
		parent.children = map[string]*Node{}
	}
	parent.children[n.Name] = n
	return n
}

// place finds the node's column.
func (b *Builder) place(n *Node) {
	named := len(b.selection.Columns) > 0
	n.column, n.covered = -1, named || n.parent != nil && n.parent.covered
	n.Wanted = b.survey != nil && b.selection.Markup || slices.ContainsFunc(n.paths[:], func(path string) bool { return b.parents[path] })
	for _, path := range slices.Backward(n.paths[:]) {
		if column, found := b.columns[path]; found {
			n.column = column
		}
	}
	if n.column < 0 && named {
		if column, found := b.folded[record.Fold(n.paths[2])]; found {
			n.column = column
		}
	}
	if n.column < 0 || b.survey != nil {
		return
	}
	n.Kind, n.Guessed, n.accepts = b.schema[n.column].Kind, b.kinds[n.column] == "", ^Shape(0)
	n.covered = n.covered || n.Kind == record.KindJSON || !b.selection.Markup
	if !n.Guessed {
		return
	}
	switch n.Kind {
	case record.KindText:
		n.accepts = String | Empty
	case record.KindDecimal:
		n.accepts = Number
	case record.KindBool:
		n.accepts = Bool
	}
}

// Column returns a node that stands for the named column, for a value that comes
// from outside the record.
func (b *Builder) Column(name string) *Node {
	path := b.selection.pathOf(name)
	n := &Node{Name: name, paths: [3]string{path, path, path}}
	b.place(n)
	return n
}

// NewVisits returns the first of n numbers for [Node.Visit], above all earlier ones.
func (b *Builder) NewVisits(n int) int {
	b.visits += n
	return b.visits - n + 1
}
