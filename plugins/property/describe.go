package property

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
)

// Path is the type of a property that names a file. It is decoded to an
// absolute path, starting from the master's working folder.
type Path string

// Map is the type of a property with keys of the user's choice, in the order
// in which they were written.
type Map[T any] []Pair[T]

// Pair is one key of a [Map].
type Pair[T any] struct {
	Key   string
	Value T
}

func (Map[T]) isMap() {}

var (
	mapType         = reflect.TypeFor[interface{ isMap() }]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// Description is what users need to know of one property.
type Description struct {
	Name string `msgpack:"name" json:"name"`
	// Type is text, path, code, integer, number, boolean, duration or object,
	// or "list of" or "map of" one of these.
	Type     string   `msgpack:"type" json:"type"`
	Doc      string   `msgpack:"doc,omitempty" json:"doc,omitempty"`
	Required bool     `msgpack:"required,omitempty" json:"required,omitempty"`
	Default  string   `msgpack:"default,omitempty" json:"default,omitempty"`
	Enum     []string `msgpack:"enum,omitempty" json:"enum,omitempty"`
	// Role, from the tag role, is set where the object names an artifact of that role.
	Role string `msgpack:"role,omitempty" json:"role,omitempty"`
	// Fields describes an object, also one in a list or map.
	Fields []Description `msgpack:"fields,omitempty" json:"fields,omitempty"`
}

// Describe returns the properties of the struct C.
func Describe[C any]() []Description { return describe(reflect.TypeFor[C](), nil) }

// describe leaves out the fields of a struct that is among those around it.
func describe(t reflect.Type, around []reflect.Type) []Description {
	around = append(around, t)
	var all []Description
	for _, f := range fieldsOf(t) {
		var object reflect.Type
		if f.Type, object = typeName(t.FieldByIndex(f.index).Type); object != nil && !slices.Contains(around, object) {
			f.Fields = describe(object, around)
		}
		if goType := t.FieldByIndex(f.index).Type; goType == reflect.TypeFor[record.Kind]() || goType == reflect.TypeFor[Map[record.Kind]]() {
			f.Enum = record.Kinds()
		}
		all = append(all, f.Description)
	}
	return all
}

// typeName names t for users, and returns the struct in it, if any.
func typeName(t reflect.Type) (string, reflect.Type) {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[Template]():
		return "code", nil
	case t == reflect.TypeFor[Path]():
		return "path", nil
	case t == reflect.TypeFor[time.Duration]():
		return "duration", nil
	case reflect.PointerTo(t).Implements(unmarshalerType):
		return "text", nil
	case t == reflect.TypeFor[Value]() || reflect.PointerTo(t).Implements(reflect.TypeFor[Unmarshaler]()):
		return "object", nil
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	case t.Implements(mapType):
		name, object := typeName(t.Elem().Field(1).Type)
		return "map of " + name, object
	case t.Kind() == reflect.Slice:
		name, object := typeName(t.Elem())
		return "list of " + name, object
	case t.Kind() == reflect.Struct:
		return "object", t
	case t.Kind() == reflect.Bool:
		return "boolean", nil
	case zero.CanInt() || zero.CanUint():
		return "integer", nil
	case zero.CanFloat():
		return "number", nil
	default:
		return "text", nil
	}
}

type field struct {
	Description
	index []int
}

// fieldsOf lists a struct's properties, those of embedded structs included.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, option, _ := strings.Cut(f.Tag.Get("prop"), ",")
		if !f.IsExported() || f.Anonymous || name == "-" {
			continue
		}
		if name == "" {
			name = kebab(f.Name)
		}
		d := Description{Name: name, Doc: f.Tag.Get("doc"), Required: option == "required", Default: f.Tag.Get("default"), Role: f.Tag.Get("role")}
		if enum := f.Tag.Get("enum"); enum != "" {
			d.Enum = strings.Split(enum, ",")
		}
		fields = append(fields, field{d, f.Index})
	}
	return fields
}

func kebab(name string) string {
	var out strings.Builder
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && !unicode.IsUpper(previous) {
			out.WriteByte('-')
		}
		out.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return out.String()
}

// CheckKeys returns an error if the mapping v has a key that is not described,
// or lacks a required one.
func CheckKeys(v Value, described []Description) error {
	names := make([]string, len(described))
	for i, d := range described {
		names[i] = d.Name
	}
	for _, e := range v.Entries {
		if !slices.Contains(names, e.Key) {
			return Errorf(e.Key, "unknown key; %s", suggest.Hint(e.Key, names))
		}
	}
	for _, d := range described {
		if d.Required && v.Get(d.Name).Shape == Unset {
			return At(fmt.Errorf("the key %q is required", d.Name))
		}
	}
	return nil
}
