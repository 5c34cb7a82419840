package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/console"
)

// reject is a skipped or parked record, or a parked partition.
type reject struct {
	ID   string `json:"id,omitempty"`
	Step string `json:"step"`
	// Kind is skipped, parked or partition.
	Kind   string         `json:"kind"`
	Place  string         `json:"place"`
	Phase  artifact.Phase `json:"phase,omitempty"`
	Class  string         `json:"class,omitempty"`
	Reason string         `json:"reason"`
	Raw    string         `json:"raw"`
	// RawBytes is set if Raw had to replace bytes that are not UTF-8.
	RawBytes []byte `json:"rawBytes,omitempty"`
	// Records counts those that are left of a partition.
	Records int64 `json:"records,omitempty"`

	stored job.Pending
}

// rejectsOf yields all that an instance has set aside, given its last execution.
func rejectsOf(ctx context.Context, operator *job.Operator, e job.Execution) iter.Seq2[reject, error] {
	return func(yield func(reject, error) bool) {
		for _, step := range e.Steps {
			backlog, err := operator.Backlog(ctx, e.Instance, step.Name)
			if err != nil {
				yield(reject{}, err)
				return
			}
			for _, lane := range backlog.Slices {
				records := lane.Counts.Read - lane.Checkpoint.Counts.Read
				if !yield(reject{Step: step.Name, Kind: "partition", Place: lane.Partition.Name, Reason: lane.Reason, Records: records}, nil) {
					return
				}
			}
			for pending, err := range backlog.Rejects(ctx) {
				if !yield(describeReject(step.Name, pending), err) || err != nil {
					return
				}
			}
		}
	}
}

func describeReject(step string, p job.Pending) reject {
	raw := p.Origin.Raw
	if p.Mended != nil {
		raw = p.Mended
	}
	r := reject{
		// The letter keeps spreadsheets from taking it for a number or a date.
		ID:   fmt.Sprintf("r%.6s-%d-%d", p.Key, p.Lane, p.Record+1),
		Step: step, Kind: "skipped", Place: p.Origin.Place, Phase: p.Phase, Class: p.Class,
		Reason: strings.ToValidUTF8(p.Reason, "\uFFFD"), Raw: strings.ToValidUTF8(string(raw), "\uFFFD"), stored: p,
	}
	if p.Parked {
		r.Kind = "parked"
	}
	if !utf8.Valid(raw) {
		r.RawBytes = raw
	}
	return r
}

func (p *program) rejectsCommand() *cobra.Command {
	var repo repoFlags
	var export string
	cmd := &cobra.Command{
		Use:   "rejects ID",
		Short: "Show or export the records and partitions that a job has set aside",
		Args:  needs(anID, false),
		RunE: func(cmd *cobra.Command, args []string) error {
			return repo.withNewest(cmd.Context(), args[0], func(operator *job.Operator, e job.Execution) error {
				rejects := rejectsOf(cmd.Context(), operator, e)
				if export != "" {
					return exportRejects(cmd.Context(), rejects, export)
				}
				return p.printRejects(rejects)
			})
		},
	}
	repo.add(cmd, p)
	cmd.Flags().StringVar(&export, "export", "", "write the records to this CSV `file`, which rerun --mended reads")
	return cmd
}

// printRejects prints as it reads, since there may be millions.
func (p *program) printRejects(rejects iter.Seq2[reject, error]) error {
	out, count := bufio.NewWriter(p.stdout), 0
	for r, err := range rejects {
		if err != nil {
			return err
		}
		switch count++; {
		case p.json:
			line, _ := json.Marshal(r) // texts and numbers
			separator := ","
			if count == 1 {
				separator = "["
			}
			fmt.Fprintf(out, "%s\n%s", separator, line)
		case r.Kind == "partition":
			fmt.Fprintf(out, "%s: parked in step %s, with %d records left\n    %s\n", console.Clean(r.Place), r.Step, r.Records, indent(r.Reason))
		default:
			fmt.Fprintf(out, "%s: %s in step %s (%s, %s)\n    %s\n    %s\n", console.Clean(r.Place), r.Kind, r.Step, r.Phase, r.Class, indent(r.Reason), indent(r.Raw))
		}
	}
	switch {
	case p.json && count == 0:
		fmt.Fprintln(out, "[]")
	case p.json:
		fmt.Fprintln(out, "\n]")
	case count == 0:
		fmt.Fprintln(out, "Nothing is set aside.")
	}
	return out.Flush()
}

func indent(text string) string { return strings.ReplaceAll(console.Clean(text), "\n", "\n    ") }
