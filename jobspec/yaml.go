package jobspec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/millrace/millrace/plugins/property"
)

// Limits of a job file, with its aliases written out.
const (
	maxValues = 500_000
	maxDepth  = 64
)

// converter keeps every scalar as the text that was typed, with its line.
type converter struct {
	file   string
	values int
}

func (c *converter) errorf(line int, format string, args ...any) error {
	return &Error{c.file, line, fmt.Errorf(format, args...)}
}

func (c *converter) document(data []byte) (root property.Value, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return root, c.syntaxError(data, err)
		}
		value, err := c.value(node.Content[0], 0)
		switch {
		case err != nil:
			return root, err
		case value.Shape != property.Unset && root.Shape != property.Unset:
			return root, c.errorf(value.Line, "a second document starts here; keep one job in each file")
		case value.Shape != property.Unset:
			root = value
		}
	}
	if root.Shape != property.Mapping {
		return root, c.errorf(max(root.Line, 1), "expected a job, which starts with `job: NAME` and `steps:`")
	}
	return root, nil
}

func (c *converter) syntaxError(data []byte, err error) error {
	located, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return c.errorf(0, "%w", err)
	}
	line, hint := located.Mark.Line, ""
	if lines := bytes.Split(data, []byte("\n")); line >= 1 && line <= len(lines) {
		switch text := lines[line-1]; {
		case bytes.ContainsRune(bytes.Join(lines[max(line-2, 0):line], nil), '\u00a0'):
			hint = "; this line or the one before has a no-break space, where YAML needs a plain one"
		case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
			hint = "; indent with spaces, not tabs"
		case bytes.Contains(text, []byte("${")) && bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) > bytes.Count(text, []byte("${")):
			hint = `; inside { } and [ ], put quotes around a value with a variable: "${name}"`
		case bytes.Count(text, []byte(": ")) > 1:
			hint = "; put quotes around a value that holds a colon and a space"
		}
	}
	return c.errorf(line, "this is not YAML: %s%s", located.Message, hint)
}

func (c *converter) value(node *yaml.Node, depth int) (property.Value, error) {
	v := property.Value{Line: node.Line}
	if c.values++; c.values > maxValues || depth > maxDepth {
		return v, c.errorf(node.Line, "a job file may hold %d values, nested %d deep", maxValues, maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		v.Shape = property.List
		for _, child := range node.Content {
			item, err := c.value(child, depth+1)
			if err != nil {
				return v, err
			}
			v.Items = append(v.Items, item)
		}
	default:
		if node.Style&yaml.TaggedStyle != 0 && node.ShortTag() != "!!str" {
			return v, c.errorf(node.Line, "YAML takes %s for a tag; put quotes around a value that starts with !", node.Tag)
		}
		if node.ShortTag() != "!!null" {
			v.Shape, v.Text = property.Scalar, node.Value
		}
	}
	return v, nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (property.Value, error) {
	v := property.Value{Shape: property.Mapping, Line: node.Line}
	lines := map[string]int{}
	var merged []property.Entry
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		value, err := c.value(pair[1], depth+1)
		switch {
		case err != nil:
			return v, err
		case key.Kind != yaml.ScalarNode:
			return v, c.errorf(key.Line, "expected a plain key")
		case key.ShortTag() == "!!merge":
			merged = append(merged, value.Entries...)
			for _, item := range value.Items {
				merged = append(merged, item.Entries...)
			}
		case lines[key.Value] > 0:
			return v, c.errorf(key.Line, "the key %q is on line %d already", key.Value, lines[key.Value])
		default:
			value.Line, lines[key.Value] = key.Line, key.Line
			v.Entries = append(v.Entries, property.Entry{Key: key.Value, Value: value})
		}
	}
	merged = slices.DeleteFunc(merged, func(e property.Entry) bool {
		overridden := lines[e.Key] > 0
		lines[e.Key] = node.Line
		return overridden
	})
	v.Entries = append(merged, v.Entries...)
	return v, nil
}
