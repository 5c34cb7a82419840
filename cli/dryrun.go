package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins/builtin"
)

// maxTrialRecords bounds what a dry run holds in memory for each step.
const maxTrialRecords = 100_000

// withDryRun gives the command run its flag --dry-run.
func (p *program) withDryRun(run *cobra.Command) *cobra.Command {
	const recordsFlag = "dry-run-records"
	dry := run.Flags().Bool("dry-run", false, "show each step's first records as they would be written, and write nothing")
	records := run.Flags().Int(recordsFlag, 10, "the `number` of records that --dry-run reads in each step")
	forReal := run.RunE
	run.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case !*dry && cmd.Flags().Changed(recordsFlag):
			return mistakef("--%s needs --dry-run", recordsFlag)
		case !*dry:
			return forReal(cmd, args)
		case *records < 1 || *records > maxTrialRecords:
			return mistakef("--%s must be from 1 to %d", recordsFlag, maxTrialRecords)
		case cmd.Flags().Changed("server"):
			return mistakef("--dry-run works on this machine; leave out --server, and name the job's file")
		}
		return p.dryRun(cmd, args, *records)
	}
	return run
}

func (p *program) dryRun(cmd *cobra.Command, args []string, records int) error {
	call, err := callOf(args)
	if err != nil {
		return err
	}
	var f runFlags // the command has each of these flags
	f.plugins.dir, _ = cmd.Flags().GetString("plugins")
	f.plugins.env, _ = cmd.Flags().GetStringSlice("plugin-env")
	f.plugins.timeout, _ = cmd.Flags().GetDuration("plugin-timeout")
	return p.withBuilt(cmd.Context(), &f, call, func(built *jobspec.Built) error {
		trials, err := built.DryRun(cmd.Context(), records)
		if err != nil {
			return err
		}
		report := dryRunReport{Job: built.Name, DryRun: true}
		var failures []error
		for _, trial := range trials {
			step, err := showTrial(trial)
			if err != nil {
				return err
			}
			if report.Steps = append(report.Steps, step); step.Failure != "" {
				failures = append(failures, fmt.Errorf("step %s would fail: %s", step.Name, step.Failure))
			}
		}
		return errors.Join(append(failures, p.printDryRun(report))...)
	})
}

// dryRunReport is what a dry run prints as JSON.
type dryRunReport struct {
	Job    string       `json:"job"`
	DryRun bool         `json:"dryRun"`
	Steps  []shownTrial `json:"steps"`
}

type shownTrial struct {
	Name    string            `json:"name"`
	Untried string            `json:"untried,omitempty"`
	Failure string            `json:"failure,omitempty"`
	Caveats []string          `json:"caveats,omitempty"`
	Read    int               `json:"read"`
	More    bool              `json:"more"`
	Columns []string          `json:"columns,omitempty"`
	Records [][]*string       `json:"records,omitempty"`
	Files   []shownFile       `json:"files,omitempty"`
	Dropped []jobspec.Dropped `json:"dropped,omitempty"`
}

type shownFile struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

func showTrial(t jobspec.Trial) (shownTrial, error) {
	shown := shownTrial{
		Name: t.Step, Untried: jobspec.Mask(t.Untried), Failure: jobspec.Mask(t.Failure),
		Read: t.Read, More: t.More, Columns: t.Schema.Names(), Dropped: t.Dropped,
	}
	for _, caveat := range t.Caveats {
		shown.Caveats = append(shown.Caveats, jobspec.Mask(caveat))
	}
	for row := range t.Records.Len() {
		values := make([]*string, len(t.Records))
		for i := range values {
			if text, present := t.Records[i].At(row); present {
				values[i] = &text
			}
		}
		shown.Records = append(shown.Records, values)
	}
	for _, file := range t.Files {
		text, err := builtin.Text(file.Path, file.Encoding, file.Data)
		if err != nil {
			return shown, fmt.Errorf("step %s: show %s: %w", t.Step, file.Path, err)
		}
		shown.Files = append(shown.Files, shownFile{file.Path, text})
	}
	return shown, nil
}

func (p *program) printDryRun(report dryRunReport) error {
	if p.json {
		return p.printJSON(report)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Dry run of %s: nothing is written\n", report.Job)
	for _, step := range report.Steps {
		step.print(&out)
	}
	_, err := fmt.Fprint(p.stdout, console.Clean(out.String()))
	return err
}

func (t shownTrial) print(out *strings.Builder) {
	if t.Untried != "" {
		fmt.Fprintf(out, "\nStep %s is not tried: %s\n", t.Name, t.Untried)
		return
	}
	which := "all"
	if t.More || t.Failure != "" {
		which = "the first"
	}
	fmt.Fprintf(out, "\nStep %s: of %s %d records, %d would be written\n", t.Name, which, t.Read, len(t.Records))
	for _, file := range t.Files {
		text := strings.ReplaceAll(strings.TrimPrefix(file.Text, "\ufeff"), "\r\n", "\n")
		fmt.Fprintf(out, "\n--- %s\n%s\n---\n", file.Path, strings.TrimSuffix(text, "\n"))
	}
	if len(t.Files) == 0 && len(t.Records) > 0 {
		out.WriteByte('\n')
		table := console.NewTable(out, t.Columns...)
		for _, values := range t.Records {
			cells := make([]string, len(values))
			for i, value := range values {
				if cells[i] = "NULL"; value != nil {
					cells[i] = *value
				}
			}
			table.Row(cells...)
		}
		_ = table.Flush() // a Builder takes everything
	}
	if len(t.Dropped) > 0 {
		out.WriteByte('\n')
		table := console.NewTable(out, "NOT WRITTEN", "OUTCOME", "WHY")
		for _, dropped := range t.Dropped {
			table.Row(dropped.Place, dropped.Outcome, strings.TrimPrefix(dropped.Class+": "+dropped.Reason, ": "))
		}
		_ = table.Flush() // as above
	}
	for _, caveat := range t.Caveats {
		fmt.Fprintf(out, "\nNote: %s\n", caveat)
	}
}
