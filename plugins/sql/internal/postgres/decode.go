package postgres

import (
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

var (
	errNotFinite = errors.New("a decimal must be finite; select it as text, or use nullif")
	errYear      = errors.New("not within the years 1 to 9999; select it as text, or use nullif")
)

// decoderOf reads one type, as a session with sessionSettings spells it.
func decoderOf(oid uint32) database.Decoder {
	switch oid {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return database.Decoder{Kind: record.KindInt, Exact: true}
	case pgtype.NumericOID:
		return database.Decoder{Kind: record.KindDecimal, Decode: decodeNumeric}
	case pgtype.Float4OID:
		return database.Decoder{Kind: record.KindFloat, Decode: floatDecoder(32)}
	case pgtype.Float8OID:
		return database.Decoder{Kind: record.KindFloat, Decode: floatDecoder(64)}
	case pgtype.BoolOID:
		return database.Decoder{Kind: record.KindBool, Decode: decodeBool, Exact: true}
	case pgtype.DateOID:
		return database.Decoder{Kind: record.KindDate, Decode: decodeDate, Exact: true}
	case pgtype.TimestampOID:
		return database.Decoder{Kind: record.KindDateTime, Decode: decodeDateTime, Exact: true}
	case pgtype.TimestamptzOID:
		return database.Decoder{Kind: record.KindTimestamp, Decode: decodeTimestamp, Exact: true}
	case pgtype.ByteaOID:
		return database.Decoder{Kind: record.KindBytes, Exact: true}
	case pgtype.JSONOID, pgtype.JSONBOID:
		return database.Decoder{Kind: record.KindJSON}
	default:
		return database.Decoder{Kind: record.KindText, Exact: oid == pgtype.UUIDOID}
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
