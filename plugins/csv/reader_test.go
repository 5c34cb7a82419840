package csv

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

func encoded(t tester, e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	must(t, err)
	return out
}

func TestFilesAsPeopleSaveThemReadLikeACleanOne(t *testing.T) {
	const (
		header = "id,booked,amount,memo\n"
		body   = "1,2026-03-25,1234.50,Zürich\n2,2026-03-04,-7.25,\"a, \"\"b\"\"\"\n"
		clean  = header + body
	)
	want := []string{"1|2026-03-25|1234.50|Zürich", `2|2026-03-04|-7.25|a, "b"`}
	delimited := func(by string) string {
		return strings.NewReplacer(", ", ", ", ",", by).Replace(clean)
	}
	for name, c := range map[string]struct {
		text    string
		config  ReaderConfig
		ignored int
	}{
		"clean":            {text: clean},
		"no last line end": {text: strings.TrimSuffix(clean, "\n")},
		"CRLF":             {text: strings.ReplaceAll(clean, "\n", "\r\n")},
		"CR":               {text: strings.ReplaceAll(clean, "\n", "\r")},
		"CRCRLF":           {text: strings.ReplaceAll(clean, "\n", "\r\r\n")},
		"mark":             {text: "\uFEFF" + clean},
		"mark and quote":   {text: "\uFEFF\"id\"" + clean[2:]},
		"UTF-16":           {text: encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean)},
		"Windows-1252":     {text: encoded(t, charmap.Windows1252, clean), config: ReaderConfig{Encoding: "windows-1252"}},
		"mark over config": {text: "\uFEFF" + clean, config: ReaderConfig{Encoding: "windows-1252"}},
		"EBCDIC": {
			text: encoded(t, charmap.CodePage037, strings.ReplaceAll(clean, "\n", "\u0085")), config: ReaderConfig{Encoding: "ibm037"},
		},
		"semicolons":          {text: delimited(";")},
		"tabs":                {text: delimited("\t")},
		"stated delimiter":    {text: delimited("^"), config: ReaderConfig{Delimiter: "^"}},
		"sep line":            {text: "sep=^\n" + delimited("^"), ignored: 1},
		"padded":              {text: delimited(", ")},
		"padded but a quote":  {text: strings.Replace(delimited(", "), `, "a`, `,"a`, 1)},
		"trailing delimiters": {text: strings.ReplaceAll(clean, "\n", ",\n")},
		"titles":              {text: "Ledger,,,\nMarch 2026\n\n" + clean, ignored: 3},
		"stated titles":       {text: "a,b,c,d\n" + clean, config: ReaderConfig{SkipLines: new(1)}, ignored: 1},
		"empty rows":          {text: header + "\n,,,\n" + body + " \n,,,", ignored: 4},
		"header's spelling":   {text: "ID, Booked ,AMOUNT,Memo\n" + body},
		"no header":           {text: body, config: ReaderConfig{Header: new(false), Columns: []string{"id", "booked", "amount", "memo"}}},
		"other order": {
			text:   "memo,amount,booked,id\nZürich,1234.50,2026-03-25,1\n\"a, \"\"b\"\"\",-7.25,2026-03-04,2\n",
			config: ReaderConfig{Columns: []string{"id", "booked", "amount", "memo"}},
		},
		"German":   {text: "id;booked;amount;memo\n1;25.03.2026;1.234,50 €;Zürich\n2;04.03.2026;7,25-;\"a, \"\"b\"\"\"\n"},
		"American": {text: header + "1.0,3/25/2026,\"$1,234.50\",Zürich\n2.0,3/4/2026 12:00 AM,(7.25),\"a, \"\"b\"\"\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c.config.Types = ledgerTypes
			if got := newFolder(t, c.config, c.text).readAll(t); !slices.Equal(got.Records, want) || got.Ignored != c.ignored {
				t.Errorf("got %q, and %d ignored lines", got.Records, got.Ignored)
			}
		})
	}
}

