package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/jobspec"
)

// verdict is what validate prints as JSON.
type verdict struct {
	Valid bool             `json:"valid"`
	Job   string           `json:"job,omitempty"`
	Steps []jobspec.Report `json:"steps,omitempty"`
	Error string           `json:"error,omitempty"`

	drawing jobspec.Drawing
}

func (p *program) validateCommand() *cobra.Command {
	var f runFlags
	var structureOnly, mermaid bool
	cmd := &cobra.Command{
		Use:   "validate JOBFILE [name=value ...]",
		Short: "Check a job, and print its flow and each step's mode and guarantee; run nothing",
		Args:  needs("a job file", true),
		RunE: func(cmd *cobra.Command, args []string) error {
			validate := p.validate
			if structureOnly {
				validate = p.validateStructure
			}
			v, err := validate(cmd.Context(), &f, args)
			if v.Valid = err == nil; err != nil {
				v.Error = jobspec.Mask(err.Error())
			}
			switch {
			case p.json:
				return errors.Join(err, p.printJSON(v))
			case err != nil:
				return err
			case mermaid:
				_, err = fmt.Fprint(p.stdout, console.Clean(v.drawing.Mermaid()))
				return err
			}
			return p.printVerdict(v)
		},
	}
	cmd.Flags().BoolVar(&structureOnly, "structure-only", false, "do not look up artifacts or parameters")
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "print only the flow, as a Mermaid flowchart")
	// A command line for run can be validated as it is.
	return f.add(cmd, p)
}

func (p *program) validate(ctx context.Context, f *runFlags, args []string) (v verdict, err error) {
	call, err := callOf(args)
	if err != nil {
		return v, err
	}
	err = p.withBuilt(ctx, f, call, func(built *jobspec.Built) (err error) {
		v.Job, v.drawing = built.Name, built.Drawing()
		v.Steps, err = built.Check(ctx)
		return err
	})
	return v, err
}

func (p *program) validateStructure(_ context.Context, _ *runFlags, args []string) (v verdict, err error) {
	definition, err := p.load(args[0])
	if err != nil {
		return v, err
	}
	v.Job, v.drawing = definition.Name, definition.Drawing()
	for _, step := range definition.AllSteps() {
		v.Steps = append(v.Steps, jobspec.Report{Name: step.Name, Mode: step.Mode()})
	}
	return v, nil
}

func (p *program) printVerdict(v verdict) error {
	fmt.Fprintf(p.stdout, "%s is valid\n\n%s\n", v.Job, console.Clean(v.drawing.Text()))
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
