//go:build unix

package host_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/host"
	"github.com/millrace/millrace/plugins/property"
)

// transcript is what a script saw, a line for each call.
type transcript []string

func (tr *transcript) add(results ...any) {
	var words []string
	for _, result := range results {
		if result != nil {
			words = append(words, show(result))
		}
	}
	*tr = append(*tr, strings.Join(words, " "))
}

// show words all that the engine can tell of a result.
func show(result any) string {
	switch v := result.(type) {
	case error:
		if v == io.EOF { //nolint:errorlint // as the engine compares
			return "END"
		}
		text, _, _ := strings.Cut(v.Error(), "\n")
		if index, ok := fault.ItemOf(v); ok {
			text += fmt.Sprint(" at ", index)
		}
		return fmt.Sprint(fault.ClassOf(v), " ", text)
	case []artifact.Failure:
		var all []string
		for _, f := range v {
			all = append(all, fmt.Sprint(f.Index, ":", show(f.Error.Err())))
		}
		return fmt.Sprint(all)
	case artifact.Cut:
		text := fmt.Sprintf("%d %v %q %d %v %v", v.Count, texts(v.Batch), v.Raw, v.Ignored, v.Position, v.Progress)
		for _, bad := range v.Bad {
			text += fmt.Sprintf(" %s %s", show([]artifact.Failure{bad.Failure}), bad.Origin)
		}
		return text
	case artifact.Output:
		return fmt.Sprint(texts(v.Batch), " ", v.Kept, " ", show(v.Failures))
	case []byte, []artifact.Origin:
		return fmt.Sprintf("%s", v)
	}
	return fmt.Sprint(result)
}

// bothWays holds a script to the same transcript compiled in and as a plugin.
func bothWays(t *testing.T, script func(*testing.T, site, *transcript), want ...string) {
	for name, s := range map[string]site{"compiled": compiled(), "plugin": served(t, host.Config{})} {
		t.Run(name, func(t *testing.T) {
			var got transcript
			script(t, s, &got)
			if diff := cmp.Diff(want, []string(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDescriptionsCross(t *testing.T) {
	got := must(served(t, host.Config{}).All(t.Context()))
	if diff := cmp.Diff(fixtures(), got, cmpopts.IgnoreFields(plugins.Artifact{}, "New", "Info.Version")); diff != "" {
		t.Error(diff)
	}
}

func TestReader(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		config := wordsConfig{Words: []string{"done", "a", "bad", "b", "refuse", "cut", "panic", "c"}}
		r := must(create[artifact.Reader](t, s, plugins.RoleReader, plugins.Use("words", config)))
		tr.add(r.Schema(t.Context()))
		check(t, r.Open(t.Context(), artifact.Start{Schema: schema(), Position: executioncontext.New(executioncontext.Set("next", int64(1)))}))
		for range 7 {
			tr.add(func() (_ artifact.Cut, err error) {
				defer fault.Recover(&err)
				return r.Next(t.Context(), artifact.Limit{Records: 2, Bytes: 100})
			}())
		}
	},
		"[{value text}]",
		`2 [A] "" 0 {next=3} 0 [1:[parse error] unreadable] {word 3 bad }`,
		`1 [B] "" 0 {next=5} 0`,
		`0 [] "" 0 {} 0 [overdrawn constraint error] no funds`,
		`0 [] "" 0 {} 0 [error] connection: EOF`,
		`0 [] "" 0 {} 0 [panic error] panic: as told`,
		`1 [C] "" 0 {next=8} 0`,
		`0 [] "" 0 {} 0 END`)
}

func TestRawReader(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		r := must(create[artifact.Reader](t, s, plugins.RoleReader, plugins.Ref{Name: "lines"}))
		check(t, r.Open(t.Context(), artifact.Start{Schema: schema()}))
		cut := must(r.Next(t.Context(), artifact.Limit{Records: 9, Bytes: 100}))
		tr.add(cut)
		tr.add(r.Next(t.Context(), artifact.Limit{Records: 9, Bytes: 100}))
		decoder := must(create[artifact.Decoder](t, s, plugins.RoleReader, plugins.Ref{Name: "lines"}))
		batch, failures, err := decoder.Decode(t.Context(), schema(), cut.Format, cut.Raw)
		tr.add(texts(batch), failures, err)
		tr.add(decoder.Locate(t.Context(), cut.Format, cut.Raw, []int{0, 2}))
	},
		`3 [] "a\n\nc" 0 {} 0.5`,
		`0 [] "" 2 {end=true} 0 END`,
		"[a c] [1:[parse error] empty]",
		"[{line 1 a } {line 3 c }]")
}

func TestProcessor(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		p := s.processor(t, "obey")
		tr.add(p.Process(t.Context(), batchOf("drop", "é", "refuse", "panic", "b")))
		tr.add(p.Process(t.Context(), batchOf("drop")))
		tr.add(p.Process(t.Context(), batchOf("SAME", "drop", "TOO")))
		stack := must(p.Process(t.Context(), batchOf("panic"))).Failures[0].Error.Message
		tr.add(strings.Contains(stack, "host_test.obey") && strings.Contains(stack, "fixtures_test.go:"))
	},
		"[É B] [1 4] [2:[overdrawn constraint error] no funds 3:[panic error] panic: as told]",
		"[] [] []",
		"[SAME TOO] [0 2] []",
		"true")
}

