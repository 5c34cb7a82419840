package record

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
)

// codec moves one Go type between text and the memory of a struct's field. It
// takes a bare pointer because reflection per value would cost more than the
// rest of a record's way.
type codec struct {
	kind     Kind
	nullable bool
	parse    func(text string, into unsafe.Pointer) error
	append   func(column *Column, from unsafe.Pointer) error

	// The two shortcuts may be nil.

	// parseAll parses the values from start on, or gives up at one that needs parse.
	parseAll func(column *Column, start int, into strided) bool
	// unchanged reports whether append would give again the values at spans,
	// which were parsed into before and became after. Rows with an error do not count.
	unchanged func(spans []span, before, after strided, errs []error) bool
}

func codecOf(t reflect.Type, want Kind) codec {
	if t.Kind() == reflect.Pointer {
		return pointerCodec(t.Elem(), want)
	}
	if c, isScalar := scalarCodecOf(t, want); isScalar {
		return c
	}
	return jsonCodec(t)
}

// scalarCodecOf returns the codec of a type that is one value, and no pointer.
func scalarCodecOf(t reflect.Type, want Kind) (codec, bool) {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[decimal.Decimal]():
		return decimalCodec(), true
	case t == reflect.TypeFor[Date]():
		return dateCodec(), true
	case t == reflect.TypeFor[time.Time]():
		return timeCodec(want), true
	case pointer.Implements(reflect.TypeFor[textCodable]()):
		return marshalerCodec(t), true
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && t != reflect.TypeFor[json.RawMessage]():
		return bytesCodec(), true
	}
	switch t.Kind() {
	case reflect.String:
		return stringCodec(), true
	case reflect.Bool:
		return exactCodec(KindBool, ParseBool, strconv.AppendBool), true
	case reflect.Int:
		return intCodec[int](), true
	case reflect.Int8:
		return intCodec[int8](), true
	case reflect.Int16:
		return intCodec[int16](), true
	case reflect.Int32:
		return intCodec[int32](), true
	case reflect.Int64:
		return exactCodec(KindInt, ParseInt, appendInt[int64]), true
	case reflect.Uint8:
		return intCodec[uint8](), true
	case reflect.Uint16:
		return intCodec[uint16](), true
	case reflect.Uint32:
		return intCodec[uint32](), true
	case reflect.Uint:
		return wideUintCodec[uint](), true
	case reflect.Uint64:
		return wideUintCodec[uint64](), true
	case reflect.Float32:
		return floatCodec[float32](), true
	case reflect.Float64:
		return floatCodec[float64](), true
	default:
		return codec{}, false
	}
}

// plainCodec is the codec of a type that has no NULL and always has a spelling.
func plainCodec[V any](kind Kind, parse func(string) (V, error), format func([]byte, V) []byte) codec {
	return codec{
		kind: kind,
		parse: func(text string, into unsafe.Pointer) (err error) {
			*(*V)(into), err = parse(strings.TrimSpace(text))
			return err
		},
		append: func(c *Column, from unsafe.Pointer) error {
			c.AppendBuilt(format(c.own, *(*V)(from)))
			return nil
		},
		parseAll: func(c *Column, start int, into strided) bool {
			for i := range into.count {
				text, present := c.At(start + i)
				if !present {
					return false
				}
				value, err := parse(text)
				if err != nil {
					return false
				}
				*(*V)(into.at(i)) = value
			}
			return true
		},
	}
}

// exactCodec is the plainCodec of a type whose values keep their canonical spelling.
func exactCodec[V comparable](kind Kind, parse func(string) (V, error), format func([]byte, V) []byte) codec {
	c := plainCodec(kind, parse, format)
	c.unchanged = unchanged[V]
	return c
}

func decimalCodec() codec {
	return exactCodec(KindDecimal, decimal.Parse, func(b []byte, d decimal.Decimal) []byte { return d.Append(b) })
}

type narrowInt interface {
	int | int8 | int16 | int32 | uint8 | uint16 | uint32
}

func intCodec[V narrowInt]() codec {
	return exactCodec(KindInt, func(text string) (V, error) {
		n, err := ParseInt(text)
		if int64(V(n)) != n {
			err = fmt.Errorf("out of the range of %T", V(0))
		}
		return V(n), err
	}, appendInt[V])
}

func appendInt[V narrowInt | int64](b []byte, n V) []byte { return strconv.AppendInt(b, int64(n), 10) }

// wideUintCodec is a decimal, because half of its range is beyond an int.
func wideUintCodec[V uint | uint64]() codec {
	return plainCodec(KindDecimal, func(text string) (V, error) {
		n, err := strconv.ParseUint(text, 10, reflect.TypeFor[V]().Bits())
		if err != nil {
			err = fmt.Errorf("not a whole number in the range of %T", V(0))
		}
		return V(n), err
	}, func(b []byte, n V) []byte { return strconv.AppendUint(b, uint64(n), 10) })
}

