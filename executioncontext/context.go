// Package executioncontext holds the small typed key/value sets that describe
// a partition, a reader's position and a writer's state.
package executioncontext

import (
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Value lists the types that a Context holds. Each survives storage and any
// plugin language unchanged; keep decimals and times as text.
type Value interface {
	string | int64 | float64 | bool | []byte
}

// Context is an immutable set of named values, safe to share between
// goroutines. The zero value is empty.
type Context struct {
	// packed is the canonical msgpack form, or empty. A step may hold a million
	// contexts, and as maps they would take several times the memory.
	packed string
}

// Entry is one named value.
type Entry struct {
	key   string
	value any
}

// Set names a value, for [New] and [Context.With].
func Set[V Value](key string, value V) Entry { return Entry{key, value} }

// New returns a Context of the entries.
func New(entries ...Entry) Context { return Context{}.With(entries...) }

// With returns a copy of c in which the entries are added or replaced.
func (c Context) With(entries ...Entry) Context {
	values := c.values()
	for _, e := range entries {
		values[e.key] = e.value
	}
	return pack(values)
}

// Merge returns a copy of c in which the values of over are added or replaced.
func (c Context) Merge(over Context) Context {
	if over.Empty() {
		return c
	}
	values := c.values()
	maps.Copy(values, over.values())
	return pack(values)
}

// Since returns the values of c that earlier lacks, or has otherwise.
func (c Context) Since(earlier Context) Context {
	values, old := c.values(), earlier.values()
	maps.DeleteFunc(values, func(key string, value any) bool { return reflect.DeepEqual(old[key], value) })
	return pack(values)
}

// Lookup returns the value under key, if there is one of type V.
func Lookup[V Value](c Context, key string) (V, bool) {
	v, ok := c.value(key).(V)
	return v, ok
}

// Get returns the value of type V under key, or the zero V.
func Get[V Value](c Context, key string) V {
	v, _ := Lookup[V](c, key)
	return v
}

// Text returns the value under key as ${partition.key} spells it.
func (c Context) Text(key string) (string, bool) {
	switch v := c.value(key).(type) {
	case nil:
		return "", false
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case []byte:
		return hex.EncodeToString(v), true
	default:
		return fmt.Sprint(v), true
	}
}

// Keys returns the keys, sorted.
func (c Context) Keys() []string { return slices.Sorted(maps.Keys(c.values())) }

// Empty reports whether c holds nothing.
func (c Context) Empty() bool { return c.packed == "" }

// Equal reports whether both hold the same values under the same keys.
func (c Context) Equal(other Context) bool { return c == other }

func (c Context) String() string {
	pairs := c.Keys()
	for i, key := range pairs {
		text, _ := c.Text(key)
		pairs[i] = key + "=" + text
	}
	return "{" + strings.Join(pairs, " ") + "}"
}
