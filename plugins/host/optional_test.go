//go:build unix

package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
)

func optionalFixtures() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Reader("able", func(context.Context, plugins.NoProperties) (artifact.Reader, error) { return able{&lines{}}, nil }),
		plugins.Writer("spooled", func(context.Context, plugins.NoProperties) (artifact.Writer, error) { return spooled{}, nil }),
		plugins.Reader("teller", func(context.Context, plugins.NoProperties) (artifact.Reader, error) { return item.NewReader(teller{}) }),
		plugins.Func("teller", func(ctx context.Context, text string) (string, error) {
			recap.Add(ctx, "sum", decimal.MustParse(text))
			return text, nil
		}),
		plugins.Writer("teller", func(context.Context, plugins.NoProperties) (artifact.Writer, error) { return item.NewWriter(teller{}) }),
		plugins.Listener("teller", func(context.Context, plugins.NoProperties) (artifact.Hook, error) { return teller{}, nil }),
	}
}

// able is a reader with the optional interfaces, which echo their arguments.
type able struct{ artifact.Reader }

func (able) Verify(_ context.Context, partitions []executioncontext.Context) error {
	return fault.Fatal.Errorf("short: %v", partitions)
}

func (able) Find(_ context.Context, schema record.Schema, columns []int, keys record.Batch) (record.Batch, error) {
	return batchOf(fmt.Sprint(schema, columns, texts(keys))), nil
}

func (able) PartitionBy(_ context.Context, gridSize int, columns []string) ([]executioncontext.Context, error) {
	return []executioncontext.Context{executioncontext.New(executioncontext.Set(columns[0], int64(gridSize)))}, nil
}

type spooled struct{}

func (spooled) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{Path: "/out", Spooled: true}, nil
}

func (spooled) Encode(_ context.Context, dst []byte, _ record.Batch) ([]byte, error) { return dst, nil }

// teller raises a note in each of its roles.
type teller struct{}

func (teller) Read(ctx context.Context) (string, error) {
	recap.Info(ctx, "read")
	return "", io.EOF
}

func (teller) Write(ctx context.Context, items, _ []string) error {
	recap.Count(ctx, "written", int64(len(items)))
	return nil
}

func (teller) Moments() []artifact.Moment { return []artifact.Moment{artifact.AfterStep} }

func (teller) Handle(ctx context.Context, _ artifact.Event) (artifact.Reply, error) {
	recap.Warn(ctx, "heard")
	return artifact.Reply{}, errors.New("and failed")
}

func TestOptionalInterfacesCross(t *testing.T) {
	ctx, plugin := t.Context(), served(t, host.Config{})
	for _, s := range []site{compiled(), plugin} {
		r := must(create[artifact.Reader](t, s, plugins.RoleReader, plugins.Ref{Name: "able"}))
		verdict := r.(artifact.Verifier).Verify(ctx, []executioncontext.Context{{}, executioncontext.New(executioncontext.Set("a", true))})
		found := must(r.(artifact.Finder).Find(ctx, schema(), []int{0}, batchOf("x", "y")))
		got := fmt.Sprint(verdict, fault.ClassOf(verdict), texts(found), must(r.(artifact.GroupPartitioner).PartitionBy(ctx, 3, []string{"key"})))
		if want := "short: [{} {a=true}] [fatal] [[{value text}] [0] [x y]] [{key=3}]"; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}

	r := must(create[artifact.Reader](t, plugin, plugins.RoleReader, plugins.Ref{Name: "teller"}))
	_, findErr := r.(artifact.Finder).Find(ctx, schema(), []int{0}, batchOf("x"))
	_, splitErr := r.(artifact.GroupPartitioner).PartitionBy(ctx, 3, []string{"key"})
	for _, err := range []error{findErr, splitErr, r.(artifact.Verifier).Verify(ctx, nil)} {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v from a reader without the interface", err)
		}
	}

	for _, role := range []plugins.Role{plugins.RoleProcessor, plugins.RoleWriter} {
		if takes := must(create[item.Taker](t, plugin, role, plugins.Ref{Name: "teller"})).Takes(); !slices.Equal(takes, schema()) {
			t.Errorf("the %s takes %v", role, takes)
		}
	}

	_, err := must(create[artifact.Writer](t, plugin, plugins.RoleWriter, plugins.Ref{Name: "spooled"})).Bind(ctx, artifact.Setup{Schema: schema()})
	wantError(t, err, "compile this writer into the binary")
}

func TestNotesArriveFromEveryRole(t *testing.T) {
	ref, wide := plugins.Ref{Name: "teller"}, "123456789012345678901234567890.01"
	want := []string{`0  0 "read" false`, `1 sum 0.10 "" false`, `2 sum ` + wide + ` "" false`, `0 written 2 "" false`, `0  0 "heard" true`}
	for _, s := range []site{compiled(), served(t, host.Config{})} {
		var sheet recap.Sheet
		ctx := sheet.Attach(t.Context())

		r := must(create[artifact.Reader](t, s, plugins.RoleReader, ref))
		check(t, r.Open(t.Context(), artifact.Start{Schema: schema()}))
		_, err := r.Next(ctx, artifact.Limit{Records: 1, Bytes: 1})
		wantError(t, err, "EOF")

		must(s.processor(t, ref.Name).Process(ctx, batchOf("0.10", wide)))

		w := must(create[artifact.PlainWriter](t, s, plugins.RoleWriter, ref))
		must(w.Bind(t.Context(), artifact.Setup{Schema: schema()}))
		check(t, w.Write(ctx, batchOf("a", "b"), []string{"1", "2"}))

		_, err = must(create[artifact.Hook](t, s, plugins.RoleListener, ref)).Handle(ctx, artifact.Event{Moment: artifact.AfterStep})
		wantError(t, err, "and failed")

		var got []string
		for _, n := range sheet.Notes() {
			got = append(got, fmt.Sprintf("%d %s %s %q %t", n.Record, n.Total, n.Amount, n.Text, n.Warning))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}
