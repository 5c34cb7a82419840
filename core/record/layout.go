package record

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode"
	"unsafe"
)

// Layout maps the Go type T to records. It is safe for concurrent use.
//
// Each field of a struct is a column, named by its millrace tag or else by its
// own name in snake case; the tag "-" leaves a field out, and an embedded
// struct adds its fields. A field whose tag ends in ",optional" may be missing
// from the input. A T that is not a struct is one column, "value".
//
//	string                    text
//	integers, floats, bool    int, float, bool
//	decimal.Decimal, Date     decimal, date
//	time.Time                 timestamp; with the tag option date or datetime, that kind
//	[]byte                    bytes
//	encoding.TextMarshaler    text
//	a pointer to one of these the same, with nil for NULL
//	anything else             json, whose fields are named and spelt by these same rules
//
// NULL is the zero value of a string, Date, time.Time, slice or map, and the
// other way round. It is an error in a number or bool that is not a pointer.
type Layout[T any] struct {
	schema Schema
	fields []layoutField
}

type layoutField struct {
	goType   reflect.Type
	offset   uintptr
	codec    codec
	optional bool
}

// LayoutOf returns T's layout. It refuses unexported fields, whose values
// would be lost on the way from one artifact to the next.
func LayoutOf[T any]() (*Layout[T], error) {
	l := &Layout[T]{}
	t := reflect.TypeFor[T]()
	if c := codecOf(t, ""); t.Kind() != reflect.Struct || c.kind != KindJSON {
		if t.Kind() == reflect.Pointer && c.kind == KindJSON {
			return nil, fmt.Errorf("the item type %s is a pointer; use %s", t, t.Elem())
		}
		l.schema, l.fields = Schema{{"value", c.kind}}, []layoutField{{goType: t, codec: c}}
		return l, nil
	}
	err := l.addFields(t, 0)
	if err == nil && len(l.fields) == 0 {
		err = errors.New("it has no fields")
	}
	if err != nil {
		return nil, fmt.Errorf("the item type %s: %w", t, err)
	}
	return l, nil
}

func (l *Layout[T]) addFields(t reflect.Type, base uintptr) error {
	for f := range t.Fields() {
		tag, optional := strings.CutSuffix(f.Tag.Get("millrace"), ",optional")
		name, option, _ := strings.Cut(tag, ",")
		c := codecOf(f.Type, Kind(option))
		switch {
		case name == "-" || f.Name == "_":
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && c.kind == KindJSON:
			if err := l.addFields(f.Type, base+f.Offset); err != nil {
				return err
			}
		case !f.IsExported():
			return fmt.Errorf("export the field %s, or tag it `millrace:\"-\"` if it need not travel", f.Name)
		case option != "" && Kind(option) != c.kind:
			return fmt.Errorf("the field %s is of kind %s, and cannot have the option %q", f.Name, c.kind, option)
		default:
			if name == "" {
				name = snake(f.Name)
			}
			for _, other := range l.schema {
				if other.Name == name {
					return fmt.Errorf("two fields are the column %q", name)
				}
			}
			l.schema = append(l.schema, Field{name, c.kind})
			l.fields = append(l.fields, layoutField{f.Type, base + f.Offset, c, optional})
		}
	}
	return nil
}

func snake(name string) string {
	runes := []rune(name)
	var out strings.Builder
	for i, r := range runes {
		wordStart := i > 0 && unicode.IsUpper(r) &&
			(!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1]))
		if wordStart {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

// Schema returns the columns of T.
func (l *Layout[T]) Schema() Schema { return l.schema }

// Append adds item to a batch that is being built with T's schema. After an
// error the batch is as it was.
func (l *Layout[T]) Append(batch Batch, item *T) error {
	for i := range l.fields {
		f := &l.fields[i]
		if err := f.codec.append(&batch[i], unsafe.Add(unsafe.Pointer(item), f.offset)); err != nil {
			for j := range i {
				batch[j].Truncate(batch[i].Len())
			}
			return l.misfit(i, err)
		}
	}
	return nil
}

func (l *Layout[T]) misfit(field int, err error) error {
	return fmt.Errorf("column %q: %w", l.schema[field].Name, err)
}

// strided is one field of each item in a slice. Items are converted a field at
// a time, which keeps the choice of a codec out of the inner loops.
type strided struct {
	first  unsafe.Pointer
	stride uintptr
	count  int
}

// fieldOf takes one item or more.
func fieldOf[T any](items []T, offset uintptr) strided {
	return strided{unsafe.Add(unsafe.Pointer(&items[0]), offset), unsafe.Sizeof(items[0]), len(items)}
}

func (s strided) at(i int) unsafe.Pointer { return unsafe.Add(s.first, uintptr(i)*s.stride) }
