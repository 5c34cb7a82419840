package sqlite

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/fit"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

// declaration is what a column's declared type means here. SQLite itself takes
// from it only an affinity, by which it converts values without a word.
type declaration struct {
	// kind is empty for a column that stores any value as it comes.
	kind record.Kind
	// numeric means that SQLite makes a number of any text that looks like one.
	numeric bool
	digits  fit.Numeric
}

var bounds = regexp.MustCompile(`\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)`)

// declare follows SQLite's own rules, in their order, and refines the last.
func declare(declared string) declaration {
	declared = strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	d := declaration{numeric: true}
	switch {
	case has("INT"):
		d.kind = record.KindInt
	case has("CHAR", "CLOB", "TEXT"):
		return declaration{kind: record.KindText}
	case has("BLOB"):
		return declaration{kind: record.KindBytes}
	case declared == "":
		return declaration{}
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // SQLite looks for just these letters
		d.kind = record.KindFloat
	case has("DEC", "NUM"):
		if d.kind = record.KindDecimal; bounds.MatchString(declared) {
			match := bounds.FindStringSubmatch(declared)
			d.digits = fit.Numeric{Precision: generic.Integer(match[1]), Scale: generic.Integer(match[2])}
		}
	case has("BOOL"):
		d.kind = record.KindBool
	case has("TIMESTAMP"):
		d.kind = record.KindTimestamp
	case has("DATETIME"):
		d.kind = record.KindDateTime
	case has("DATE"):
		d.kind = record.KindDate
	case has("JSON"):
		d.kind = record.KindJSON
	case has("BINARY", "BYTEA"):
		d.kind = record.KindBytes
	case declared != "ANY":
		d.kind = record.KindText
	}
	return d
}

// encodeFunc makes a parameter of a value. Its errors are those of package fit.
type encodeFunc func(value string) (any, error)

// encoder returns what stores values of a kind.
func (d declaration) encoder(source record.Kind) encodeFunc {
	switch kind := cmp.Or(d.kind, source); {
	case kind == record.KindBool || kind == record.KindInt && source == record.KindBool:
		return encodeBool
	case kind == record.KindInt:
		return func(value string) (any, error) { return fit.Int(value, 64) }
	case kind == record.KindFloat:
		return encodeFloat
	case kind == record.KindDecimal && d.numeric:
		return d.encodeDecimal
	case kind == record.KindDate:
		return encodeDate
	case kind == record.KindDateTime:
		return timeEncoder(fit.WallClock)
	case kind == record.KindTimestamp:
		return timeEncoder(fit.Instant)
	case kind == record.KindBytes:
		return encodeBytes
	case d.kind == record.KindJSON:
		return encodeJSON
	case d.numeric:
		return encodeUnlikeNumber
	}
	return encodeText
}

func encodeBool(value string) (any, error) {
	flag, err := record.ParseBool(strings.TrimSpace(value))
	if flag {
		return int64(1), err
	}
	return int64(0), err
}

func encodeFloat(value string) (any, error) {
	f, err := fit.Float(value, 64)
	if err == nil && math.IsNaN(f) {
		err = fault.Constraint.Errorf("SQLite would store NaN as NULL")
	}
	return f, err
}

// encodeDecimal takes what SQLite can give back: whole numbers, and those that
// are the shortest spelling of a float.
func (d declaration) encodeDecimal(value string) (any, error) {
	digits, err := d.digits.Digits(value)
	if err != nil {
		return nil, err
	}
	fraction := strings.TrimRight(digits.Fraction, "0")
	if fraction == "" {
		if n, err := fit.Int(value, 64); err == nil {
			return n, nil
		}
	}
	const alwaysExact = 15
	f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil || len(digits.Whole)+len(fraction) > alwaysExact && !fit.Shortest(value, f, 64) {
		return nil, fault.Constraint.Errorf("SQLite would round it to a float; declare the column TEXT, or round it first")
	}
	return f, nil
}

func encodeDate(value string) (any, error) {
	date, err := fit.Date(value)
	if err != nil {
		return nil, err
	}
	return date.String(), nil
}

// timeEncoder spells times in UTC as SQLite's own functions do, so they sort with theirs.
func timeEncoder(parse func(string) (time.Time, error)) encodeFunc {
	return func(value string) (any, error) {
		t, err := parse(strings.TrimSpace(value))
		return t.UTC().Format(fit.TimeLayout), cmp.Or(err, fit.Places(value, 9))
	}
}

func encodeBytes(value string) (any, error) {
	b, err := record.ParseBytes(value)
	return append([]byte{}, b...), err // never nil, which is NULL
}

func encodeText(value string) (any, error) {
	if !utf8.ValidString(value) {
		return nil, fit.ErrNotUTF8
	}
	return value, nil
}

func encodeJSON(value string) (any, error) {
	if !json.Valid([]byte(value)) {
		return nil, errors.New("not JSON")
	}
	return encodeUnlikeNumber(value)
}

var number = regexp.MustCompile(`\A\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*\z`)

// encodeUnlikeNumber refuses a text that would come back as another.
func encodeUnlikeNumber(value string) (any, error) {
	if !number.MatchString(value) {
		return encodeText(value)
	}
	switch n := numberOrText(value).(type) {
	case int64:
		return n, nil
	case float64:
		if n != math.Trunc(n) {
			return n, nil
		}
	}
	return nil, fault.Constraint.Errorf("SQLite would make a number of it; declare the column TEXT")
}

type parameter struct {
	generic.Value
	encode encodeFunc
}

// parameters binds the values of a record.
type parameters []parameter

func parametersOf(values []generic.Value) parameters {
	all := make(parameters, len(values))
	for i, value := range values {
		var d declaration
		if value.Column != nil {
			d = declare(value.Column.Type)
		} else {
			d.numeric = value.Kind == record.KindDecimal // to compare and compute with
		}
		all[i] = parameter{value, d.encoder(value.Kind)}
	}
	return all
}

func (all parameters) append(args []any, batch record.Batch, row int) ([]any, error) {
	for i := range all {
		var arg any
		if value, present := batch[all[i].Source].At(row); present {
			var err error
			if arg, err = all[i].encode(value); err != nil {
				return nil, database.BadValue(row, all[i].Name, value, err)
			}
		}
		args = append(args, arg)
	}
	return args, nil
}
