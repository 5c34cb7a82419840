package property

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Encode returns the mapping that [Decode] turns into config. Zero fields are
// left out, and so take their defaults. Text may hold ${variables}.
//
// A Go map with text keys may stand for a struct that is out of reach, as a plugin's is.
func Encode[C any](config C) Value { return encode(reflect.ValueOf(config)) }

func encode(from reflect.Value) Value {
	if from.Kind() == reflect.Pointer || from.Kind() == reflect.Interface {
		if from.IsNil() {
			return Value{}
		}
		return encode(from.Elem())
	}
	switch v := from.Interface().(type) {
	case Value:
		return v
	case Marshaler:
		return v.MarshalProperty()
	case Template:
		return Text(v.String())
	case time.Duration:
		return Text(v.String())
	case encoding.TextMarshaler:
		text, _ := v.MarshalText() // what cannot be spelled is refused as empty by Decode
		return Text(string(text))
	}
	out := Value{Shape: Mapping}
	switch {
	case from.Type().Implements(mapType):
		for _, pair := range from.Seq2() {
			out.Entries = append(out.Entries, Entry{pair.Field(0).String(), encode(pair.Field(1))})
		}
	case from.Kind() == reflect.Map:
		for key, value := range from.Seq2() {
			out.Entries = append(out.Entries, Entry{key.String(), encode(value)})
		}
		slices.SortFunc(out.Entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	case from.Kind() == reflect.Struct:
		for _, f := range fieldsOf(from.Type()) {
			if value := from.FieldByIndex(f.index); !value.IsZero() {
				out.Entries = append(out.Entries, Entry{f.Name, encode(value)})
			}
		}
	case from.Kind() == reflect.Slice:
		out.Shape = List
		for _, item := range from.Seq2() {
			out.Items = append(out.Items, encode(item))
		}
	default:
		return Text(fmt.Sprint(from.Interface()))
	}
	return out
}
