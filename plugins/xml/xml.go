// Package xml reads XML documents of any size by their record element, and writes them.
package xml

import (
	"context"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/nested"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

const (
	name = "xml"
	// maxDepth bounds the nesting inside a record, and that around it.
	maxDepth = 256
	// textKey stands for an element's own text beside its attributes and children.
	textKey = "#text"
)

// ReaderConfig holds the reader's properties. Most files need only Path, Record and Types.
type ReaderConfig struct {
	Path         []property.Path           `prop:"path,required" doc:"A file, a glob or a list of these. Files ending in .gz or .zst are decompressed."`
	Record       string                    `prop:"record,required" doc:"The element that is one record, such as order, or the end of its path, such as orders/order. Prefixes do not count."`
	Columns      []string                  `doc:"The attributes and elements to read, such as id or address.city; all others are passed over. Left out, those of the first records, and a record with any other is bad."`
	Paths        property.Map[string]      `doc:"More columns, each with the path of its value, such as address/city, amount/@currency or, from an enclosing element, ../@batch."`
	Types        property.Map[record.Kind] `doc:"The type of each column that is not text: int, decimal, float, bool, date, datetime, timestamp, bytes or json."`
	Lists        []string                  `doc:"The names of elements that may repeat, and are read as a JSON array even where there is one. Columns that repeat in the first records need no mention."`
	Sample       textfile.Size             `default:"4MiB" doc:"How much of the input counts as its first records, in equal shares from the start of each file."`
	AllowMissing bool                      `doc:"Read nothing, and do not fail, where a path matches no file."`
	Encoding     string                    `doc:"The character set of files without a byte order mark, such as windows-1252. Left out, the one that the file declares, or UTF-8."`
	DecimalMark  string                    `enum:"point,comma" doc:"The decimal mark, for numbers such as 1,234."`
	DateOrder    string                    `enum:"dmy,mdy,ymd" doc:"The order of day, month and year, for dates such as 03/04/2026 and for two-digit years."`
	NullValues   []string                  `doc:"Values that stand for NULL, such as N/A."`
}

// WriterConfig holds the writer's properties.
type WriterConfig struct {
	Path       property.Path `prop:"path,required" doc:"The file to write. One ending in .gz or .zst is compressed."`
	Root       string        `default:"records" doc:"The element around the records, or a path of several such as export/orders."`
	Record     string        `default:"record" doc:"The element of one record."`
	Columns    []string      `doc:"The columns to write, in order and as the file spells them. Left out, all."`
	Attributes []string      `doc:"Those of the columns that are attributes of the record. The others are its child elements."`
	Namespace  string        `doc:"The default namespace of the document."`
	Nil        bool          `doc:"Write a NULL element with xsi:nil, and do not leave it out."`
	Encoding   string        `doc:"The character set, such as iso-8859-1. Left out, UTF-8."`
	Roll       *Roll         `doc:"Divides the output into numbered documents: out-00001.xml, or the path with the number for {part}."`
	Manifest   property.Path `doc:"A JSON file that lists each file with its records, size and SHA-256, and appears last."`
}

// Roll says when a file is full.
type Roll = textfile.Roll

// Artifacts returns the reader and the writer, both named xml.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Reader(name, newReader).WithDoc("Reads XML by its record element, and splits itself by file or into ranges of one file."),
		plugins.Writer(name, newWriter).WithDoc("Writes an XML document, which appears only when it is complete."),
	}
}

// Read refers to the reader from a job that is defined in Go.
func Read(config ReaderConfig) plugins.Ref { return plugins.Use(name, config) }

// Write refers to the writer from a job that is defined in Go.
func Write(config WriterConfig) plugins.Ref { return plugins.Use(name, config) }

func newReader(ctx context.Context, c ReaderConfig) (artifact.Reader, error) {
	f := format{pattern: localSteps(strings.TrimLeft(c.Record, "/"))}
	if slices.ContainsFunc(f.pattern, func(step string) bool { return !isName(step) }) {
		return nil, property.Errorf("record", "expected an element's name, such as order, or a path such as orders/order")
	}
	for _, list := range c.Lists {
		if !isName(nested.Local(list)) {
			return nil, property.Errorf("lists", "expected the names of elements, and not %q", list)
		}
		f.lists = append(f.lists, nested.Local(list))
	}
	paths := slices.Clone(c.Paths)
	for i, pick := range paths {
		switch {
		case strings.HasPrefix(pick.Value, "../"):
			f.enclosing = append(f.enclosing, pick)
		case pick.Value == ".":
			paths[i].Value = textKey
		case pick.Value == "" || pick.Value[0] == '/' || strings.ContainsAny(pick.Value, "[(*"):
			return nil, property.At(errNoPath, "paths", pick.Key)
		default:
			paths[i].Value = strings.ReplaceAll(strings.TrimPrefix(pick.Value, "./"), "/", ".")
		}
	}
	input := textfile.Input{Paths: c.Path, AllowMissing: c.AllowMissing, Encoding: c.Encoding}
	if c.Encoding == "" {
		input.Declared = declaredEncoding
	}
	return nested.NewReader(ctx, input, f, nested.Selection{
		Columns: c.Columns, Paths: paths, Types: c.Types, Sample: c.Sample,
		DecimalMark: c.DecimalMark, DateOrder: c.DateOrder, NullValues: c.NullValues, Markup: true,
	})
}

func localSteps(path string) []string {
	steps := strings.Split(path, "/")
	for i := range steps {
		steps[i] = nested.Local(steps[i])
	}
	return steps
}
