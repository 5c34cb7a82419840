package fixed

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

func one(field string) string { return "fields: [{name: v, " + field + "}]" }

func TestValuesAreWrittenAndReadBack(t *testing.T) {
	for _, c := range []struct{ field, value, stored string }{
		{"width: 5", " ab", " ab  "},
		{"width: 5, align: right, pad: '*'", "é", "****é"},
		{"width: 5, type: int", "-42", "-0042"},
		{"width: 5, type: int, pad: ' '", "-42", "  -42"},
		{"width: 5, type: int", "0", "00000"},
		{"width: 5, type: int", "∅", "     "},
		{"width: 6, places: 2", "12.50", "001250"},
		{"width: 2, places: 2", "0.05", "05"},
		{"width: 6, places: 2, sign: leading", "12.50", "+01250"},
		{"width: 6, places: 2, sign: trailing", "-12.50", "01250-"},
		{"width: 6, places: 2, sign: overpunch", "-12.51", "00125J"},
		{"width: 6, places: 2, sign: overpunch", "12.50", "00125{"},
		{"width: 4, type: int, sign: leading-overpunch", "-12", "}012"},
		{"width: 7, places: 2, decimal-mark: comma", "-12.50", "-012,50"},
		{"width: 7, type: decimal", "1.234", "001.234"},
		{"width: 8, type: date", "2026-03-04", "20260304"},
		{"width: 10, type: date", "2026-03-04", "2026-03-04"},
		{"format: dd.MM.yy", "1999-03-04", "04.03.99"},
		{"format: MM/DD/YYYY", "2024-02-29", "02/29/2024"},
		{"format: YYYYDDD", "2024-12-31", "2024366"},
		{"format: 'yyyy-MM-dd HH:mm'", "2026-03-04T15:06:00", "2026-03-04 15:06"},
		{"width: 14, type: datetime", "2026-03-04T15:06:07", "20260304150607"},
		{"width: 5, type: bool", "true", "true "},
	} {
		stored, err := write(t, one(c.field), record.KindText, c.value)
		wantOutcome(t, stored, err, c.stored+"\n")
		lines, _, err := read(t, t.TempDir(), one(c.field), c.stored+"\n", 1, 0)
		wantOutcome(t, strings.Join(lines, " / "), err, c.value)
	}
}

func TestAnyNumberSurvivesEverySign(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		field := "width: 22, places: 3" + rapid.SampledFrom([]string{"", ", sign: leading", ", sign: trailing", ", sign: overpunch", ", sign: leading-overpunch"}).Draw(t, "sign") +
			rapid.SampledFrom([]string{"", ", pad: ' '", ", align: left", ", decimal-mark: comma"}).Draw(t, "more")
		number := decimal.New(rapid.Int64().Draw(t, "digits"), 3).String()
		stored, err := write(t, one(field), record.KindDecimal, number)
		must(t, err)
		if lines, _, err := read(t, dir, one(field), stored, 1, 0); err != nil || lines[0] != number {
			t.Fatalf("%q reads as %q, %v", stored, lines, err)
		}
	})
}

func TestWhatDoesNotFitIsNotWritten(t *testing.T) {
	for _, c := range []struct {
		properties  string
		kind        record.Kind
		value, want string
	}{
		{one("width: 3"), record.KindText, "abcd", "!it takes 4 characters, and the field has 3"},
		{one("width: 3") + ", unit: bytes", record.KindText, "éé", "!it takes 4 bytes"},
		{one("width: 5") + ", unit: bytes, encoding: shift_jis, line-end: none", record.KindText, "日本", "\x93\xfa\x96\x7b "},
		{one("width: 3") + ", encoding: ibm037, line-end: none", record.KindInt, "7", "\xf0\xf0\xf7"},
		{one("width: 3") + ", encoding: latin1", record.KindText, "日", "!has no character"},
		{one("width: 3"), record.KindInt, "-100", "!it takes 4"},
		{one("width: 6, places: 2"), record.KindDecimal, "1.005", "!more than the field's 2 places"},
		{one("width: 6, places: 2"), record.KindDecimal, "1.500", "000150\n"},
		{one("width: 6"), record.KindText, "a\nb", "!line break"},
		{one("format: DDMMYY"), record.KindDate, "1950-01-01", "!cannot hold all"},
		{one("format: YYYYMMDD"), record.KindDateTime, "2026-01-01T10:00:00", "!cannot hold all"},
		{"fields: [{value: D}, {name: v, start: 4, width: 2}, {width: 2, pad: '0'}], length: 9, line-end: crlf", record.KindText, "x", "D  x 00  \r\n"},
	} {
		stored, err := write(t, c.properties, c.kind, c.value)
		wantOutcome(t, stored, err, c.want)
	}
}

const (
	people = "fields: [{value: D}, {name: id, width: 2, type: int}, {name: name, width: 4}]"
	bank   = "header-record: [{value: H}, {value: '0304'}], fields: [{value: D}, {name: day, format: YYMMDD}, {name: amount, width: 4, places: 2}]," +
		"trailer: [{value: T}, {count: records, width: 2}, {sum: amount, width: 5}]"
)

