package property

import (
	"encoding"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/internal/suggest"
)

// Decode returns the struct that the mapping v describes. Relative paths start
// at dir. Every error is an [*Error].
func Decode[C any](v Value, dir string) (C, error) {
	var config C
	if v.Shape == Unset {
		v.Shape = Mapping
	}
	err := decoder{dir}.value(v, reflect.ValueOf(&config).Elem())
	return config, At(err)
}

type decoder struct{ dir string }

func (d decoder) value(v Value, into reflect.Value) error {
	t := into.Type()
	switch {
	case t == reflect.TypeFor[Value]():
		into.Set(reflect.ValueOf(v))
		return nil
	case v.Shape == Unset:
		return nil
	case reflect.PointerTo(t).Implements(reflect.TypeFor[Unmarshaler]()):
		return into.Addr().Interface().(Unmarshaler).UnmarshalProperty(v)
	case t == reflect.TypeFor[Template]() || reflect.PointerTo(t).Implements(unmarshalerType):
		return d.scalar(v, into)
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		return d.value(v, into.Elem())
	case t.Implements(mapType) || t.Kind() == reflect.Struct:
		if v.Shape != Mapping {
			return errors.New("expected keys with values, as in {key: value}")
		}
		if t.Kind() == reflect.Struct {
			return d.object(v, into)
		}
		return d.pairs(v, into)
	case t.Kind() == reflect.Slice:
		return d.list(v, into)
	default:
		return d.scalar(v, into)
	}
}

func (d decoder) object(v Value, into reflect.Value) error {
	fields := fieldsOf(into.Type())
	described := make([]Description, len(fields))
	for i, f := range fields {
		described[i] = f.Description
	}
	if err := CheckKeys(v, described); err != nil {
		return err
	}
	for _, f := range fields {
		value := v.Get(f.Name)
		if value.Shape == Unset && f.Default != "" {
			value = Text(f.Default)
		}
		if f.Enum != nil && value.Shape == Scalar && !slices.Contains(f.Enum, value.Text) {
			if value.Secret() {
				return Errorf(f.Name, "%s is none of: %s", value.quoted(), strings.Join(f.Enum, ", "))
			}
			return Errorf(f.Name, "unknown value %s; %s", value.quoted(), suggest.Hint(value.Text, f.Enum))
		}
		if err := d.value(value, into.FieldByIndex(f.index)); err != nil {
			return At(err, f.Name)
		}
	}
	return nil
}

func (d decoder) pairs(v Value, into reflect.Value) error {
	into.Set(reflect.MakeSlice(into.Type(), len(v.Entries), len(v.Entries)))
	for i, e := range v.Entries {
		into.Index(i).Field(0).SetString(e.Key)
		if err := d.value(e.Value, into.Index(i).Field(1)); err != nil {
			return At(err, e.Key)
		}
	}
	return nil
}

func (d decoder) list(v Value, into reflect.Value) error {
	if v.Shape != List {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		return d.value(v, into.Index(0))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(v.Items), len(v.Items)))
	for i, item := range v.Items {
		if err := d.value(item, into.Index(i)); err != nil {
			return At(err, strconv.Itoa(i))
		}
	}
	return nil
}

func (d decoder) scalar(v Value, into reflect.Value) error {
	if v.Shape != Scalar {
		return errors.New("expected a single value; put it in quotes if it starts with [ or {")
	}
	switch target := into.Addr().Interface().(type) {
	case *Template:
		if *target = v.Parts; v.Parts == nil {
			*target = Code(v.Text)
		}
	case *Path:
		if v.Text == "" {
			return errors.New("the path is empty")
		}
		if *target = Path(filepath.Clean(v.Text)); !filepath.IsAbs(v.Text) {
			*target = Path(filepath.Join(d.dir, v.Text))
		}
	case *time.Duration:
		var err error
		if *target, err = time.ParseDuration(v.Text); err != nil {
			return fmt.Errorf("%s is not a duration such as 500ms or 2m", v.quoted())
		}
	case encoding.TextUnmarshaler:
		err := target.UnmarshalText([]byte(v.Text))
		if err != nil && v.Secret() {
			return fmt.Errorf("%s is not valid here", v.quoted())
		}
		return err
	default:
		return primitive(v, into)
	}
	return nil
}

func primitive(v Value, into reflect.Value) error {
	switch {
	case into.Kind() == reflect.String:
		into.SetString(v.Text)
	case into.Kind() == reflect.Bool:
		b, err := record.ParseBool(v.Text)
		if err != nil {
			return fmt.Errorf("%s is not true or false", v.quoted())
		}
		into.SetBool(b)
	case into.CanInt():
		n, err := strconv.ParseInt(v.Text, 10, into.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s is beyond the limit of %d", v.quoted(), n)
		} else if err != nil {
			return fmt.Errorf("%s is not a whole number", v.quoted())
		}
		into.SetInt(n)
	case into.CanUint():
		n, err := strconv.ParseUint(v.Text, 10, into.Type().Bits())
		if errors.Is(err, strconv.ErrRange) {
			return fmt.Errorf("%s is beyond the limit of %d", v.quoted(), n)
		} else if err != nil {
			return fmt.Errorf("%s is not a whole number of 0 or more", v.quoted())
		}
		into.SetUint(n)
	case into.CanFloat():
		f, err := strconv.ParseFloat(v.Text, into.Type().Bits())
		if err != nil {
			return fmt.Errorf("%s is not a number", v.quoted())
		}
		into.SetFloat(f)
	default:
		return fmt.Errorf("a property cannot have the Go type %s", into.Type())
	}
	return nil
}

// quoted shows a scalar in a message, without what came from the environment.
func (v Value) quoted() string {
	if v.Secret() {
		return "the value of " + Template(v.Parts).String()
	}
	return strconv.Quote(v.Text)
}
