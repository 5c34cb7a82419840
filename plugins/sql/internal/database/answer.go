package database

import (
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// maxAnswerBytes bounds an Answer, which is stored and travels with later steps' work.
const maxAnswerBytes = 64 << 10

// Answer is the row of a script's final SELECT: each column's value in its
// canonical spelling. That is empty for NULL, and if there is no row.
type Answer map[string]string

// AnswerBuilder turns the rows of a result, in which nil is NULL, into an Answer.
type AnswerBuilder struct {
	Answer   Answer
	names    []string
	decoders []Decoder
	filled   bool
}

// Column adds the result's next column.
func (b *AnswerBuilder) Column(name string, decoder Decoder) error {
	if _, twice := b.Answer[name]; twice {
		return fault.Fatal.Errorf("two columns are named %q; give each a name of its own with AS", name)
	}
	if b.Answer == nil {
		b.Answer = Answer{}
	}
	b.Answer[name], b.names, b.decoders = "", append(b.names, name), append(b.decoders, decoder)
	return nil
}

// Row takes the result's next row.
func (b *AnswerBuilder) Row(values [][]byte) (err error) {
	if b.filled {
		return fault.Fatal.Errorf("a final SELECT may give one row, for later steps to read, and this gives more; add an aggregate or a LIMIT")
	}
	b.filled = true
	size := 0
	for i, value := range values {
		if size += len(value); size > maxAnswerBytes {
			return fault.Fatal.Errorf("the row of a final SELECT may have %d KiB", maxAnswerBytes>>10)
		}
		spelled := value
		if decode := b.decoders[i].Decode; decode != nil && value != nil {
			if spelled, err = decode(nil, value); err != nil {
				return fault.Parse.Wrap(&record.ValueError{Column: b.names[i], Value: string(value), Err: err})
			}
		}
		b.Answer[b.names[i]] = string(spelled)
	}
	return nil
}
