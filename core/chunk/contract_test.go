package chunk

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

func TestAnOutputThatWouldLoseOrDoubleRecordsIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		records int
		kept    []int32
		failed  []int
		sound   bool
	}{
		"all kept":           {3, nil, nil, true},
		"all filtered":       {0, nil, nil, true},
		"one of each":        {1, []int32{2}, []int{0}, true},
		"fewer, unexplained": {2, nil, nil, false},
		"more":               {4, nil, nil, false},
		"kept twice":         {2, []int32{1, 1}, nil, false},
		"kept beyond":        {1, []int32{3}, nil, false},
		"kept and failed":    {1, []int32{1}, []int{1}, false},
		"all kept, one bad":  {3, nil, []int{1}, false},
		"failed in disorder": {0, nil, []int{2, 1}, false},
		"failed beyond":      {0, nil, []int{3}, false},
	} {
		out := artifact.Output{Batch: make(record.Batch, 1), Kept: c.kept}
		for range c.records {
			out.Batch[0].AppendNull()
		}
		for _, index := range c.failed {
			out.Failures = append(out.Failures, artifact.Fail(index, io.ErrShortWrite))
		}
		if err := out.Check(3); (err == nil) != c.sound {
			t.Errorf("%s: got %v, want sound = %t", name, err, c.sound)
		}
	}
}

// stuck is a reader that always gives one answer.
type stuck struct {
	artifact.Reader
	count int
	err   error
}

func (s stuck) Next(context.Context, artifact.Limit) (artifact.Cut, error) {
	return artifact.Cut{Count: s.count}, s.err
}

func TestACutThatWouldLoopOrBeLostIsRefused(t *testing.T) {
	for _, reader := range []stuck{{count: 0}, {count: 2, err: io.EOF}} {
		if _, err := (&Provider{step: &Step{}, hooks: &attendants{}, reader: reader}).Next(t.Context()); !fault.Fatal.Has(err) {
			t.Errorf("%+v: got %v, want a fatal error", reader, err)
		}
	}
}

func TestChunksAreSizedByTheirTime(t *testing.T) {
	var s sizer
	for _, c := range []struct {
		records int
		took    time.Duration
		want    int
	}{
		{16, 0, 16 * chunkGrowth},
		{1, time.Millisecond, 16 * chunkGrowth}, // the short end of a file
		{1000, 2 * chunkTime, 500},
		{500, time.Hour, 1},
	} {
		if s.observe(c.records, c.took, chunkTime); s.size() != c.want {
			t.Errorf("after %d records in %v: got %d, want %d", c.records, c.took, s.size(), c.want)
		}
	}
}

func TestARerunsFileIsNamedBeforeItsExtensions(t *testing.T) {
	for path, want := range map[string]string{
		"a.b/out":            "a.b/out.rerun2",
		"out.csv.gz":         "out.rerun2.csv.gz",
		"out.2026.jsonl":     "out.2026.rerun2.jsonl",
		"bills.december.csv": "bills.december.rerun2.csv",
	} {
		if got := (&Step{Round: 2}).outputPath(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}