func floatCodec[V float32 | float64]() codec {
	bits := reflect.TypeFor[V]().Bits()
	return plainCodec(KindFloat, func(text string) (V, error) {
		f, err := ParseFloat(text)
		return V(f), err
	}, func(b []byte, f V) []byte { return AppendFloat(b, float64(f), bits) })
}

func stringCodec() codec {
	return codec{
		kind: KindText, nullable: true,
		parse: func(text string, into unsafe.Pointer) error {
			*(*string)(into) = text
			return nil
		},
		append: func(c *Column, from unsafe.Pointer) error {
			if text := *(*string)(from); text != "" {
				c.Append(text)
			} else {
				c.AppendNull()
			}
			return nil
		},
		parseAll: func(c *Column, start int, into strided) bool {
			for i := range into.count {
				*(*string)(into.at(i)), _ = c.At(start + i)
			}
			return true
		},
		unchanged: unchanged[string],
	}
}

// orNull makes the values that isNull picks stand for NULL.
func orNull[V any](inner codec, isNull func(*V) bool) codec {
	outer := inner
	outer.nullable = true
	outer.append = func(c *Column, from unsafe.Pointer) error {
		if isNull((*V)(from)) {
			c.AppendNull()
			return nil
		}
		return inner.append(c, from)
	}
	return outer
}

func dateCodec() codec {
	c := exactCodec(KindDate, ParseDate, nil)
	c.nullable = true
	c.append = func(c *Column, from unsafe.Pointer) error {
		switch d := *(*Date)(from); {
		case d.Valid():
			c.AppendBuilt(d.Append(c.own))
		case d == Date{}:
			c.AppendNull()
		default:
			return fmt.Errorf("there is no day %d-%d-%d", d.Year, d.Month, d.Day)
		}
		return nil
	}
	return c
}

func timeCodec(want Kind) codec {
	kind, layout := KindTimestamp, time.RFC3339Nano
	switch want {
	case KindDate:
		kind, layout = want, time.DateOnly
	case KindDateTime:
		kind, layout = want, DateTimeLayout
	}
	parse := func(text string) (time.Time, error) {
		if d, err := ParseDate(text); err == nil {
			return d.Time(), nil
		}
		if t, err := ParseTimestamp(text); err == nil {
			return t, nil
		}
		return ParseDateTime(text)
	}
	format := func(b []byte, t time.Time) []byte { return t.AppendFormat(b, layout) }
	return orNull(plainCodec(kind, parse, format), (*time.Time).IsZero)
}

func bytesCodec() codec {
	return orNull(plainCodec(KindBytes, ParseBytes, AppendBytes), func(b *[]byte) bool { return *b == nil })
}

func pointerCodec(elem reflect.Type, want Kind) codec {
	inner := codecOf(elem, want)
	if elem.Kind() == reflect.String && !reflect.PointerTo(elem).Implements(reflect.TypeFor[textCodable]()) {
		// Here nil is NULL, which leaves "" free to be empty text.
		inner.append = func(c *Column, from unsafe.Pointer) error {
			c.Append(*(*string)(from))
			return nil
		}
	}
	return orNull(codec{
		kind: inner.kind,
		parse: func(text string, into unsafe.Pointer) error {
			value := reflect.New(elem).UnsafePointer()
			*(*unsafe.Pointer)(into) = value
			return inner.parse(text, value)
		},
		append: func(c *Column, from unsafe.Pointer) error { return inner.append(c, *(*unsafe.Pointer)(from)) },
	}, func(p *unsafe.Pointer) bool { return *p == nil })
}

type textCodable interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func marshalerCodec(t reflect.Type) codec {
	at := func(p unsafe.Pointer) textCodable {
		value, _ := reflect.TypeAssert[textCodable](reflect.NewAt(t, p))
		return value
	}
	return guarded(codec{
		kind: KindText, nullable: true,
		parse: func(text string, into unsafe.Pointer) error { return at(into).UnmarshalText([]byte(text)) },
		append: func(c *Column, from unsafe.Pointer) error {
			text, err := at(from).MarshalText()
			if err == nil {
				c.AppendBuilt(append(c.own, text...))
			}
			return err
		},
	})
}

// guarded is for a codec that calls the type's own methods. Their panic becomes
// an error, so that it cannot leave a record half appended.
func guarded(inner codec) codec {
	outer := inner
	outer.parse = func(text string, into unsafe.Pointer) (err error) {
		defer fault.Recover(&err)
		return inner.parse(text, into)
	}
	outer.append = func(c *Column, from unsafe.Pointer) (err error) {
		defer fault.Recover(&err)
		return inner.append(c, from)
	}
	return outer
}
