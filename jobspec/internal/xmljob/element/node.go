// Package element reads an XML file into a tree that knows its lines, and
// checks that tree against a grammar.
package element

import (
	"fmt"
	"slices"
)

// Node is an element or an attribute. A nil Node is an absent one, and has no
// attributes, children or text.
type Node struct {
	Space, Name string
	Line        int
	// Text is an attribute's value, or all the text directly in an element.
	Text     string
	Attrs    []*Node
	Children []*Node
}

// Attr returns the attribute of that name and no namespace, or nil.
func (n *Node) Attr(name string) *Node {
	if n != nil {
		for _, a := range n.Attrs {
			if a.Name == name && a.Space == "" {
				return a
			}
		}
	}
	return nil
}

// Value returns the text of n.
func (n *Node) Value() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// All returns the children that have one of the names, in order.
func (n *Node) All(names ...string) []*Node {
	var found []*Node
	if n != nil {
		for _, child := range n.Children {
			if slices.Contains(names, child.Name) {
				found = append(found, child)
			}
		}
	}
	return found
}

// Child returns the first child that has one of the names, or nil.
func (n *Node) Child(names ...string) *Node {
	if found := n.All(names...); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Errorf returns an [*Error] on the line of n.
func (n *Node) Errorf(format string, args ...any) error { return errorf(n.Line, format, args...) }

// Error is a mistake in a file.
type Error struct {
	Line int
	Err  error
}

func errorf(line int, format string, args ...any) error {
	return &Error{line, fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }
