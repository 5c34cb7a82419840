// Package json reads and writes JSON Lines, and arrays of objects, as streams.
package json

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
	arrayName = "json"
	linesName = "jsonl"
)

// ReaderConfig holds the properties of both readers. Most files need only Path.
type ReaderConfig struct {
	Path         []property.Path           `prop:"path,required" doc:"A file, a glob or a list of these. Files ending in .gz or .zst are decompressed."`
	Records      string                    `doc:"The keys that lead to the array of records, such as data.items. Left out, the file is an array, or one object after another."`
	Columns      []string                  `doc:"The keys to read, or paths such as address.city; all others are passed over. Left out, the keys of the first records, and a record with any other is bad."`
	Paths        property.Map[string]      `doc:"More columns, each with the path of its value, such as address.city or tags.0."`
	Types        property.Map[record.Kind] `doc:"The type of a column: text, int, decimal, float, bool, date, datetime, timestamp, bytes or json. Left out, text, decimal, bool or json, as the first records show."`
	Sample       textfile.Size             `default:"4MiB" doc:"How much of the input counts as its first records, in equal shares from the start of each file."`
	AllowMissing bool                      `doc:"Read nothing, and do not fail, where a path matches no file."`
	Encoding     string                    `doc:"The character set of files without a byte order mark, such as windows-1252. Left out, UTF-8."`
	DecimalMark  string                    `enum:"point,comma" doc:"The decimal mark of numbers that are written as strings, such as 1,234."`
	DateOrder    string                    `enum:"dmy,mdy,ymd" doc:"The order of day, month and year, for dates such as 03/04/2026 and for two-digit years."`
	NullValues   []string                  `doc:"Strings that stand for NULL, such as N/A."`
}

// WriterConfig holds the properties of both writers.
type WriterConfig struct {
	Path      property.Path `prop:"path,required" doc:"The file to write. One ending in .gz or .zst is compressed."`
	Columns   []string      `doc:"The columns to write, in order and as the keys spell them. Left out, all."`
	Records   string        `doc:"For json only: the keys under which the array stands, such as data.items. Left out, the file is the array."`
	OmitNulls bool          `doc:"Leave out the key of a NULL, and do not write null."`
	Roll      *Roll         `doc:"Divides the output into numbered files, each complete in itself: out-00001.json, or the path with the number for {part}."`
	Manifest  property.Path `doc:"A JSON file that lists each file with its records, size and SHA-256, and appears last."`
}

// Roll says when a file is full.
type Roll = textfile.Roll

// Artifacts returns the readers and the writers named json and jsonl.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Reader(arrayName, readerOf(true)).WithDoc("Reads the objects of a JSON array, and splits itself by file or into ranges of one file."),
		plugins.Reader(linesName, readerOf(false)).WithDoc("Reads JSON Lines, and splits itself by file or into ranges of one file."),
		plugins.Writer(arrayName, writerOf(true)).WithDoc("Writes a JSON array of objects, which appears only when it is complete."),
		plugins.Writer(linesName, writerOf(false)).WithDoc("Writes JSON Lines. The file appears only when it is complete."),
	}
}

// Read refers to the reader json from a job that is defined in Go.
func Read(config ReaderConfig) plugins.Ref { return plugins.Use(arrayName, config) }

// ReadLines refers to the reader jsonl from a job that is defined in Go.
func ReadLines(config ReaderConfig) plugins.Ref { return plugins.Use(linesName, config) }

// Write refers to the writer json from a job that is defined in Go.
func Write(config WriterConfig) plugins.Ref { return plugins.Use(arrayName, config) }

// WriteLines refers to the writer jsonl from a job that is defined in Go.
func WriteLines(config WriterConfig) plugins.Ref { return plugins.Use(linesName, config) }

func readerOf(array bool) func(context.Context, ReaderConfig) (artifact.Reader, error) {
	return func(ctx context.Context, c ReaderConfig) (artifact.Reader, error) {
		keys, err := splitKeys(c.Records)
		if err != nil {
			return nil, err
		}
		input := textfile.Input{Paths: c.Path, AllowMissing: c.AllowMissing, Encoding: c.Encoding}
		return nested.NewReader(ctx, input, format{array: array, keys: keys}, nested.Selection{
			Columns: c.Columns, Paths: c.Paths, Types: c.Types, Sample: c.Sample,
			DecimalMark: c.DecimalMark, DateOrder: c.DateOrder, NullValues: c.NullValues,
		})
	}
}

func splitKeys(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	keys := strings.Split(path, ".")
	if slices.Contains(keys, "") {
		return nil, property.Errorf("records", "expected keys with dots between them, such as data.items")
	}
	return keys, nil
}
