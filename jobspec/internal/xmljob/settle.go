package xmljob

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/plugins/property"
)

// Settle applies Java's rules to an artifact's properties, after variables are
// put in: an empty property is not given, and a boolean is true only if it
// says so, in any case. The items of a list keep their places.
func Settle(expanded property.Value, described []property.Description) property.Value {
	return settle(expanded, object, described)
}

func settle(v property.Value, kind string, fields []property.Description) property.Value {
	kind = strings.TrimPrefix(kind, listOf) // one value may stand for a list of one
	switch v.Shape {
	case property.Scalar:
		if kind == boolean && v.Text != "" {
			return scalar(strconv.FormatBool(strings.EqualFold(v.Text, "true")), v.Line)
		}
	case property.List:
		v.Items = slices.Clone(v.Items)
		for i := range v.Items {
			v.Items[i] = settle(v.Items[i], kind, fields)
		}
	case property.Mapping:
		var kept []property.Entry
		for _, e := range v.Entries {
			d := property.Description{Type: strings.TrimPrefix(kind, mapOf), Fields: fields}
			if kind == object {
				d, _ = find(e.Key, fields)
			}
			if !isEmpty(e.Value) {
				kept = append(kept, property.Entry{Key: e.Key, Value: settle(e.Value, d.Type, d.Fields)})
			}
		}
		v.Entries = kept
	}
	return v
}

// isEmpty reports whether v is an empty text, or a list of only those.
func isEmpty(v property.Value) bool {
	if v.Shape == property.List {
		return len(v.Items) > 0 && !slices.ContainsFunc(v.Items, func(item property.Value) bool { return !isEmpty(item) })
	}
	return v.Shape == property.Scalar && v.Text == ""
}
