package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
)

func (p *program) rejectsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rejects ID",
		Short: "Show or export the records and partitions that a job has set aside",
		Args:  needs(anID, false),
	}
	export := cmd.Flags().String("export", "", "write the records to this CSV `file`, which rerun --mended reads")
	return p.operate(cmd, &runFlags{}, onID(anExecution, func(ctx context.Context, s api.Service, id int64, _ api.Parameters) error {
		if *export == "" {
			return p.printRejects(ctx, s, id)
		}
		if _, err := s.Execution(ctx, id); err != nil { // a wrong number must not cost the file
			return err
		}
		file, err := os.OpenFile(*export, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return errors.Join(s.ExportRejects(ctx, id, file), file.Close())
	}))
}

// printRejects prints as it reads, since there may be millions.
func (p *program) printRejects(ctx context.Context, s api.Rejects, id int64) error {
	out, count := bufio.NewWriter(p.stdout), 0
	for after, more := "", true; more; more = after != "" {
		page, err := s.Rejects(ctx, id, api.RejectQuery{After: after, Limit: api.MaxLimit})
		if err != nil {
			return err
		}
		after, p.printed = page.Next, true
		for _, r := range page.Rejects {
			count++
			p.printReject(out, r, count == 1)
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

func (p *program) printReject(out *bufio.Writer, r api.Reject, first bool) {
	switch {
	case p.json:
		line, _ := json.Marshal(r) // texts and numbers
		separator := ","
		if first {
			separator = "["
		}
		fmt.Fprintf(out, "%s\n%s", separator, line)
	case r.Kind == api.ParkedPartition:
		fmt.Fprintf(out, "%s: parked in step %s, with %d records left\n    %s\n", console.Clean(r.Place), r.Step, r.Records, indent(r.Reason))
	default:
		fmt.Fprintf(out, "%s: %s in step %s (%s, %s)\n    %s\n    %s\n", console.Clean(r.Place), r.Kind, r.Step, r.Phase, r.Class, indent(r.Reason), indent(r.Raw))
	}
}

func indent(text string) string { return strings.ReplaceAll(console.Clean(text), "\n", "\n    ") }