func TestFiles(t *testing.T) {
	const both = "1|Zoë / 2|Bob"
	for name, c := range map[string]struct{ properties, text, want string }{
		"clean":              {people, "D01Zoë \nD02Bob \n", both},
		"an editor's":        {people, "\uFEFF\r\nD01Zoë \r\n  \r\nD02Bob \r\n\r\n\x1a", both},
		"CR":                 {people, "D01Zoë \rD02Bob \x1a", both},
		"bytes":              {people + ", unit: bytes", "D01Zoë\nD02Bob \n", both},
		"Latin-1":            {people + ", encoding: latin1", "D01Zo\xeb \nD02Bob \n", both},
		"saved as Unicode":   {people + ", encoding: latin1", "\uFEFFD01Zoë \nD02Bob \n", both},
		"EBCDIC":             {people + ", encoding: ibm037", "\xc4\xf0\xf1\xe9\x96\x53\x40\x15\xc4\xf0\xf2\xc2\x96\x82\x40\x15", both},
		"EBCDIC unended":     {people + ", encoding: ibm037, line-end: none", "\xc4\xf0\xf1\xe9\x96\x53\x40\xc4\xf0\xf2\xc2\x96\x82\x40", both},
		"unended characters": {people + ", line-end: none, unit: characters", "D01Zoë D02Bob \r\n", both},
		"Shift-JIS bytes":    {people + ", encoding: shift_jis, unit: bytes", "D01\x93\xfa\xb1 \n", "1|日ｱ"},
		"Shift-JIS":          {people + ", encoding: shift_jis", "D01\x93\xfa\xb1  \n", "1|日ｱ"},
		"trimmed":            {people + ", trimmed: true, unit: characters", "D01Zoë\nD02\n", "1|Zoë / 2|∅"},
		"ignored":            {people + ", ignore: ['#'], skip-lines: 1", "Title\nD01Zoë \n# note\nD02Bob \n", both},
		"totals":             {bank, "H0304\nD2603040150\nD0000000200\nT0200350\n\n", "2026-03-04|1.50 / ∅|2.00"},

		"trimmed unasked":       {people, "D02Bob\n", "!set `trimmed: true`"},
		"trimmed to a number":   {people + ", trimmed: true", "D0\n", "!cut short"},
		"cut at the end":        {people + ", trimmed: true", "D01Anna\nD02Bo", "!in.txt:2: expected 7 characters, found 5"},
		"unended and short":     {people + ", line-end: none", "D01AnnD02Bob \n", "!ends in a record of 6 bytes, not 7"},
		"unended with ends":     {people + ", line-end: none", "D01Anna\nD02Bob \n", "!take out `line-end: none`"},
		"spaces added":          {people, "D01Anna \n", "!spaces after its end"},
		"no ends":               {people, "D01AnnaD02Bob ", "!set `line-end: none`"},
		"counted in bytes":      {people, "D01Zoë\n", "!set `unit: bytes`"},
		"counted in characters": {people + ", unit: bytes", "D01Zoë \n", "!set `unit: characters`"},
		"not UTF-8":             {people, "D01Zo\xeb \n", "!set `encoding`"},
		"split character":       {"fields: [{name: a, width: 1}, {name: b, width: 1}], unit: bytes", "é\n", "!inside a character"},
		"unknown type":          {people, "D01Anna\n\nX0\n", `!in.txt:3: unknown record type: expected "D"`},
		"mark in implied":       {one("width: 4, places: 2"), "1.50\n", "!places are implied"},
		"no such day":           {one("format: YYYYDDD"), "2026366\n", "!not a date in the format"},
		"no trailer":            {bank, "H0304\nD2603040150\n", "!cut short after 1 records"},
		"half a trailer":        {bank, "H0304\nD2603040150\nT01001", "!field 3 of its trailer: it is cut short"},
		"no header":             {bank, "D2603040150\nT0100150\n", "!does not start with a header record"},
		"another day":           {bank, "H0305\nT0000000\n", `!expected "0304" in field 2, found "0305"`},
		"wrong totals":          {bank, "H0304\nD2603040150\nT0200151\n", "!expected a count of 2, found 1; expected amount to sum to 1.51, found 1.50"},
		"a reject adds up":      {bank, "H0304\nD2613040150\nT0100150\n", `!in.txt:2: column "day"`},
		"overlap":               {"fields: [{name: a, width: 3}, {name: b, start: 3, width: 1}]", "", "!expected 4 or more"},
		"no width":              {"fields: [{name: a}]", "", "!give it a `width`"},
		"bad format":            {one("format: YYYYMMMDD"), "", `!"MMM" is none of`},
	} {
		t.Run(name, func(t *testing.T) {
			for _, grid := range []int{1, 3} {
				lines, _, err := read(t, t.TempDir(), c.properties, c.text, grid, grid-1)
				wantOutcome(t, strings.Join(lines, " / "), err, c.want)
			}
		})
	}
}

