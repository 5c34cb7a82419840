package recap_test

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/recap"
)

func ExampleAdd() {
	var sheet recap.Sheet // in a job, the runtime has one
	ctx := sheet.Attach(context.Background())

	recap.Add(ctx, "fees", decimal.MustParse("0.10"))
	recap.Add(ctx, "fees", decimal.MustParse("0.20"))
	recap.Count(ctx, "invoices", 2)

	fmt.Println(recap.Of(sheet.Notes()).Totals)
	// Output: [{fees 0.30} {invoices 2}]
}

func TestARecapDoesNotDependOnHowItsNotesAreDivided(t *testing.T) {
	var notes []recap.Note
	for i := range 2 * (recap.MaxTotals + 50) {
		notes = append(notes, recap.Note{Total: fmt.Sprint(i * 11 % (recap.MaxTotals + 50)), Amount: decimal.New(int64(i), 2)}, recap.Note{Text: fmt.Sprint(i)})
	}
	whole := recap.Of(notes)
	if len(whole.Totals) != recap.MaxTotals || !whole.Overflow || len(whole.Messages) != recap.MaxMessages || int(whole.Unlisted) != len(notes)/2-recap.MaxMessages {
		t.Fatalf("%d totals, %d messages and %d unlisted", len(whole.Totals), len(whole.Messages), whole.Unlisted)
	}
	rapid.Check(t, func(t *rapid.T) {
		cut := rapid.IntRange(0, len(notes)).Draw(t, "cut")
		first := recap.Of(notes[:cut])
		if !reflect.DeepEqual(first.Plus(recap.Of(notes[cut:])), whole) || !reflect.DeepEqual(first, recap.Of(notes[:cut])) {
			t.Fatal("the sum differs, or has changed its first part")
		}
	})
}

func TestALongMessageIsLoggedWholeAndStoredShort(t *testing.T) {
	var log strings.Builder
	var sheet recap.Sheet
	text := strings.Repeat("€", recap.MaxText)
	recap.Warn(sheet.Attach(artifact.WithLogger(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))), text)
	stored := recap.Of(sheet.Notes()).Messages[0]
	if !stored.Warning || len(stored.Text) > recap.MaxText+len("…") || !utf8.ValidString(stored.Text) || !strings.Contains(log.String(), text) {
		t.Errorf("stored %+v, and logged %s", stored, &log)
	}
}

func TestAMaskCoversWhatIsRaisedOnAnySheet(t *testing.T) {
	var sheet recap.Sheet
	ctx := sheet.Attach(recap.WithMask(t.Context(), strings.NewReplacer("tuna", "***").Replace))
	recap.Count(ctx, "tuna cans", 1)
	recap.Raise(ctx, recap.Note{Text: "the password is tuna"})
	if got := fmt.Sprint(recap.Of(sheet.Notes())); strings.Count(got, "***") != 2 {
		t.Error(got)
	}
}
