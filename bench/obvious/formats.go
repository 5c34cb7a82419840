package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// format is how a file spells entries.
type format struct {
	read  func(io.Reader, func(*entry) error) error
	write func(io.Writer, source) error
}

// formats are known by their extensions. The client of MariaDB writes .tsv.
var formats = map[string]format{
	".csv": {readCSV, writeCSV}, ".txt": {readFixed, writeFixed}, ".tsv": {read: readTabs},
	".jsonl": {readJSONLines, writeJSONLines}, ".json": {readJSON, writeJSON}, ".xml": {readXML, writeXML},
}

func (e *entry) set(row, names []string, hasFee bool) {
	*e = entry{ID: json.Number(row[0]), Account: row[1], Booked: row[2], Amount: json.Number(row[3]), Currency: row[4]}
	memo := 5
	if hasFee {
		e.Fee, memo = json.Number(row[5]), 6
	}
	e.Memo, e.more, e.moreNames = row[memo], row[memo+1:], names[memo+1:]
}

func (e *entry) appendTo(row []string) []string {
	row = append(row, string(e.ID), e.Account, e.Booked, string(e.Amount), e.Currency)
	if e.Fee != "" {
		row = append(row, string(e.Fee))
	}
	return append(append(row, e.Memo), e.more...)
}

func (e *entry) names() []string {
	names := entry{ID: "id", Account: "account", Booked: "booked", Amount: "amount", Currency: "currency", Memo: "memo", more: e.moreNames}
	if e.Fee != "" {
		names.Fee = "fee"
	}
	return names.appendTo(nil)
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func readCSV(r io.Reader, next func(*entry) error) error {
	in := csv.NewReader(r)
	names, err := in.Read()
	in.ReuseRecord = true
	hasFee := slices.Contains(names, "fee")
	var e entry
	for err == nil {
		var row []string
		if row, err = in.Read(); err == nil {
			e.set(row, names, hasFee)
			err = next(&e)
		}
	}
	return unlessEOF(err)
}

func writeCSV(w io.Writer, entries source) error {
	out := csv.NewWriter(w)
	var row []string
	err := entries(func(e *entry) error {
		if row == nil {
			if err := out.Write(e.names()); err != nil {
				return err
			}
		}
		row = e.appendTo(row[:0])
		return out.Write(row)
	})
	out.Flush()
	return errors.Join(err, out.Error())
}

func eachLine(r io.Reader, use func(string) error) error {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if err := use(lines.Text()); err != nil {
			return err
		}
	}
	return lines.Err()
}

func readTabs(r io.Reader, next func(*entry) error) error {
	var names []string
	var e entry
	return eachLine(r, func(line string) error {
		row := strings.Split(strings.ReplaceAll(line, `\n`, "\n"), "\t")
		if names == nil {
			names = row
			return nil
		}
		e.set(row, names, true)
		return next(&e)
	})
}

// A fixed-width line is ASCII up to its memo, so bytes and characters count alike.
const (
	fixedLayout = "%10s%-10s%-10s%12s%-3s%10s%-32s\n"
	memoStart   = 55
)

func readFixed(r io.Reader, next func(*entry) error) error {
	number := func(field string) json.Number { return json.Number(strings.TrimLeft(field, " ")) }
	var e entry
	return eachLine(r, func(line string) error {
		if len(line) < memoStart {
			return fmt.Errorf("the line %q is too short", line)
		}
		e = entry{
			ID: number(line[:10]), Account: line[10:20], Booked: line[20:30], Amount: number(line[30:42]),
			Currency: line[42:45], Fee: number(line[45:memoStart]), Memo: strings.TrimRight(line[memoStart:], " "),
		}
		return next(&e)
	})
}

func writeFixed(w io.Writer, entries source) error {
	return entries(func(e *entry) error {
		_, err := fmt.Fprintf(w, fixedLayout, string(e.ID), e.Account, e.Booked, string(e.Amount), e.Currency, string(e.Fee), e.Memo)
		return err
	})
}

func decodeJSON(in *json.Decoder, next func(*entry) error) (err error) {
	var e entry
	for err == nil && in.More() {
		e = entry{}
		if err = in.Decode(&e); err == nil {
			err = next(&e)
		}
	}
	return err
}

func readJSONLines(r io.Reader, next func(*entry) error) error {
	return decodeJSON(json.NewDecoder(r), next)
}

func writeJSONLines(w io.Writer, entries source) error {
	out := json.NewEncoder(w)
	return entries(func(e *entry) error { return out.Encode(e) })
}

func readJSON(r io.Reader, next func(*entry) error) error {
	in := json.NewDecoder(r)
	_, err := in.Token()
	if err == nil {
		err = decodeJSON(in, next)
	}
	if err == nil {
		_, err = in.Token()
	}
	return err
}

// The writers leave the errors of punctuation to their buffer's Flush, which repeats them.
func writeJSON(w io.Writer, entries source) error {
	out, comma := json.NewEncoder(w), ""
	fmt.Fprint(w, "[")
	defer fmt.Fprintln(w, "]")
	return entries(func(e *entry) error {
		_, _ = io.WriteString(w, comma)
		comma = ","
		return out.Encode(e)
	})
}

func readXML(r io.Reader, next func(*entry) error) (err error) {
	in := xml.NewDecoder(r)
	for err == nil {
		var token xml.Token
		token, err = in.Token()
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "entry" {
			var e entry
			if err = in.DecodeElement(&e, &start); err == nil {
				err = next(&e)
			}
		}
	}
	return unlessEOF(err)
}

func writeXML(w io.Writer, entries source) error {
	out := xml.NewEncoder(w)
	fmt.Fprint(w, xml.Header, "<ledger>\n")
	defer fmt.Fprint(w, "</ledger>\n")
	return entries(func(e *entry) error {
		err := out.Encode(e)
		_, _ = io.WriteString(w, "\n")
		return err
	})
}
