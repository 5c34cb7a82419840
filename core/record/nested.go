package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// nesting moves one Go type to and from JSON. The values within it are named and
// spelt as columns are, so a decimal is a number with all its digits.
type nesting struct {
	read  func(from *jsontext.Decoder, into reflect.Value) error
	write func(to *jsonWriter, from reflect.Value) error
}

// jsonWriter has a column in which codecs spell single values.
type jsonWriter struct {
	text    []byte
	scratch Column
	depth   int
}

// maxNesting ends the walk through a value that holds itself.
const maxNesting = 1000

func jsonCodec(t reflect.Type) codec {
	n := nestings{}.of(t, "")
	return guarded(codec{
		kind: KindJSON, nullable: true,
		parse: func(text string, into unsafe.Pointer) error {
			decoder := jsontext.NewDecoder(strings.NewReader(text))
			if err := n.read(decoder, reflect.NewAt(t, into).Elem()); err != nil {
				return err
			}
			if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
				return errors.New("more than one JSON value")
			}
			return nil
		},
		append: func(c *Column, from unsafe.Pointer) error {
			to := jsonWriter{text: c.own}
			switch err := n.write(&to, reflect.NewAt(t, from).Elem()); {
			case err != nil:
				return err
			case string(to.text[len(c.own):]) == "null":
				c.AppendNull()
			default:
				c.AppendBuilt(to.text)
			}
			return nil
		},
	})
}

// nestings holds those of the types met so far, since a type may hold itself.
type nestings map[tagged]*nesting

// tagged is a type, with the kind that a tag asks of it.
type tagged struct {
	reflect.Type
	want Kind
}

func (known nestings) of(t reflect.Type, want Kind) *nesting {
	if t.Kind() != reflect.Pointer {
		if c, isScalar := scalarCodecOf(t, want); isScalar {
			return scalarNesting(c)
		}
	}
	if n := known[tagged{t, want}]; n != nil {
		return n
	}
	n := &nesting{readByStandard, writeByStandard}
	known[tagged{t, want}] = n
	switch pointer := reflect.PointerTo(t); {
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
	case t.Kind() == reflect.Pointer:
		*n = orNil(pointerNesting(known.of(t.Elem(), want)))
	case t.Kind() == reflect.Slice:
		*n = orNil(sliceNesting(known.of(t.Elem(), want)))
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		*n = orNil(mapNesting(known.of(t.Elem(), want)))
	case t.Kind() == reflect.Struct:
		*n = structNesting(known.membersOf(t, nil))
	}
	return n
}

func readByStandard(from *jsontext.Decoder, into reflect.Value) error {
	value, err := from.ReadValue()
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(string(value)))
	decoder.UseNumber() // numbers in untyped places keep their digits
	return decoder.Decode(into.Addr().Interface())
}

func writeByStandard(to *jsonWriter, from reflect.Value) error {
	text, err := json.Marshal(from.Addr().Interface())
	to.text = append(to.text, text...)
	return err
}

// scalarNesting reads a value with or without quotes.
func scalarNesting(c codec) *nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		token, err := from.ReadToken()
		switch {
		case err != nil || token.Kind() == 'n' && c.nullable:
			return err
		case token.Kind() == 'n':
			err = errRequired
		case token.Kind() == '{' || token.Kind() == '[':
			err = fmt.Errorf("expected a value of type %s", c.kind)
		default:
			err = c.parse(token.String(), into.Addr().UnsafePointer())
		}
		return at(from, err)
	}
	write := func(to *jsonWriter, from reflect.Value) (err error) {
		to.scratch.own, to.scratch.spans = to.scratch.own[:0], to.scratch.spans[:0]
		if err := c.append(&to.scratch, from.Addr().UnsafePointer()); err != nil {
			return err
		}
		switch text, present := to.scratch.At(0); {
		case !present && from.Kind() != reflect.String:
			to.text = append(to.text, "null"...)
		case c.kind == KindFloat && !json.Valid([]byte(text)):
			err = fmt.Errorf("JSON has no number %s", text)
		case c.kind == KindInt || c.kind == KindDecimal || c.kind == KindFloat || c.kind == KindBool:
			to.text = append(to.text, text...)
		default:
			to.text, err = jsontext.AppendQuote(to.text, text)
		}
		return err
	}
	return &nesting{read, write}
}

// at puts the path of the value just read before err.
func at(from *jsontext.Decoder, err error) error {
	if err == nil || from.StackPointer() == "" {
		return err
	}
	return fmt.Errorf("at %s: %w", from.StackPointer(), err)
}

// orNil makes nil stand for null.
func orNil(inner nesting) nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		if from.PeekKind() == 'n' {
			return from.SkipValue()
		}
		return inner.read(from, into)
	}
	write := func(to *jsonWriter, from reflect.Value) error {
		if from.IsNil() {
			to.text = append(to.text, "null"...)
			return nil
		}
		if to.depth++; to.depth > maxNesting {
			return fmt.Errorf("the value is nested more than %d deep, or holds itself", maxNesting)
		}
		defer func() { to.depth-- }()
		return inner.write(to, from)
	}
	return nesting{read, write}
}

