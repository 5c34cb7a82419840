package group

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

// aggregate computes one column of the groups.
type aggregate interface {
	// add takes the group's next rows: one or more, from start up to end.
	add(rows record.Batch, start, end int) error
	// end appends the group's value, and gets ready for the next group.
	end(to *record.Column)
}

// call is an aggregate as the job writes it.
type call struct {
	name, function string
	columns        []string
}

var (
	functions  = []string{"count", "sum", "min", "max", "first", "last", "rows"}
	callSyntax = regexp.MustCompile(`^\s*(\w+)\s*\((.*)\)\s*$`)
)

func parseCall(name, text string) (call, error) {
	match := callSyntax.FindStringSubmatch(text)
	if match == nil {
		return call{}, errors.New("expected an aggregate such as count() or sum(amount); between { and }, put one with a comma in quotes")
	}
	c := call{name: name, function: strings.ToLower(match[1])}
	if list := strings.TrimSpace(match[2]); list != "" && list != "*" {
		for column := range strings.SplitSeq(list, ",") {
			c.columns = append(c.columns, strings.TrimSpace(column))
		}
	}
	switch {
	case !slices.Contains(functions, c.function):
		return c, fmt.Errorf("unknown aggregate %q; %s", match[1], suggest.Hint(c.function, functions))
	case c.function == "rows" || len(c.columns) == 1 || c.function == "count" && c.columns == nil:
		return c, nil
	}
	return c, fmt.Errorf("%s takes one column", c.function)
}

// bind returns the aggregate for rows of schema, and the kind of its values.
func (c call) bind(schema record.Schema) (aggregate, record.Kind, error) {
	var columns []int
	for _, name := range c.columns {
		column, err := schema.Find(name)
		if err != nil {
			return nil, "", err
		}
		if slices.Contains(columns, column) {
			return nil, "", fmt.Errorf("the column %q is named twice", name)
		}
		columns = append(columns, column)
	}
	switch c.function {
	case "rows":
		return newList(schema, columns), record.KindJSON, nil
	case "count":
		return &count{columns: columns}, record.KindInt, nil
	}
	column, field := columns[0], schema[columns[0]]
	switch c.function {
	case "sum":
		if field.Kind != record.KindInt && field.Kind != record.KindDecimal && field.Kind != record.KindFloat {
			return nil, "", fmt.Errorf("sum needs a number, but %s is %s; add it to the reader's types as decimal", field.Name, field.Kind)
		}
		return &sum{column: column, name: field.Name}, record.KindDecimal, nil
	case "min":
		return &extreme{column: column, kind: field.Kind, better: -1}, field.Kind, nil
	case "max":
		return &extreme{column: column, kind: field.Kind, better: 1}, field.Kind, nil
	}
	return &edge{column: column, last: c.function == "last"}, field.Kind, nil
}

// count counts rows or, given a column, those that have a value in it.
type count struct {
	columns []int
	n       int64
}

func (c *count) add(rows record.Batch, start, end int) error {
	c.n += int64(end - start)
	for _, column := range c.columns {
		for row := start; row < end; row++ {
			if _, present := rows[column].At(row); !present {
				c.n--
			}
		}
	}
	return nil
}

func (c *count) end(to *record.Column) {
	to.AppendBuilt(strconv.AppendInt(to.Buffer(), c.n, 10))
	c.n = 0
}

type sum struct {
	column  int
	name    string
	total   decimal.Decimal
	present bool
}

func (s *sum) add(rows record.Batch, start, end int) error {
	for row := start; row < end; row++ {
		if text, present := rows[s.column].At(row); present {
			value, err := decimal.Parse(text)
			if err != nil {
				return &record.ValueError{Column: s.name, Value: text, Err: fmt.Errorf("%w, so it cannot be summed", err)}
			}
			s.total, s.present = s.total.Add(value), true
		}
	}
	return nil
}

func (s *sum) end(to *record.Column) {
	if s.present {
		to.AppendBuilt(s.total.Append(to.Buffer()))
	} else {
		to.AppendNull()
	}
	s.total, s.present = decimal.Decimal{}, false
}

// extreme is min or max. Of equal values it keeps the first.
type extreme struct {
	column int
	kind   record.Kind
	better int // how a better value compares with the best

	text      string
	best, key []byte // best is empty until there is a value
}

func (e *extreme) add(rows record.Batch, start, end int) error {
	for row := start; row < end; row++ {
		if text, present := rows[e.column].At(row); present {
			if e.key = sortkey.Append(e.key[:0], e.kind, text); len(e.best) == 0 || bytes.Compare(e.key, e.best) == e.better {
				e.text, e.best, e.key = text, e.key, e.best
			}
		}
	}
	return nil
}

func (e *extreme) end(to *record.Column) {
	put(to, e.text, len(e.best) > 0)
	e.best = e.best[:0]
}

// edge is first or last.
type edge struct {
	column int
	last   bool

	text           string
	present, begun bool
}

func (e *edge) add(rows record.Batch, start, end int) error {
	if e.last {
		e.text, e.present = rows[e.column].At(end - 1)
	} else if !e.begun {
		e.text, e.present = rows[e.column].At(start)
	}
	e.begun = true
	return nil
}

func (e *edge) end(to *record.Column) {
	put(to, e.text, e.present)
	e.begun = false
}

// maxList bounds the JSON of one group's rows.
const maxList = 64 << 20

var errLongList = fmt.Errorf("its rows are more than %d MiB of JSON; list fewer columns in rows(), or group by one more", maxList>>20)

// list is rows: a JSON array with an object for each.
type list struct {
	members []member
	json    []byte
}

type member struct {
	column int
	kind   record.Kind
	lead   []byte // what comes before the value
}

func newList(schema record.Schema, columns []int) *list {
	if columns == nil {
		for column := range schema {
			columns = append(columns, column)
		}
	}
	l, opening := &list{}, ",{"
	for _, column := range columns {
		lead := append(quote([]byte(opening), schema[column].Name), ':')
		l.members, opening = append(l.members, member{column, schema[column].Kind, lead}), ","
	}
	return l
}

func quote(json []byte, text string) []byte {
	json, _ = jsontext.AppendQuote(json, text) // a record's text is UTF-8
	return json
}

func (l *list) add(rows record.Batch, start, end int) error {
	json := l.json
	for row := start; row < end; row++ {
		for _, m := range l.members {
			json = append(json, m.lead...)
			switch text, present := rows[m.column].At(row); {
			case !present:
				json = append(json, "null"...)
			case m.kind == record.KindInt, m.kind == record.KindDecimal, m.kind == record.KindBool, m.kind == record.KindJSON,
				m.kind == record.KindFloat && !strings.ContainsAny(text, "nN"): // JSON has no number for NaN or Inf
				json = append(json, text...)
			default:
				json = quote(json, text)
			}
		}
		if json = append(json, '}'); len(json) > maxList {
			return errLongList
		}
	}
	l.json = json
	return nil
}

func (l *list) end(to *record.Column) {
	l.json[0] = '[' // in the place of the first row's comma
	to.AppendBuilt(append(append(to.Buffer(), l.json...), ']'))
	l.json = l.json[:0]
}
