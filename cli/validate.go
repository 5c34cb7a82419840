package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
)

// invalid is what validate prints as JSON for a job that is not valid.
type invalid struct {
	Valid bool `json:"valid"`
	*api.Problem
}

func (p *program) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate JOBFILE [name=value ...]",
		Short: "Check a job, and print its flow and each step's mode and guarantee; run nothing",
		Args:  needs("a job file", true),
	}
	structureOnly := cmd.Flags().Bool("structure-only", false, "do not look up artifacts or parameters")
	mermaid := cmd.Flags().Bool("mermaid", false, "print only the flow, as a Mermaid flowchart")
	// A command line for run can be validated as it is.
	return p.launching(cmd, func(ctx context.Context, s api.Service, args []string) error {
		var v api.Verdict
		given, err := parseParameters(args[1:])
		if err == nil {
			v, err = s.Validate(ctx, api.Check{Job: args[0], Parameters: given, StructureOnly: *structureOnly})
		}
		switch {
		case err != nil && p.json:
			return errors.Join(err, p.printJSON(invalid{Problem: api.ProblemOf(err)}))
		case err != nil:
			return err
		case p.json:
			return p.printJSON(v)
		case *mermaid:
			_, err = fmt.Fprint(p.stdout, console.Clean(v.Mermaid))
			return err
		}
		return p.printVerdict(v)
	})
}

func (p *program) printVerdict(v api.Verdict) error {
	fmt.Fprintf(p.stdout, "%s is valid\n\n%s\n", v.Job, console.Clean(v.Outline))
	table := console.NewTable(p.stdout, "STEP", "MODE", "GUARANTEE")
	for _, step := range v.Steps {
		table.Row(step.Name, step.Mode, string(step.Guarantee))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, step := range v.Steps {
		if step.Guarantee == chunk.AtLeastOnce {
			fmt.Fprintf(p.stdout, "\nStep %s: %s\n", step.Name, atLeastOnceNote)
		}
		if step.Unchecked != "" {
			fmt.Fprintf(p.stdout, "\nStep %s: its columns are not checked: %s\n", step.Name, console.Clean(step.Unchecked))
		}
	}
	return nil
}

const atLeastOnceNote = "its writer keeps no checkpoint, so after a crash the chunks in flight are written again."
