// Package csv reads delimited files as people save them, and writes them.
package csv

import (
	"errors"
	"unicode"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

const name = "csv"

// ReaderConfig holds the reader's properties. Most files need only Path and Types.
type ReaderConfig struct {
	Path          []property.Path           `prop:"path,required" doc:"A file, a glob or a list of these. Files ending in .gz or .zst are decompressed."`
	Types         property.Map[record.Kind] `doc:"The type of each column that is not text: int, decimal, float, bool, date, datetime, timestamp, bytes or json."`
	AllowMissing  bool                      `doc:"Read nothing, and do not fail, where a path matches no file."`
	Columns       []string                  `doc:"The names of all columns. A header must have the same, in any order; without a header they name the fields in order."`
	Header        *bool                     `doc:"Whether the first row names the columns. Left out, it does, and a first row that looks like data is an error."`
	SkipLines     *int                      `doc:"The number of lines before the header or the first record. Left out, title rows above a header are recognised."`
	Delimiter     string                    `doc:"The character between fields, or tab. Left out, comma, semicolon, tab and bar are recognised."`
	Encoding      string                    `doc:"The character set of files without a byte order mark, such as windows-1252. Left out, UTF-8."`
	DecimalMark   string                    `enum:"point,comma" doc:"The decimal mark, for numbers such as 1,234 where the file does not show it."`
	DateOrder     string                    `enum:"dmy,mdy,ymd" doc:"The order of day, month and year, for dates such as 03/04/2026 where the file does not show it, and for two-digit years."`
	NullValues    []string                  `doc:"Unquoted values that stand for NULL, such as N/A, beside the empty field."`
	KeepEmptyRows bool                      `doc:"Read a row of only delimiters as a record of NULLs, and do not ignore it."`
	HeaderRecord  []Field                   `doc:"The fields of a control record above the column names. Each file is checked against it before any is loaded."`
	Trailer       []Field                   `doc:"The fields of a control record that ends each file. Each file is checked against it before any is loaded."`
}

// WriterConfig holds the writer's properties.
type WriterConfig struct {
	Path         property.Path `prop:"path,required" doc:"The file to write. One ending in .gz or .zst is compressed."`
	Columns      []string      `doc:"The columns to write, in order and as the header spells them. Left out, all."`
	Header       *bool         `default:"true" doc:"Whether the first line names the columns."`
	Delimiter    string        `default:"," doc:"The character between fields, or tab."`
	LineEnd      string        `default:"lf" enum:"lf,crlf" doc:"What ends each record."`
	Encoding     string        `doc:"The character set, such as windows-1252. Left out, UTF-8."`
	BOM          bool          `doc:"Start the file with a byte order mark, by which Excel recognises UTF-8."`
	Spreadsheet  bool          `doc:"Put an apostrophe before text that a spreadsheet would run as a formula."`
	Roll         *Roll         `doc:"Divides the output into numbered files: out-00001.csv, or the path with the number for {part}."`
	Manifest     property.Path `doc:"A JSON file that lists each file with its records, size and SHA-256, and appears last."`
	HeaderRecord []Field       `doc:"The fields of a control record above the column names of each file."`
	Trailer      []Field       `doc:"The fields of a control record that ends each file."`
}

// Field is a constant or a total in a header record or trailer.
type Field = textfile.Content

// Roll says when a file is full.
type Roll = textfile.Roll

// Artifacts returns the reader and the writer, both named csv.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Reader(name, newReader).WithDoc("Reads delimited files, and splits itself by file or into ranges of one file."),
		plugins.Writer(name, newWriter).WithDoc("Writes a delimited file, which appears only when it is complete."),
	}
}

// Read refers to the reader from a job that is defined in Go.
func Read(config ReaderConfig) plugins.Ref { return plugins.Use(name, config) }

// Write refers to the writer from a job that is defined in Go.
func Write(config WriterConfig) plugins.Ref { return plugins.Use(name, config) }

func parseDelimiter(text string) (byte, error) {
	if text == "tab" || text == `\t` {
		return '\t', nil
	}
	if len(text) != 1 || !canDelimit(text[0]) {
		return 0, property.At(errors.New("expected tab, or one ASCII character that is no letter, digit, quote or line end"), "delimiter")
	}
	return text[0], nil
}

func canDelimit(c byte) bool {
	return c > 0 && c < unicode.MaxASCII && c != quote && c != '\r' && c != '\n' &&
		!unicode.IsLetter(rune(c)) && !unicode.IsDigit(rune(c))
}
