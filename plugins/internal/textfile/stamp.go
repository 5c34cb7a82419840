package textfile

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// Stamp is the Format of a raw cut: what a decoder needs beside the bytes.
type Stamp struct {
	// File is the name that messages use, and Line the cut's first line in it.
	File []byte
	Line int
	// Records is how many records the cut held when it was made.
	Records int
	Layout  []byte
}

var errStamp = errors.New("the records were not cut by this reader")

// Bytes encodes s. It is not msgpack because a cut may be a single record.
func (s Stamp) Bytes() []byte {
	b := make([]byte, 0, 16+len(s.File)+len(s.Layout))
	for _, n := range [...]int{s.Line, s.Records, len(s.File)} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return append(append(b, s.File...), s.Layout...)
}

// ParseStamp undoes [Stamp.Bytes]. The result refers to format.
func ParseStamp(format []byte) (Stamp, error) {
	var numbers [3]int
	for i := range numbers {
		n, size := binary.Uvarint(format)
		if numbers[i] = int(n); size <= 0 || numbers[i] < 0 {
			return Stamp{}, errStamp
		}
		format = format[size:]
	}
	name := numbers[2]
	if name > len(format) {
		return Stamp{}, errStamp
	}
	return Stamp{File: format[:name], Line: numbers[0], Records: numbers[1], Layout: format[name:]}, nil
}

// StampOf is [ParseStamp] for a Decoder, which also refuses a cut that no batch can hold.
func StampOf(format, raw []byte) (Stamp, error) {
	if len(raw) > record.MaxBatchBytes {
		return Stamp{}, fault.Fatal.Errorf("a chunk of more than %d MiB", record.MaxBatchBytes>>20)
	}
	stamp, err := ParseStamp(format)
	return stamp, fault.Fatal.Wrap(err)
}

// Place returns the file and line as people read them.
func (s Stamp) Place() string { return string(s.File) + ":" + strconv.Itoa(s.Line) }