func TestEmptyValues(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		config ReaderConfig
		want   string
	}{
		"NULL and empty text": {text: "a,b,c\n,\"\", \n", config: ReaderConfig{KeepEmptyRows: true}, want: "∅|| "},
		"typed":               {text: "a,b,c\n\"\", ,x\n", config: ReaderConfig{Types: types("a:int b:date")}, want: "∅|∅|x"},
		"null-values":         {text: "a,b\nN/A,\"N/A\"\n", config: ReaderConfig{NullValues: []string{"N/A"}}, want: "∅|N/A"},
		"kept row":            {text: "a,b\n,\n\n", config: ReaderConfig{KeepEmptyRows: true}, want: "∅|∅"},
		"single column":       {text: "a\nx\n\ny\n", want: "x;∅;y"},
		"header only":         {text: "a,b\n"},
		"empty file":          {config: ReaderConfig{Columns: []string{"a"}}},
		"no file":             {config: ReaderConfig{Path: []property.Path{"*.tsv"}, AllowMissing: true}},
	} {
		t.Run(name, func(t *testing.T) {
			if got := strings.Join(newFolder(t, c.config, c.text).readAll(t).Records, ";"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestABadRecordNamesItsPlaceColumnAndValueAndCostsNoOther(t *testing.T) {
	good := "1,2026-03-04,1.50,\"two\nlines\"\n" + strings.Repeat("1,2026-03-04,1.50,x\n", 20)
	for line, want := range map[string]string{
		"x,2026-03-04,1.50,m":           `column "id": value "x": not a whole number`,
		"1e5,2026-03-04,1.50,m":         `column "id": value "1e5": a whole number with an exponent`,
		"1,2026-02-30,1.50,m":           `column "booked": value "2026-02-30": there is no such day`,
		"1,03/04/2026,1.50,m":           `column "booked": value "03/04/2026": the day or the month could come first; set ` + "`date-order`",
		"1,2026-03-04,N/A,m":            `column "amount": value "N/A": not a decimal number; if it means no value`,
		`1,2026-03-04,"1,5",m`:          `column "amount": value "1,5": has a decimal comma`,
		"1,2026-03-04,1.50,Z\xfcrich":   `column "memo": value "Z\xfcrich": the text is not UTF-8; set ` + "`encoding`",
		`1,2026-03-04,1.50,5" nail`:     `column "memo": value "5\" nail": a quote inside an unquoted value`,
		`1,2026-03-04,1.50,"open`:       `column "memo": value "\"open": a quote opens and is not closed`,
		`1,2026-03-04,1.50,"a"b`:        `column "memo": value "\"a\"b": text after the closing quote`,
		"1,2026-03-04,1.50,a\rb":        `column "memo": value "a\rb": a line break of another kind`,
		"1,2026-03-04":                  `expected 4 fields, found 2 in "1,2026-03-04"`,
		"1,2026-03-04,1.50,milk, bread": `expected 4 fields, found 5 in "1,2026-03-04,1.50,milk, bread"; put a value that holds "," in quotes`,
	} {
		got := newFolder(t, ReaderConfig{Types: ledgerTypes}, "id,booked,amount,memo\n"+good+line+"\n"+good).readAll(t)
		bad := slices.IndexFunc(got.Records, func(r string) bool { return r[0] == '!' })
		if bad != 21 || len(got.Records) != 43 || !slices.Equal(got.Records[:bad], got.Records[bad+1:]) {
			t.Errorf("%q: got %q", line, got.Records)
		} else if got.Places[bad] != "in.csv:24" || !strings.HasPrefix(got.Records[bad], "!"+want) {
			t.Errorf("%q: got %s: %s", line, got.Places[bad], got.Records[bad])
		}
	}
}

func TestAFileThatCannotBeReadNamesTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		config ReaderConfig
		want   string
	}{
		"empty":           {want: "in.csv is empty"},
		"missing":         {config: ReaderConfig{Path: []property.Path{"other.csv"}}, want: "allow-missing"},
		"folder":          {config: ReaderConfig{Path: []property.Path{"."}}, want: "is a folder"},
		"workbook":        {text: "PK\x03\x04abc", want: "save the sheet as CSV"},
		"compressed":      {text: "\x1f\x8babc", want: "end its name with .gz"},
		"bare UTF-16":     {text: "a\x00,\x00b\x00\n\x00", want: "utf-16le"},
		"Latin-1 header":  {text: "a,Z\xfcrich\n", want: "in.csv: line 1: the text is not UTF-8"},
		"no header":       {text: "1,2.5\n2,3.5\n", want: "`header: false`"},
		"name twice":      {text: "a,a\nx,y\n", want: `"a" is named twice`},
		"two delimiters":  {text: "a,b;c\nx,y;z\n", want: "set `delimiter`"},
		"title or header": {text: "Ledger,,\na,b,c\nx,y,z\n", want: "set `skip-lines`"},
		"unknown type":    {text: "id,amount\n1,2\n", config: ReaderConfig{Types: types("amont:int")}, want: `unknown column "amont"`},
		"lacks a column":  {text: "a,b\nx,y\n", config: ReaderConfig{Columns: []string{"a", "b", "c"}}, want: `it lacks "c"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newFolder(t, c.config, c.text).reader(t).Schema(t.Context())
			wantError(t, err, c.want)
		})
	}
}

func TestBadPropertiesAreRefusedWithoutAFile(t *testing.T) {
	path := []property.Path{"in.csv"}
	for want, config := range map[string]ReaderConfig{
		"delimiter":  {Path: path, Delimiter: "ab"},
		"skip-lines": {Path: path, SkipLines: new(-1)},
		"columns":    {Path: path, Columns: []string{"a", "a"}},
		"encoding":   {Path: path, Encoding: "latin-99"},
	} {
		_, err := plugins.Make[artifact.Reader](t.Context(), Artifacts()[0], Read(config).Properties)
		wantError(t, err, want)
	}
}

func TestALaterFileMustHaveTheSameColumns(t *testing.T) {
	f := newFolder(t, ReaderConfig{Path: []property.Path{"*.csv"}}, "id,v\n1,a\n")
	f.put(t, "later.csv", "id,w\n2,b\n")
	_, err := f.run(t, artifact.Start{Schema: f.schema(t)}, artifact.Limit{}, allCuts)
	if wantError(t, err, "later.csv: its header differs"); !fault.Fatal.Has(err) {
		t.Errorf("class %v", fault.ClassOf(err))
	}
}

func TestLongRecords(t *testing.T) {
	long := strings.Repeat("0123456789abcde\n", maxRecord/16/8)
	f := newFolder(t, ReaderConfig{}, "id,v\n"+numbered(0, 20000)+"7,\""+long+"\"\n8,"+strings.Repeat("x", maxRecord)+"\n9,v\n")
	r, schema := f.reader(t), f.schema(t)
	must(t, r.Open(t.Context(), artifact.Start{Schema: schema}))
	cut, err := r.Next(t.Context(), artifact.Limit{})
	must(t, err)
	got := decode(t, r, schema, cut.Format, cut.Raw)[20000:]
	if want := []string{"7|" + long, "!the record is longer than 16 MiB", "9|v"}; !slices.Equal(got, want) {
		t.Errorf("got %.40q", got)
	}
}

func TestDecodeRefusesAForeignFormat(t *testing.T) {
	for _, format := range []string{"", "\x01\x01\x7f", "\x01\x01\x00\x80"} {
		_, _, err := new(decoder).Decode(t.Context(), record.Schema{{Name: "a"}}, []byte(format), []byte("x\n"))
		if !fault.Fatal.Has(err) {
			t.Errorf("%q: got %v", format, err)
		}
	}
}

func TestDecodeDoesNotAllocateForEachRecord(t *testing.T) {
	f := newFolder(t, ReaderConfig{Types: ledgerTypes}, ledgerText(t, 5000))
	r, schema := f.reader(t), f.schema(t)
	must(t, r.Open(t.Context(), artifact.Start{Schema: schema}))
	cut, err := r.Next(t.Context(), artifact.Limit{})
	must(t, err)
	if _, err := r.Next(t.Context(), artifact.Limit{}); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v after the last record", err)
	}
	allocations := testing.AllocsPerRun(5, func() {
		_, _, err := r.Decode(context.Background(), schema, cut.Format, cut.Raw)
		must(t, err)
	})
	if allocations > 50 {
		t.Errorf("%v allocations for %d records", allocations, cut.Count)
	}
}
