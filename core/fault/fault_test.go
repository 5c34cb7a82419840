package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/core/fault"
)

func TestClassAndItemSurviveWrappingAndExport(t *testing.T) {
	for want, err := range map[string]error{
		"[error] 0 false":                     io.EOF,
		"[interrupted] 0 false":               fmt.Errorf("read: %w", context.Canceled),
		"[fatal] 0 false":                     fault.Fatal.Wrap(fault.Parse.Wrap(context.Canceled)),
		"[parse error] 0 true":                fault.Parse.Wrap(fault.AtItem(0, io.EOF)),
		"[duplicate constraint error] 3 true": fmt.Errorf("write: %w", fault.AtItem(3, fault.Duplicate.Errorf("key %d", 7))),
	} {
		for _, seen := range []error{err, fault.Export(err).Err()} {
			index, ok := fault.ItemOf(seen)
			if got := fmt.Sprint(fault.ClassOf(seen), index, ok); got != want || seen.Error() != err.Error() {
				t.Errorf("%v: got %s, want %s", seen, got, want)
			}
		}
	}
	if fault.Export(nil).Err() != nil || fault.Parse.Wrap(nil) != nil || fault.Any.Has(nil) {
		t.Error("nil became an error")
	}
}

func TestRecoverKeepsTheStack(t *testing.T) {
	err := func() (err error) {
		defer fault.Recover(&err)
		panic("boom")
	}()
	if !fault.Panic.Has(err) || !strings.HasPrefix(err.Error(), "panic: boom\n") || !strings.Contains(err.Error(), "fault_test.go:") {
		t.Errorf("got %v", err)
	}
}

func TestTheNearestListedClassDecides(t *testing.T) {
	for _, c := range []struct{ include, exclude, want string }{
		{"", "", ""},
		{"constraint", "", "constraint duplicate"},
		{"error", "constraint transient panic", "error parse expression"},
		{"duplicate", "constraint", "duplicate"},
		{"parse", "parse", ""},
		{"fatal interrupted contention", "", ""},
	} {
		filter := fault.Filter{Include: strings.Fields(c.include), Exclude: strings.Fields(c.exclude)}
		var got []string
		for _, class := range append(fault.Builtin(), fault.Fatal, fault.Interrupted, fault.Contention) {
			if filter.Matches(class.Wrap(io.EOF)) {
				got = append(got, class.Name())
			}
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%v picks %v, want %s", filter, got, c.want)
		}
	}
}

func TestRetryLimit(t *testing.T) {
	deadlock := fault.Deadlock.Wrap(io.EOF)
	retry := fault.Retry{Filter: fault.Filter{Include: []string{"transient"}}, Limit: 2, NoRollback: []string{"deadlock"}}
	endless := fault.Retry{Filter: retry.Filter, Limit: fault.Unlimited}
	got := []bool{
		retry.Allows(deadlock, 1), retry.Allows(deadlock, 2), retry.Allows(io.EOF, 0), endless.Allows(deadlock, 1000),
		retry.InPlace(deadlock), endless.InPlace(deadlock),
	}
	if !slices.Equal(got, []bool{true, false, false, true, true, false}) {
		t.Errorf("got %v", got)
	}
}

func TestPauseDoublesUpToItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for repeats, most := range map[int]time.Duration{0: 100 * time.Millisecond, 3: 800 * time.Millisecond, 1000: 10 * time.Second} {
			start := time.Now()
			err := fault.Retry{}.Pause(t.Context(), repeats)
			if took := time.Since(start); err != nil || took < most/2 || took > most {
				t.Errorf("after %d repeats: %v, %v", repeats, took, err)
			}
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(io.EOF)
		if err := (fault.Retry{}).Pause(ctx, 0); !fault.Interrupted.Has(err) || !errors.Is(err, io.EOF) {
			t.Errorf("got %v", err)
		}
	})
}
