package plugins

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/plugins/property"
)

// RefKey names the artifact among its properties in a job file.
const RefKey = "ref"

// MarshalProperty implements [property.Marshaler].
func (r Ref) MarshalProperty() property.Value {
	name := property.Entry{Key: RefKey, Value: property.Text(r.Name)}
	return property.Value{Shape: property.Mapping, Entries: slices.Concat([]property.Entry{name}, r.Properties.Entries)}
}

// UnmarshalProperty implements [property.Unmarshaler].
func (r *Ref) UnmarshalProperty(v property.Value) error {
	if r.Name = v.Get(RefKey).Text; r.Name == "" {
		return errors.New("expected {ref: NAME}, with that artifact's properties beside ref")
	}
	_, r.Properties = v.Divide(RefKey)
	return nil
}
