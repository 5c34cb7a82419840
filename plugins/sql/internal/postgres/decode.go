package postgres

import (
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/core/record"
)

// decoder reads one type, as a session with sessionSettings spells it.
type decoder struct {
	kind record.Kind
	// decode appends the canonical spelling. It is nil if the server's is that.
	decode func(dst, value []byte) ([]byte, error)
	// exact means that values are equal only if they are spelled alike.
	exact bool
}

var (
	errNotFinite = errors.New("a decimal must be finite; select it as text, or use nullif")
	errYear      = errors.New("not within the years 1 to 9999; select it as text, or use nullif")
)

func decoderOf(oid uint32) decoder {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return decoder{kind: record.KindInt, exact: true}
	case pgtype.NumericOID:
		return decoder{kind: record.KindDecimal, decode: decodeNumeric}
	case pgtype.Float4OID:
		return decoder{kind: record.KindFloat, decode: floatDecoder(32)}
	case pgtype.Float8OID:
		return decoder{kind: record.KindFloat, decode: floatDecoder(64)}
	case pgtype.BoolOID:
		return decoder{kind: record.KindBool, decode: decodeBool, exact: true}
	case pgtype.DateOID:
		return decoder{kind: record.KindDate, decode: decodeDate, exact: true}
	case pgtype.TimestampOID:
		return decoder{kind: record.KindDateTime, decode: decodeDateTime, exact: true}
	case pgtype.TimestamptzOID:
		return decoder{kind: record.KindTimestamp, decode: decodeTimestamp, exact: true}
	case pgtype.ByteaOID:
		return decoder{kind: record.KindBytes, exact: true}
	case pgtype.JSONOID, pgtype.JSONBOID:
		return decoder{kind: record.KindJSON}
	default:
		return decoder{kind: record.KindText, exact: oid == pgtype.UUIDOID}
	}
}

// endsInDigit is false for NaN, the infinities and dates that end in BC.
func endsInDigit(value []byte) bool { return isDigit(value[len(value)-1]) }

func isDigit(c byte) bool { return c-'0' <= 9 }

func decodeNumeric(dst, value []byte) ([]byte, error) {
	if !endsInDigit(value) {
		return nil, errNotFinite
	}
	return append(dst, value...), nil
}

func floatDecoder(bits int) func(dst, value []byte) ([]byte, error) {
	return func(dst, value []byte) ([]byte, error) {
		f, err := strconv.ParseFloat(string(value), bits)
		return record.AppendFloat(dst, f, bits), err
	}
}

func decodeBool(dst, value []byte) ([]byte, error) {
	return strconv.AppendBool(dst, value[0] == 't'), nil
}

func decodeDate(dst, value []byte) ([]byte, error) {
	if !endsInDigit(value) || value[len("2006")] != '-' {
		return nil, errYear
	}
	return append(dst, value...), nil
}

func decodeDateTime(dst, value []byte) ([]byte, error) {
	out, err := decodeDate(dst, value)
	if err == nil {
		out[len(dst)+len(time.DateOnly)] = 'T'
	}
	return out, err
}

// decodeTimestamp spells an instant in UTC, whatever the session's zone.
func decodeTimestamp(dst, value []byte) ([]byte, error) {
	for _, offset := range []string{"-07", "-07:00", "-07:00:00"} {
		t, err := time.ParseInLocation(time.DateTime+offset, string(value), time.UTC)
		if t = t.UTC(); err == nil && record.DateOf(t).Valid() {
			return t.AppendFormat(dst, time.RFC3339Nano), nil
		}
	}
	return nil, errYear
}