func TestFileWriter(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		w := must(create[artifact.FileWriter](t, s, plugins.RoleWriter, plugins.Use("file", fileConfig{"out.txt"})))
		traits := must(w.Bind(t.Context(), artifact.Setup{Schema: schema()}))
		tr.add(traits.Path, traits.Header)
		tr.add(w.Encode(t.Context(), []byte(">"), batchOf("a", "b")))
		tr.add(w.Encode(t.Context(), nil, batchOf("")))
		tr.add(w.Encode(t.Context(), []byte(">"), batchOf("a", "refuse")))
	},
		"/home/out.txt head\n", ">A;B", "", "> [overdrawn constraint error] no funds at 1")
}

func TestPlainWriter(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		w := must(create[artifact.PlainWriter](t, s, plugins.RoleWriter, plugins.Ref{Name: "plain"}))
		tr.add(must(w.Bind(t.Context(), artifact.Setup{Schema: schema()})).Stateful)
		check(t, w.Open(t.Context(), executioncontext.New(executioncontext.Set("text", "old"))))
		tr.add(w.Write(t.Context(), batchOf("refuse"), []string{"k0"}))
		tr.add(w.Write(t.Context(), batchOf("a", "b", "cut"), []string{"k1", "k2", "k3"}))
		tr.add(w.State(t.Context()))
		tr.add(artifact.Close(w))
	},
		"true",
		"[overdrawn constraint error] no funds at 0",
		"[error] connection: EOF at 2",
		"{text=old,k1:A,k2:B}",
		"[transient error] cannot flush")
}

func TestTxWriter(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		ctx, owner := t.Context(), artifact.Owner{Lane: 1, Epoch: 2, Ticket: 3}
		w := must(create[artifact.TxWriter](t, s, plugins.RoleWriter, plugins.Ref{Name: "store"}))
		tr.add(w.Bind(ctx, artifact.Setup{Schema: schema(), Step: "key", Late: true}))
		tr.add(w.Claim(ctx, artifact.Owner{}))
		first, second := must(w.Begin(ctx, artifact.TxOptions{Owner: owner})), must(w.Begin(ctx, artifact.TxOptions{Impatient: true}))
		tr.add(first.Write(ctx, batchOf("a", "refuse")))
		check(t, errors.Join(first.Write(ctx, batchOf("a")), second.Rollback(ctx),
			first.Commit(ctx, artifact.Commit{From: 4, To: 5, Checkpoint: []byte{6}, Durable: true}),
			w.Evict(ctx, owner), w.Publish(ctx), w.Forget(ctx)))
		claim := must(w.Claim(ctx, owner))
		tr.add(claim.New, claim.Checkpoint)
		tr.add(must(w.Begin(ctx, artifact.TxOptions{})).Commit(ctx, artifact.Commit{Checkpoint: []byte("refuse")}))
	},
		"{true true false  [] false}",
		"{false []} [interrupted] fenced",
		"[overdrawn constraint error] no funds at 1",
		"true [bind key true][begin {{1 2 3} false}][begin {{0 0 0} true}][write [A]][rollback][commit {4 5 [6] true}][evict {1 2 3}][publish][forget]",
		"[overdrawn constraint error] no funds")
}