func pointerNesting(elem *nesting) nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		into.Set(reflect.New(into.Type().Elem()))
		return elem.read(from, into.Elem())
	}
	return nesting{read, func(to *jsonWriter, from reflect.Value) error { return elem.write(to, from.Elem()) }}
}

// readEach calls read for each element of an array, or with each name of an object.
func readEach(from *jsontext.Decoder, open jsontext.Kind, read func(name string) error) error {
	token, err := from.ReadToken()
	if err == nil && token.Kind() != open {
		return at(from, fmt.Errorf("expected a value that starts with %c", open))
	}
	for err == nil && from.PeekKind() != ']' && from.PeekKind() != '}' {
		if open == '[' {
			err = read("")
		} else if token, err = from.ReadToken(); err == nil {
			err = read(token.String())
		}
	}
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

// each writes so many elements between two brackets.
func (to *jsonWriter) each(brackets string, count int, write func(i int) error) error {
	to.text = append(to.text, brackets[0])
	for i := range count {
		if i > 0 {
			to.text = append(to.text, ',')
		}
		if err := write(i); err != nil {
			return err
		}
	}
	to.text = append(to.text, brackets[1])
	return nil
}

func (to *jsonWriter) member(name string, n *nesting, value reflect.Value) (err error) {
	if to.text, err = jsontext.AppendQuote(to.text, name); err != nil {
		return err
	}
	to.text = append(to.text, ':')
	return n.write(to, value)
}

func sliceNesting(elem *nesting) nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		into.Set(reflect.MakeSlice(into.Type(), 0, 0))
		return readEach(from, '[', func(string) error {
			into.Grow(1)
			into.SetLen(into.Len() + 1)
			return elem.read(from, into.Index(into.Len()-1))
		})
	}
	write := func(to *jsonWriter, from reflect.Value) error {
		return to.each("[]", from.Len(), func(i int) error { return elem.write(to, from.Index(i)) })
	}
	return nesting{read, write}
}

func mapNesting(elem *nesting) nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		t := into.Type()
		into.Set(reflect.MakeMap(t))
		return readEach(from, '{', func(name string) error {
			value := reflect.New(t.Elem()).Elem()
			err := elem.read(from, value)
			into.SetMapIndex(reflect.ValueOf(name).Convert(t.Key()), value)
			return err
		})
	}
	write := func(to *jsonWriter, from reflect.Value) error {
		keys, value := from.MapKeys(), reflect.New(from.Type().Elem()).Elem()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		return to.each("{}", len(keys), func(i int) error {
			value.Set(from.MapIndex(keys[i]))
			return to.member(keys[i].String(), elem, value)
		})
	}
	return nesting{read, write}
}

// member is a field of a nested struct.
type member struct {
	name, folded string
	index        []int
	// required means that its zero value would pass for a number or a bool that was read.
	required bool
	*nesting
}

// membersOf names fields as a [Layout] does, or else by their json tags.
func (known nestings) membersOf(t reflect.Type, within []int) (members []member) {
	for f := range t.Fields() {
		tag, optional := strings.CutSuffix(f.Tag.Get("millrace"), ",optional")
		name, option, _ := strings.Cut(tag, ",")
		jsonName, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		c, isScalar := scalarCodecOf(f.Type, "")
		switch name, index := cmp.Or(name, jsonName), slices.Concat(within, f.Index); {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && !isScalar:
			members = append(members, known.membersOf(f.Type, index)...)
		case name != "-" && f.IsExported():
			name = cmp.Or(name, snake(f.Name))
			members = append(members, member{name, Fold(name), index, isScalar && !c.nullable && !optional, known.of(f.Type, Kind(option))})
		}
	}
	return members
}

func structNesting(members []member) nesting {
	read := func(from *jsontext.Decoder, into reflect.Value) error {
		if from.PeekKind() == 'n' {
			return from.SkipValue()
		}
		seen := make([]bool, len(members))
		err := readEach(from, '{', func(name string) error {
			i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
			if i < 0 {
				folded := Fold(name)
				i = slices.IndexFunc(members, func(m member) bool { return m.folded == folded })
			}
			if i < 0 {
				return from.SkipValue()
			}
			seen[i] = true
			return members[i].read(from, into.FieldByIndex(members[i].index))
		})
		for i := 0; i < len(members) && err == nil; i++ {
			if members[i].required && !seen[i] {
				err = at(from, fmt.Errorf("%q is missing: %w", members[i].name, errRequired))
			}
		}
		return err
	}
	write := func(to *jsonWriter, from reflect.Value) error {
		return to.each("{}", len(members), func(i int) error {
			return to.member(members[i].name, members[i].nesting, from.FieldByIndex(members[i].index))
		})
	}
	return nesting{read, write}
}
