package xmljob

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
	"github.com/millrace/millrace/plugins/property"
)

// The types of a [property.Description] that matter here.
const (
	listOf  = "list of "
	mapOf   = "map of "
	object  = "object"
	code    = "code"
	boolean = "boolean"
)

func hasKeys(kind string) bool { return kind == object || strings.HasPrefix(kind, mapOf) }

// Shape gives an artifact's flat properties the described names and shapes,
// before variables are put in. Names match regardless of case, hyphens and
// underscores; dotted names and texts with commas become maps, objects and
// lists. What does not fit is left for decoding to refuse.
func Shape(properties property.Value, described []property.Description) property.Value {
	if properties.Shape != property.Mapping {
		return properties
	}
	var kept []property.Entry
	for _, e := range properties.Entries {
		key, optional := strings.CutSuffix(e.Key, tree.OptionalMark)
		if _, _, known := match(key, described); known || !optional {
			kept = append(kept, property.Entry{Key: key, Value: e.Value})
		}
	}
	properties.Entries = gather(kept, func(key string) (string, string) {
		name, rest, _ := match(key, described)
		return name, rest
	})
	for i, e := range properties.Entries {
		if d, ok := find(e.Key, described); ok {
			properties.Entries[i].Value = shape(e.Value, d.Type, d.Fields)
		}
	}
	return properties
}

func find(name string, described []property.Description) (property.Description, bool) {
	at := slices.IndexFunc(described, func(d property.Description) bool { return d.Name == name })
	if at < 0 {
		return property.Description{}, false
	}
	return described[at], true
}

// match returns the described name that key is or starts with, and what
// follows the dot after it. An unknown key is returned whole.
func match(key string, described []property.Description) (name, rest string, known bool) {
	if _, ok := find(key, described); ok {
		return key, "", true
	}
	for _, d := range described {
		if tree.SameName(d.Name, key) {
			return d.Name, "", true
		}
	}
	for _, d := range described {
		dots := strings.Count(d.Name, ".") + 1
		parts := strings.SplitN(key, ".", dots+1)
		if (hasKeys(d.Type) || strings.HasPrefix(d.Type, listOf)) && len(parts) > dots && parts[dots] != "" && tree.SameName(d.Name, strings.Join(parts[:dots], ".")) {
			return d.Name, parts[dots], true
		}
	}
	return key, "", false
}

// twice marks a property that is given again, so that it is refused as unknown.
const twice = " (given twice)"

// gather joins the entries whose keys divide into one head and a rest, as a mapping under that head.
func gather(entries []property.Entry, divide func(key string) (head, rest string)) []property.Entry {
	var all []property.Entry
	taken, groups := map[string]bool{}, map[string]int{}
	for _, e := range entries {
		head, rest := divide(e.Key)
		member := property.Entry{Key: rest, Value: e.Value}
		switch at, grouped := groups[head]; {
		case grouped && rest != "" && !taken[head+"."+rest]:
			all[at].Value.Entries = append(all[at].Value.Entries, member)
		case taken[head]:
			all = append(all, property.Entry{Key: e.Key + twice, Value: e.Value})
		case rest == "":
			all = append(all, property.Entry{Key: head, Value: e.Value})
		default:
			groups[head] = len(all)
			all = append(all, property.Entry{Key: head, Value: property.Value{Shape: property.Mapping, Entries: []property.Entry{member}, Line: e.Value.Line}})
		}
		taken[head], taken[head+"."+rest] = true, true
	}
	return all
}

func atFirstDot(key string) (head, rest string) {
	head, rest, _ = strings.Cut(key, ".")
	return head, rest
}

func shape(v property.Value, kind string, fields []property.Description) property.Value {
	if item, ok := strings.CutPrefix(kind, listOf); ok {
		return shapeList(v, item, fields)
	}
	item, isMap := strings.CutPrefix(kind, mapOf)
	if v.Shape == property.Scalar && hasKeys(kind) {
		v = splitPairs(v, func(key string) bool {
			name, _, _ := match(key, fields)
			field, _ := find(name, fields)
			return item == code || field.Type == code
		})
	}
	switch {
	case kind == object:
		return Shape(v, fields)
	case !isMap:
		return v
	case item == object && !slices.ContainsFunc(v.Entries, func(e property.Entry) bool { return e.Value.Shape != property.Scalar }):
		v.Entries = gather(v.Entries, atFirstDot)
	}
	v.Entries = slices.Clone(v.Entries)
	for i, e := range v.Entries {
		v.Entries[i].Value = shape(e.Value, item, fields)
	}
	return v
}

func shapeList(v property.Value, item string, fields []property.Description) property.Value {
	switch {
	case v.Shape == property.Mapping:
		v = numbered(v)
	case v.Shape == property.Scalar && item != code && !hasKeys(item):
		v = splitList(v)
	}
	if v.Shape != property.List { // one value stands for a list of one
		return shape(v, item, fields)
	}
	v.Items = slices.Clone(v.Items)
	for i := range v.Items {
		v.Items[i] = shape(v.Items[i], item, fields)
	}
	return v
}

// numbered turns a mapping whose keys all start with a number into the list in that order.
func numbered(v property.Value) property.Value {
	entries := gather(v.Entries, atFirstDot)
	numbers := map[string]uint64{}
	for _, e := range entries {
		n, err := strconv.ParseUint(e.Key, 10, 64)
		if err != nil {
			return v
		}
		numbers[e.Key] = n
	}
	slices.SortStableFunc(entries, func(a, b property.Entry) int { return cmp.Compare(numbers[a.Key], numbers[b.Key]) })
	list := property.Value{Shape: property.List, Line: v.Line}
	for _, e := range entries {
		list.Items = append(list.Items, e.Value)
	}
	return list
}
