package plugins

import (
	"errors"
	"slices"
	"strconv"

	"github.com/millrace/millrace/plugins/property"
)

// RefKey names the artifact among its properties in a job file.
const RefKey = "ref"

// MarshalProperty implements [property.Marshaler].
func (r Ref) MarshalProperty() property.Value {
	if r.Name == listName {
		return r.Properties
	}
	name := property.Entry{Key: RefKey, Value: property.Text(r.Name)}
	return property.Value{Shape: property.Mapping, Entries: slices.Concat([]property.Entry{name}, r.Properties.Entries)}
}

// UnmarshalProperty implements [property.Unmarshaler].
func (r *Ref) UnmarshalProperty(v property.Value) error {
	if v.Shape == property.List {
		*r = Ref{listName, v}
		_, err := r.Items()
		return err
	}
	if r.Name = v.Get(RefKey).Text; r.Name == "" {
		return errors.New("expected {ref: NAME}, with that artifact's properties beside ref")
	}
	_, r.Properties = v.Divide(RefKey)
	return nil
}

const listName = "[]"

// List refers to processors that run one after another, as a list in a job file does.
func List(refs ...Ref) Ref {
	list := property.Value{Shape: property.List}
	for _, ref := range refs {
		list.Items = append(list.Items, ref.MarshalProperty())
	}
	return Ref{listName, list}
}

// IsList reports whether r is a [List].
func (r Ref) IsList() bool { return r.Name == listName }

// Items returns those of a [List].
func (r Ref) Items() ([]Ref, error) {
	refs := make([]Ref, len(r.Properties.Items))
	for i, item := range r.Properties.Items {
		if err := refs[i].UnmarshalProperty(item); err != nil {
			return nil, property.At(err, strconv.Itoa(i))
		}
	}
	return refs, nil
}
