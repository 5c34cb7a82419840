// Package fixed reads and writes files whose fields have fixed widths.
package fixed

import (
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

const name = "fixed"

// Field is a column, a constant, a total or, with none of these, a filler.
type Field struct {
	Name string `doc:"The column. A field with no name, value or total is a filler."`
	Content
	Start       int         `doc:"Where the field starts, from 1. Left out, where the one before it ends."`
	Width       int         `doc:"Its width. Left out, that of its value or format, or up to the next field's start."`
	Type        record.Kind `doc:"int, decimal, float, bool, date, datetime, timestamp, bytes or json. Left out, what places, sign or format imply, or else text when read and the column's type when written."`
	Places      *int        `doc:"The digits of a decimal's fraction. Without a decimal-mark they are implied: 12.50 is 1250. A sum takes both from its column."`
	DecimalMark string      `enum:"point,comma" doc:"The mark that the field holds. Left out, none with places, and otherwise a point."`
	Sign        string      `enum:"leading,trailing,overpunch,leading-overpunch" doc:"Where every number has its sign: in a position of its own, or in its last or first digit. Left out, a minus leads a negative number."`
	Format      string      `doc:"A date's layout, of YYYY, YY, MM, DD, DDD, HH, MM and SS. Left out, 2026-03-04, or digits alone in a date of width 8 or a datetime of 14."`
	Align       string      `enum:"left,right" doc:"Left out, numbers are on the right and all else on the left."`
	Pad         string      `doc:"The character that fills the field. Left out, 0 before a number and otherwise a space."`
}

// Content is a constant or a total.
type Content = textfile.Content

// Records describes the records of a file, to the reader and the writer alike.
type Records struct {
	Fields       []Field `prop:"fields,required" doc:"The fields of a detail record, in order."`
	HeaderRecord []Field `doc:"The fields of a control record that starts each file. A reader checks each file against it before any is loaded."`
	Trailer      []Field `doc:"The fields of a control record that ends each file. A reader checks each file against it before any is loaded."`
	Length       int     `doc:"The length of a record, less its line end. Left out, up to the end of the last field."`
	Unit         string  `enum:"characters,bytes" doc:"What widths count. Bytes are those of the file's encoding. Left out, characters, or bytes with line-end: none."`
	Encoding     string  `doc:"The character set, such as iso-8859-1, shift_jis or ibm037. Left out, UTF-8."`
}

// ReaderConfig holds the reader's properties.
type ReaderConfig struct {
	Path []property.Path `prop:"path,required" doc:"A file, a glob or a list of these. Files ending in .gz or .zst are decompressed."`
	Records
	LineEnd      string   `enum:"lf,crlf,none" doc:"none reads records that have no line ends. Otherwise LF, CRLF, CR and EBCDIC's NL are all recognised."`
	Trimmed      bool     `doc:"Accept lines that have lost their trailing spaces. A line cut short in its last text cannot be told from one."`
	SkipLines    int      `doc:"The number of lines before the header record or the first record."`
	Ignore       []string `doc:"The prefixes of record types to pass over. They are counted as ignored lines."`
	NullValues   []string `doc:"Values that stand for NULL, such as N/A, beside a blank field."`
	AllowMissing bool     `doc:"Read nothing, and do not fail, where a path matches no file."`
}

// WriterConfig holds the writer's properties.
type WriterConfig struct {
	Path property.Path `prop:"path,required" doc:"The file to write. One ending in .gz or .zst is compressed."`
	Records
	LineEnd  string        `default:"lf" enum:"lf,crlf,none" doc:"What ends each record."`
	Roll     *Roll         `doc:"Divides the output into numbered files: out-00001.txt, or the path with the number for {part}."`
	Manifest property.Path `doc:"A JSON file that lists each file with its records, size and SHA-256, and appears last."`
}

// Roll says when a file is full.
type Roll = textfile.Roll

// Artifacts returns the reader and the writer, both named fixed.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Reader(name, newReader).WithDoc("Reads fixed-width files, and splits itself by file or into ranges of one file."),
		plugins.Writer(name, newWriter).WithDoc("Writes a fixed-width file, which appears only when it is complete."),
	}
}

// Read refers to the reader from a job that is defined in Go.
func Read(config ReaderConfig) plugins.Ref { return plugins.Use(name, config) }

// Write refers to the writer from a job that is defined in Go.
func Write(config WriterConfig) plugins.Ref { return plugins.Use(name, config) }
