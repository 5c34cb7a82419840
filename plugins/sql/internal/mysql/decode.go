package mysql

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/fit"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

func (dialect) Describe(ctx context.Context, c *generic.Conn, from string, args []any) (fields []generic.Field, err error) {
	err = c.Query(ctx, "select *"+from+" limit 0", args, func(result *generic.Result) error {
		scaled, _ := result.Rows.(driver.RowsColumnTypePrecisionScale)
		for i, name := range result.Rows.Columns() {
			_, scale, _ := scaled.ColumnTypePrecisionScale(i)
			fields = append(fields, generic.Field{Name: name, Type: typeOf(result.TypeName(i), scale)})
		}
		return nil
	})
	return fields, err
}

// typeOf gives keys their column's type, since the server compares a number with
// a text as two floats.
func typeOf(name string, scale int64) generic.Type {
	t := generic.Type{SpellKey: generic.AppendValue, Key: asText, Parameter: "?", Compared: "%s"}
	t.Exact = true
	switch name {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "UNSIGNED TINYINT", "UNSIGNED SMALLINT", "UNSIGNED MEDIUMINT", "UNSIGNED INT":
		t.Kind, t.Key = record.KindInt, asWhole
	case "UNSIGNED BIGINT":
		t.Kind, t.Key = record.KindDecimal, asWhole
	case "BIT":
		t.Kind, t.Decode, t.Key, t.Unordered = record.KindDecimal, decodeBits, asWhole, true
	case "DECIMAL":
		t.Kind, t.Decode, t.Parameter = record.KindDecimal, decodeDecimal, fmt.Sprintf("cast(? as decimal(65, %d))", scale)
	case "FLOAT":
		t.Kind, t.Key, t.Exact = record.KindFloat, asFloat(32), false
	case "DOUBLE":
		t.Kind, t.Key, t.Exact = record.KindFloat, asFloat(64), false
	case "DATE":
		t.Kind, t.Decode = record.KindDate, timeDecoder("")
	case "DATETIME":
		t.Kind, t.Decode, t.Key = record.KindDateTime, timeDecoder(""), asTime
	case "TIMESTAMP":
		t.Kind, t.Decode, t.Key = record.KindTimestamp, timeDecoder("Z"), asTime
	case "TIME":
		t.Kind, t.Decode, t.Parameter = record.KindText, decodeTime, "cast(? as time(6))"
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		t.Kind, t.Decode, t.Parameter = record.KindBytes, generic.DecodeBytes, "unhex(substring(?, 3))"
		t.SpellKey = func(dst []byte, value driver.Value) []byte {
			return record.AppendBytes(dst, generic.AppendValue(nil, value))
		}
	case "JSON":
		t.Kind, t.Unordered = record.KindJSON, true
	default:
		t.Kind, t.Exact, t.Unordered = record.KindText, false, name == "ENUM" || name == "SET"
	}
	t.Sought = t.Key
	return t
}

func asText(key string) any { return key }

func asWhole(key string) any {
	if n, err := record.ParseInt(key); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(key, 10, 64); err == nil {
		return n
	}
	return key
}

func asFloat(bits int) func(string) any {
	return func(key string) any {
		if f, err := strconv.ParseFloat(key, bits); err == nil {
			return f
		}
		return key
	}
}

func asTime(key string) any {
	if t, err := fit.Instant(key); err == nil {
		return t.UTC().Format(fit.TimeLayout)
	}
	return key
}

func decodeBits(dst, value []byte) ([]byte, error) {
	var n uint64
	for _, b := range value {
		n = n<<8 | uint64(b)
	}
	return strconv.AppendUint(dst, n, 10), nil
}

// decodeDecimal drops the padding of a ZEROFILL column.
func decodeDecimal(dst, value []byte) ([]byte, error) {
	for len(value) > 1 && value[0] == '0' && value[1] != '.' {
		value = value[1:]
	}
	return append(dst, value...), nil
}

// decodeTime drops the zeros that end a fraction of a second.
func decodeTime(dst, value []byte) ([]byte, error) {
	if bytes.IndexByte(value, '.') >= 0 {
		value = bytes.TrimSuffix(bytes.TrimRight(value, "0"), []byte("."))
	}
	return append(dst, value...), nil
}

var errNoDay = errors.New("not a day of the calendar; select it with cast(... as char), or use nullif")

func timeDecoder(zone string) func(dst, value []byte) ([]byte, error) {
	const day = len(time.DateOnly)
	return func(dst, value []byte) ([]byte, error) {
		if _, err := record.ParseDate(string(value[:min(day, len(value))])); err != nil {
			return nil, errNoDay
		}
		out, err := decodeTime(dst, value)
		if len(value) > day {
			out[len(dst)+day] = 'T'
		}
		return append(out, zone...), err
	}
}
