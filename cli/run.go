package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/service"
	"github.com/millrace/millrace/jobspec"
)

// launching is [program.operate] for a command that runs a job.
func (p *program) launching(cmd *cobra.Command, do operation) *cobra.Command {
	var f runFlags
	f.addWorkers(cmd, p)
	f.addPatience(cmd)
	return p.operate(cmd, &f, do)
}

func (p *program) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOBFILE [name=value ...]",
		Short: "Start a job, or continue its unfinished instance",
		Example: `  master run ledger.yaml input=in.csv output=out.csv
  master run ledger.yaml input=in.csv --slaves 2 --json
  master run ledger input=in.csv --server https://batch:8420`,
		Args: needs("a job file", true),
	}
	fresh := cmd.Flags().Bool("new", false, "start a new instance even if one has these parameters")
	return p.launching(cmd, func(ctx context.Context, s api.Service, args []string) error {
		given, err := parseParameters(args[1:])
		if err != nil {
			return err
		}
		return p.conclude(s.Run(ctx, api.Launch{Verb: api.Start, Job: args[0], Parameters: given, New: *fresh}))
	})
}

func (p *program) restartCommand() *cobra.Command {
	return p.launching(&cobra.Command{
		Use:   "restart ID [name=value ...]",
		Short: "Continue the instance of a failed or stopped execution, perhaps with other parameter values",
		Args:  needs(anID, true),
	}, onID(anExecution, func(ctx context.Context, s api.Service, id int64, given api.Parameters) error {
		return p.conclude(s.Run(ctx, api.Launch{Verb: api.Restart, Execution: id, Parameters: given}))
	}))
}

func (p *program) rerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rerun ID [name=value ...]",
		Short:   "Run only the rejected and parked work of a completed job",
		Example: "  master rejects 7 --export rejects.csv    # then mend the column raw\n  master rerun 7 --mended rejects.csv",
		Args:    needs(anID, true),
	}
	mended := cmd.Flags().String("mended", "", "take the records from this `file`, which master rejects --export wrote")
	overwrite := cmd.Flags().Bool("overwrite", false, "let an upsert replace a row that the table holds, although that may be newer")
	return p.launching(cmd, onID(anExecution, func(ctx context.Context, s api.Service, id int64, given api.Parameters) error {
		if *mended != "" {
			if err := mend(ctx, s, id, *mended); err != nil {
				return err
			}
		}
		return p.conclude(s.Run(ctx, api.Launch{Verb: api.Rerun, Execution: id, Parameters: given, Overwrite: *overwrite}))
	}))
}

func mend(ctx context.Context, s api.Rejects, id int64, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return mistakef("--mended: %w", err)
	}
	defer file.Close()
	if _, err := s.MendFrom(ctx, id, file); err != nil {
		return fmt.Errorf("--mended: %s: %w", path, err)
	}
	return nil
}

// callOf reads JOBFILE [name=value ...].
func callOf(args []string) (call job.Call, err error) {
	call.File = args[0]
	call.Parameters, err = parseParameters(args[1:])
	return call, err
}

// withBuilt calls use with the job of a call, while its plugins run.
func (p *program) withBuilt(ctx context.Context, f *runFlags, call job.Call, use func(*jobspec.Built) error) error {
	return p.withConfig(ctx, f, func(config service.Config) error {
		definition, err := config.Catalog.Find(call.File)
		if err != nil {
			return err
		}
		built, err := definition.Build(config.Environment, call.Parameters)
		if err != nil {
			return err
		}
		return use(built)
	})
}

// conclude prints how a job ended, and returns its exit code.
func (p *program) conclude(s api.Summary, err error) error {
	if err := p.show(s, err); err != nil {
		return err
	}
	switch {
	case s.Status == job.Completed && s.HasParked():
		return exit(ExitParked)
	case s.Status == job.Completed:
		return nil
	case s.Status == job.Stopped:
		return exit(ExitStopped)
	}
	// Whoever reads only the log must learn the cause too.
	if p.json || !p.console.IsTerminal() {
		return errors.New(s.ReasonText)
	}
	return exit(ExitFailed)
}
