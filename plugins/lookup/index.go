package lookup

import (
	"hash/maphash"

	"github.com/millrace/millrace/core/record"
)

// keySet numbers distinct keys from 1. It holds no pointer for each, so a large one
// costs the garbage collector nothing.
type keySet struct {
	seed  maphash.Seed
	keys  record.Column
	slots []int32 // a key's number, or 0; at most half are taken
}

func newKeySet() keySet { return keySet{seed: maphash.MakeSeed(), slots: make([]int32, 64)} }

// slot returns where a key's number is, or belongs.
func (s *keySet) slot(key []byte) *int32 {
	mask := uint64(len(s.slots) - 1)
	for at := maphash.Bytes(s.seed, key); ; at++ {
		slot := &s.slots[at&mask]
		if *slot == 0 {
			return slot
		}
		if held, _ := s.keys.At(int(*slot - 1)); held == string(key) {
			return slot
		}
	}
}

// add returns a key's number, and whether it is new.
func (s *keySet) add(key []byte) (number int32, isNew bool) {
	slot := s.slot(key)
	if *slot != 0 {
		return *slot, false
	}
	s.keys.AppendBuilt(append(s.keys.Buffer(), key...))
	number = int32(s.keys.Len())
	if *slot = number; 2*s.keys.Len() > len(s.slots) {
		s.slots = make([]int32, 2*len(s.slots))
		var buffer []byte
		for i := range number {
			held, _ := s.keys.At(int(i))
			buffer = append(buffer[:0], held...)
			*s.slot(buffer) = i + 1
		}
	}
	return number, true
}

// index holds the columns to add, for each key. It is safe for concurrent use once filled.
type index struct {
	keySet
	// values and many are indexed by a key's number. At 0 are the NULLs of no row.
	values record.Batch
	many   []bool
}

func newIndex(columns int) *index {
	x := &index{keySet: newKeySet(), values: make(record.Batch, columns), many: []bool{false}}
	for i := range x.values {
		x.values[i].AppendNull()
	}
	return x
}

// put adds a row of values under a key.
func (x *index) put(key []byte, values record.Batch, row int) {
	if number, isNew := x.add(key); isNew {
		x.values.AppendRow(values, row)
		x.many = append(x.many, false)
	} else {
		x.many[number] = true
	}
}

// size returns the bytes that the index holds.
func (x *index) size() int {
	const span, slot = 8, 4
	size := len(x.keys.Buffer()) + slot*len(x.slots) + len(x.many)*(1+span*(1+len(x.values)))
	for i := range x.values {
		size += len(x.values[i].Buffer())
	}
	return size
}