func TestARejectIsMendedAsText(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "in.txt"), []byte("\xc4\xf0\xa7\xe9\x96\x53\x40"), 0o600))
	r, err := create[*reader](t, 0, dir, people+", encoding: ibm037, line-end: none")
	must(t, err)
	defer r.Close()
	must(t, r.Open(t.Context(), artifact.Start{}))
	cut, err := r.Next(t.Context(), artifact.Limit{})
	must(t, err)
	origins, err := r.Locate(t.Context(), cut.Format, cut.Raw, []int{0})
	must(t, err)
	wantOutcome(t, string(origins[0].Raw), nil, "D0xZoë ")
	wantOutcome(t, decode(t, r, origins[0].Format, []byte("D07Zoë "))[0], nil, "7|Zoë")
}

// Any file at all is refused as a whole, or reads the same in any chunks and ranges.
func FuzzAnyFile(f *testing.F) {
	const fields = "fields: [{name: a, width: 2}, {name: b, width: 3, places: 1, sign: overpunch}, {name: c, width: 3, type: decimal}, {name: d, width: 1}]"
	designs := []string{
		fields, fields + ", trimmed: true, ignore: ['#']", fields + ", line-end: none", fields + ", line-end: none, unit: characters", fields + ", encoding: ibm037",
		fields + ", encoding: shift_jis, unit: bytes", fields + ", encoding: latin1, trailer: [{value: T}]", people, bank,
	}
	for i := range designs {
		for _, seed := range []string{"ab01J1.5x\r\n\né 001-07\n#\nT\n\x1a", "\uFEFFab0011,5é", "\x93\xfa001  2 \x15\x40\x25", "H0304\nD2603040150\nT0100150"} {
			f.Add(seed, uint8(i))
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string, design uint8) {
		properties := designs[int(design)%len(designs)]
		want, wantIgnored, err := read(t, dir, properties, text, 1, 0)
		if err != nil {
			wantOutcome(t, "", err, "!in.txt")
			return
		}
		if got, ignored, err := read(t, dir, properties, text, 3, 1); err != nil || !slices.Equal(got, want) || ignored != wantIgnored {
			t.Fatalf("got %q, %d, %v; want %q, %d", got, ignored, err, want, wantIgnored)
		}
	})
}

// A field of any text is refused, or has a value that is written and read back the same.
func FuzzField(f *testing.F) {
	var slots []*slot
	for _, field := range []string{
		"type: int", "type: decimal", "places: 2", "places: 2, sign: trailing", "places: 9, sign: overpunch", "type: int, sign: leading-overpunch",
		"type: decimal, decimal-mark: comma, pad: '*'", "format: DD.MM.YYYY", "format: YYDDDHHMM",
	} {
		r, err := create[*reader](f, 0, "/", one("width: 2000, "+field))
		must(f, err)
		for _, seed := range []string{"-0012", "1,234.50-", "00}", "29.02.2024", "243662359"} {
			f.Add(seed, uint8(len(slots)))
		}
		slots = append(slots, &r.syntax.details.slots[0])
	}
	w := &writer{design: new(design)}
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		s := slots[int(which)%len(slots)]
		value, present, err := s.appendCanonical(nil, []byte(text), nil)
		if err != nil || !present || len(value) > 500 {
			return
		}
		if normal, err := s.kind.Normalize(string(value)); err != nil || normal != string(value) {
			t.Fatalf("%q gives %q, which is no canonical %s", text, value, s.kind)
		}
		stored, err := w.appendField(nil, s, s.kind, string(value))
		must(t, err)
		if again, _, err := s.appendCanonical(nil, stored, nil); err != nil || string(again) != string(value) {
			t.Fatalf("%q is written as %q and read as %q, %v", value, stored, again, err)
		}
	})
}

// BenchmarkRecords decodes and encodes 10,000 records at a time.
func BenchmarkRecords(b *testing.B) {
	const fields = "fields: [{value: D}, {name: id, width: 9, type: int}, {name: account, width: 10}, {name: booked, width: 8, type: date}," +
		"{name: amount, width: 12, places: 2, sign: trailing}, {name: memo, width: 40}]"
	r, err := create[*reader](b, 0, "/", fields)
	must(b, err)
	w, err := create[artifact.FileWriter](b, 1, "/", fields)
	must(b, err)
	_, err = w.Bind(b.Context(), artifact.Setup{Schema: r.schema})
	must(b, err)
	raw := []byte(strings.Repeat("D00001234500004711002026030400000012550-Rent for March"+strings.Repeat(" ", 26)+"\n", 10_000))
	format := textfile.Stamp{Records: 10_000, Layout: form{newline: '\n'}.bytes()}.Bytes()
	batch, failures, err := r.Decode(b.Context(), r.schema, format, raw)
	if err != nil || len(failures) > 0 {
		b.Fatal(err, failures[:1])
	}
	b.Run("decode", func(b *testing.B) {
		b.SetBytes(int64(len(raw)))
		for b.Loop() {
			_, _, _ = r.Decode(b.Context(), r.schema, format, raw)
		}
	})
	b.Run("encode", func(b *testing.B) {
		b.SetBytes(int64(len(raw)))
		for out := []byte(nil); b.Loop(); {
			out, _ = w.Encode(b.Context(), out[:0], batch)
		}
	})
}
