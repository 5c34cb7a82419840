package record_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// table is a batch as plain values, by column, with nil for NULL.
type table [][]*string

func tableOf(batch record.Batch) table {
	all := make(table, len(batch))
	for i := range batch {
		all[i] = make([]*string, batch[i].Len())
		for row := range all[i] {
			if text, ok := batch[i].At(row); ok {
				all[i][row] = &text
			}
		}
	}
	return all
}

// drawBatch returns three columns of views, copies and NULLs, and what they hold.
func drawBatch(t *rapid.T) (record.Batch, table) {
	source := strings.Repeat("0123456789", 30)
	rows := rapid.IntRange(1, 20).Draw(t, "rows")
	batch, want := make(record.Batch, 3), make(table, 3)
	for i := range batch {
		batch[i] = record.NewViewColumn([]byte(source), 0)
		for range rows {
			var value *string
			switch rapid.IntRange(0, 2).Draw(t, "form") {
			case 0:
				batch[i].AppendNull()
			case 1:
				value = new(rapid.StringN(0, 40, -1).Draw(t, "text"))
				batch[i].Append(*value)
			default:
				start := rapid.IntRange(0, len(source)).Draw(t, "start")
				end := rapid.IntRange(start, len(source)).Draw(t, "end")
				value = new(source[start:end])
				batch[i].AppendView(start, end)
			}
			want[i] = append(want[i], value)
		}
	}
	return batch, want
}

func textSchema() record.Schema {
	return record.Schema{{Name: "a", Kind: record.KindText}, {Name: `"b"`, Kind: record.KindText}, {Name: "<c>", Kind: record.KindText}}
}

func TestBatchSurvivesMsgpack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch, want := drawBatch(t)
		data := batch.AppendMsgpack(make([]byte, 0, rapid.IntRange(0, 4000).Draw(t, "room")))
		var ours record.Batch
		var theirs table
		if err := errors.Join(ours.UnmarshalMsgpack(data), msgpack.Unmarshal(data, &theirs)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]table{want, want, want}, []table{tableOf(batch), tableOf(ours), theirs}); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEveryWayToTakeARecordAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch, all := drawBatch(t)
		row := rapid.IntRange(0, batch.Len()-1).Draw(t, "row")
		want, size := make(table, len(all)), 0
		for i := range all {
			if want[i] = all[i][row : row+1]; want[i][0] != nil {
				size += len(*want[i][0])
			}
		}
		copied, selected := record.NewBatch(textSchema(), 0), batch.Select([]int32{int32(row)})
		copied.AppendRow(batch, row)
		parsed := must(record.ParseRowJSON(textSchema(), batch.RowJSON(textSchema(), row)))
		for _, got := range []record.Batch{copied, selected, parsed, batch.Slice(row, row+1)} {
			if diff := cmp.Diff(want, tableOf(got)); diff != "" || got.Size() != size {
				t.Fatal(diff, got.Size(), size)
			}
		}
		if !selected[0].Shares(&batch[0], []int32{int32(row)}) || copied[0].Shares(&batch[0], []int32{int32(row)}) {
			t.Fatal("a selection shares its column, and a copy does not")
		}
	})
}

func FuzzBatchMsgpack(f *testing.F) {
	for _, seed := range []string{"\xc0", "\x92\x92\xa1a\xc0\x92\xa0\xd9\x01b", "\xdd\xff\xff\xff\xff", "\x91\x91\xa5a", "\x92\x91\xc0\x90"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var batch, again record.Batch
		if batch.UnmarshalMsgpack(data) != nil {
			return
		}
		if err := again.UnmarshalMsgpack(must(batch.MarshalMsgpack())); err != nil || !cmp.Equal(tableOf(batch), tableOf(again)) {
			t.Errorf("%q does not survive: %v", data, err)
		}
	})
}

func TestParseRowJSONNamesTheMistake(t *testing.T) {
	schema := record.Schema{{Name: "amount", Kind: record.KindDecimal}}
	for data, want := range map[string]string{
		`{"amount":1}`: "quoted values", `{}`: "write null", `{"amont":"1"}`: `did you mean "amount"`, `{"amount":"x"}`: `column "amount": value "x"`,
	} {
		if _, err := record.ParseRowJSON(schema, []byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}

func TestFind(t *testing.T) {
	schema := record.Schema{{Name: "Unit Price"}, {Name: "id"}, {Name: "ID"}}
	if got := []int{must(schema.Find("unit_price")), must(schema.Find("ID"))}; !slices.Equal(got, []int{0, 2}) {
		t.Errorf("got %v", got)
	}
	if _, err := schema.Find("Id"); err == nil || !strings.Contains(err.Error(), "spell it exactly") {
		t.Errorf("got %v", err)
	}
}
