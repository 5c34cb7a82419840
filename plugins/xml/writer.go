package xml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

const (
	xsiNamespace = ` xmlns:xsi="` + xsiURI + `"`
	xsiNil       = ` xsi:nil="true"/>`
)

// writer implements artifact.FileWriter.
type writer struct {
	*textfile.Sink
	config               WriterConfig
	header, trailer      []byte
	attributes, elements []outColumn
}

type outColumn struct {
	record.Field
	index int // in the batch
	tag   string
}

func newWriter(_ context.Context, c WriterConfig) (artifact.Writer, error) {
	if err := checkName(c.Record); err != nil {
		return nil, property.At(err, "record")
	}
	w := &writer{config: c, header: fmt.Appendf(nil, "<?xml version=\"1.0\" encoding=%q?>\n", cmp.Or(c.Encoding, "UTF-8"))}
	var declarations []byte
	var err error
	if c.Namespace != "" {
		if declarations, err = appendAttribute(nil, "xmlns", c.Namespace); err != nil {
			return nil, property.At(err, "namespace")
		}
	}
	if c.Nil {
		declarations = append(declarations, xsiNamespace...)
	}
	for root := range strings.SplitSeq(c.Root, "/") {
		if err := checkName(root); err != nil {
			return nil, property.At(err, "root")
		}
		w.header, declarations = fmt.Appendf(w.header, "<%s%s>\n", root, declarations), nil
		w.trailer = fmt.Appendf(nil, "</%s>\n%s", root, w.trailer)
	}
	if w.Sink, err = textfile.NewSink(textfile.Destination{Path: c.Path, Encoding: c.Encoding, Roll: c.Roll, Manifest: c.Manifest}); err != nil {
		return nil, err
	}
	return w, nil
}

func (w *writer) Bind(_ context.Context, setup artifact.Setup) (artifact.Traits, error) {
	names, indexes, err := nested.Pick(setup.Schema, w.config.Columns)
	if err != nil {
		return artifact.Traits{}, err
	}
	written := make(record.Schema, len(names))
	for i, name := range names {
		written[i].Name = name
	}
	stated := make([]bool, len(names))
	for i, name := range w.config.Attributes {
		at, err := written.Find(name)
		if err != nil && len(names) > 0 {
			return artifact.Traits{}, property.At(err, "attributes", strconv.Itoa(i))
		} else if err == nil {
			stated[at] = true
		}
	}
	w.attributes, w.elements = nil, nil
	for i, index := range indexes {
		if err := w.add(outColumn{setup.Schema[index], index, names[i]}, stated[i]); err != nil {
			return artifact.Traits{}, property.Errorf("columns", "%w; rename the column, or leave it out", err)
		}
	}
	if err := w.Output().Check(w.config.Record + strings.Join(names, "")); err != nil {
		return artifact.Traits{}, property.At(err, "encoding")
	}
	return w.Use(setup.Schema, textfile.Format{
		Records: w.appendRecords, Columns: indexes,
		Header:  func(textfile.Totals) ([]byte, error) { return w.header, nil },
		Trailer: func(textfile.Totals) ([]byte, error) { return w.trailer, nil },
	})
}

func (w *writer) add(c outColumn, isAttribute bool) error {
	var marked bool
	if c.tag, marked = strings.CutPrefix(c.tag, "@"); !marked && !isAttribute {
		if w.elements = append(w.elements, c); c.tag == textKey {
			return nil
		}
		return checkName(c.tag)
	}
	if slices.ContainsFunc(w.attributes, func(other outColumn) bool { return other.tag == c.tag }) {
		return fmt.Errorf("the attribute %q is there twice", c.tag)
	}
	w.attributes = append(w.attributes, c)
	return checkName(c.tag)
}

// appendRecords gives each record a line.
func (w *writer) appendRecords(dst []byte, batch record.Batch, start, end int) (_ []byte, err error) {
	for row := start; row < end; row++ {
		dst = append(append(dst, '<'), w.config.Record...)
		for i := range w.attributes {
			c := &w.attributes[i]
			if value, present := batch[c.index].At(row); !present {
				continue
			} else if dst, err = appendAttribute(dst, c.tag, value); err != nil {
				return nil, nested.Refuse(row, c.Name, value, err)
			}
		}
		dst = append(dst, '>')
		for i := range w.elements {
			c := &w.elements[i]
			value, present := batch[c.index].At(row)
			if dst, err = w.appendColumn(dst, c, value, present); err != nil {
				return nil, nested.Refuse(row, c.Name, value, err)
			}
		}
		dst = append(appendEndTag(dst, w.config.Record), '\n')
	}
	return dst, nil
}

func (w *writer) appendColumn(dst []byte, c *outColumn, value string, present bool) ([]byte, error) {
	switch {
	case c.tag == textKey:
		return appendEscaped(dst, value, inElement)
	case !present && w.config.Nil:
		return append(append(append(dst, '<'), c.tag...), xsiNil...), nil
	case !present:
		return dst, nil
	case c.Kind == record.KindJSON:
		return appendJSON(dst, c.tag, value)
	}
	return appendElement(dst, c.tag, value)
}