func TestPartitioner(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		p := must(create[artifact.Partitioner](t, s, plugins.RolePartitioner, plugins.Ref{Name: "grid"}))
		all := must(p.Partition(t.Context(), 2))
		tr.add(all[0])
		tr.add(p.(artifact.PartitionNameProvider).PartitionNames(t.Context(), all))
		tr.add(p.(artifact.Relocator).Relocate(t.Context(), []artifact.Planned{{Done: true}, {Position: executioncontext.New(executioncontext.Set("at", "x"))}}))
		tr.add(p.Partition(t.Context(), 0))
	},
		"{at=job/home! b=ff f=1 n=0 outer=true}", "[0/1 1099511627776/1]", "[{done=true} {at=x done=false}]", "[]")
}

func TestMistakesNameTheirProperty(t *testing.T) {
	bothWays(t, func(t *testing.T, s site, tr *transcript) {
		for _, key := range []string{"from", "form"} {
			ref := plugins.Use("words", wordsConfig{Words: []string{"a"}})
			ref.Properties.Entries = append(ref.Properties.Entries, property.Entry{Key: key, Value: property.Text("x")})
			_, err := create[artifact.Reader](t, s, plugins.RoleReader, ref)
			if mistake, ok := errors.AsType[*property.Error](err); ok {
				tr.add(mistake.Path, err.Error())
			}
		}
	},
		`[from] from: "x" is not a whole number`, `[form] form: unknown key; did you mean "from"?`)
}

func TestMissingInterfacesAreUnsupported(t *testing.T) {
	r := must(create[artifact.Partitioner](t, served(t, host.Config{}), plugins.RoleReader, plugins.Ref{Name: "lines"}))
	if _, err := r.Partition(t.Context(), 2); !errors.Is(err, errors.ErrUnsupported) || !fault.Fatal.Has(err) {
		t.Errorf("got %v", err)
	}
}

func TestRepliesThatBreakAContractAreFatal(t *testing.T) {
	p := served(t, host.Config{}).processor(t, "liar")
	for lie, want := range map[string]string{
		"short": "1 of 2 records came back", "wide": "has 2 columns", "count": "1 records are listed as kept", "order": "must ascend",
		"beyond": "at most 1, and 2 does not", "both": "both kept and failed", "twice": "must ascend", "no error": "has no error", "blame": "blames record 2 of 2",
	} {
		_, err := p.Process(t.Context(), batchOf(lie, "x"))
		if wantError(t, err, `ProcessorProcess of processor "liar"`, want); !fault.Fatal.Has(err) {
			t.Errorf("%s: the class is %v", lie, fault.ClassOf(err))
		}
	}
}

func TestLargeChunksCrossAtOnce(t *testing.T) {
	t.Parallel()
	p := served(t, host.Config{}).processor(t, "obey")
	var calls sync.WaitGroup
	for _, letter := range []string{"A", "B", "C", "D"} {
		calls.Go(func() {
			want := slices.Repeat([]string{strings.Repeat(letter, 1<<20), letter}, 5)
			for range 2 { // the second call reuses buffers
				if out, err := p.Process(t.Context(), batchOf(want...)); err != nil || !slices.Equal(texts(out.Batch), want) {
					t.Errorf("%s came back changed, or with %v", letter, err)
				}
			}
		})
	}
	calls.Wait()
}
