package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/jobspec"
)

// runFlags is what the commands that run a job share.
type runFlags struct {
	repo      repoFlags
	plugins   pluginFlags
	slaves    slaveFleet
	overwrite bool
}

func (f *runFlags) add(cmd *cobra.Command, p *program) *cobra.Command {
	f.repo.add(cmd, p)
	f.plugins.add(cmd)
	f.slaves.add(cmd)
	return cmd
}

func (p *program) runCommand() *cobra.Command {
	var f runFlags
	var fresh bool
	cmd := &cobra.Command{
		Use:     "run JOBFILE [name=value ...]",
		Short:   "Start a job, or continue its unfinished instance",
		Example: "  master run ledger.yaml input=in.csv output=out.csv\n  master run ledger.yaml input=in.csv --slaves 2 --json",
		Args:    needs("a job file", true),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			call, err := callOf(args)
			if err != nil {
				return err
			}
			return p.withJob(ctx, &f, call, true, func(built job.Job) error {
				return f.repo.with(ctx, true, func(operator *job.Operator) error {
					if operator.Watch = p.watch; fresh {
						return p.conclude(operator.Start(ctx, built))
					}
					return p.conclude(operator.Run(ctx, built))
				})
			})
		},
	}
	cmd.Flags().BoolVar(&fresh, "new", false, "start a new instance even if one has these parameters")
	return f.add(cmd, p)
}

func (p *program) restartCommand() *cobra.Command {
	var f runFlags
	return f.add(&cobra.Command{
		Use:   "restart ID [name=value ...]",
		Short: "Continue the instance of a failed or stopped execution, perhaps with other parameter values",
		Args:  needs(anID, true),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return p.withStoredJob(ctx, &f, args, true, func(operator *job.Operator, e job.Execution, built job.Job) error {
				return p.conclude(operator.Restart(ctx, e.ID, built))
			})
		},
	}, p)
}

func (p *program) rerunCommand() *cobra.Command {
	var f runFlags
	var mended string
	cmd := &cobra.Command{
		Use:     "rerun ID [name=value ...]",
		Short:   "Run only the rejected and parked work of a completed job",
		Example: "  master rejects 7 --export rejects.csv    # then mend the column raw\n  master rerun 7 --mended rejects.csv",
		Args:    needs(anID, true),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return p.withStoredJob(ctx, &f, args, false, func(operator *job.Operator, e job.Execution, built job.Job) error {
				if mended != "" {
					if err := mend(ctx, operator, e, mended); err != nil {
						return err
					}
				}
				return p.conclude(operator.Rerun(ctx, e.ID, built))
			})
		},
	}
	cmd.Flags().StringVar(&mended, "mended", "", "take the records from this `file`, which master rejects --export wrote")
	cmd.Flags().BoolVar(&f.overwrite, "overwrite", false, "let an upsert replace a row that the table holds, although that may be newer")
	return f.add(cmd, p)
}

// callOf reads JOBFILE [name=value ...].
func callOf(args []string) (call job.Call, err error) {
	call.File = args[0]
	if call.Parameters, err = parseParameters(args[1:]); err == nil {
		call.Dir, err = os.Getwd()
	}
	return call, err
}

// load returns the job that is compiled in under a name, or else in that file.
func (p *program) load(name string) (*jobspec.Definition, error) {
	return jobspec.Library{Jobs: p.Jobs}.Find(name)
}

// withBuilt calls use with the job of a call, while its plugins run.
func (p *program) withBuilt(ctx context.Context, f *runFlags, call job.Call, use func(*jobspec.Built) error) error {
	definition, err := p.load(call.File)
	if err != nil {
		return err
	}
	registry, endPlugins, err := f.plugins.registry(ctx, p.App)
	if err != nil {
		return err
	}
	defer endPlugins()
	built, err := definition.Build(jobspec.Environment{Registry: registry, Dir: call.Dir, Dial: f.slaves.dial, Overwrite: f.overwrite}, call.Parameters)
	if err != nil {
		return err
	}
	return use(built)
}

// withJob calls use with a job that has been checked, and may start slaves.
func (p *program) withJob(ctx context.Context, f *runFlags, call job.Call, needsSlaves bool, use func(job.Job) error) error {
	if err := f.slaves.prepare(p, &f.plugins); err != nil {
		return err
	}
	defer f.slaves.close()
	return p.withBuilt(ctx, f, call, func(built *jobspec.Built) error {
		if _, err := built.Check(ctx); err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		switch step, remote := built.RemoteStep(); {
		case remote && needsSlaves && !f.slaves.reachable():
			return mistakef("step %s: %w", step, errNoSlaves)
		case !remote && f.slaves.count > 0:
			artifact.Logger(ctx).Info("no slaves are started, as no step has `remote: true`")
		}
		return use(built.Job)
	})
}

// withStoredJob is withJob for ID [name=value ...]: the job of that execution's
// instance, as its file is now.
func (p *program) withStoredJob(ctx context.Context, f *runFlags, args []string, needsSlaves bool, use func(*job.Operator, job.Execution, job.Job) error) error {
	given, err := parseParameters(args[1:])
	if err != nil {
		return err
	}
	return f.repo.withNewest(ctx, args[0], func(operator *job.Operator, last job.Execution) error {
		operator.Watch = p.watch
		return p.withJob(ctx, f, storedCall(last, given), needsSlaves, func(built job.Job) error { return use(operator, last, built) })
	})
}

func storedCall(e job.Execution, given map[string]string) job.Call {
	call := job.Call{File: cmp.Or(e.File, e.Name), Dir: e.Dir, Parameters: map[string]string{}}
	maps.Copy(call.Parameters, e.Parameters)
	maps.Copy(call.Parameters, given)
	return call
}

// conclude prints how a job ended, and returns its exit code.
func (p *program) conclude(e job.Execution, err error) error {
	if refused, ok := errors.AsType[*job.RefusedError](err); ok && p.json {
		return errors.Join(err, p.printSummary(refused.Execution))
	}
	if err != nil {
		return err
	}
	if err := p.printSummary(e); err != nil {
		return err
	}
	switch {
	case e.Status == job.Completed && e.HasParked():
		return exit(ExitParked)
	case e.Status == job.Completed:
		return nil
	case e.Status == job.Stopped:
		return exit(ExitStopped)
	}
	// Whoever reads only the log must learn the cause too.
	if p.json || !p.console.IsTerminal() {
		return errors.New(e.ReasonText)
	}
	return exit(ExitFailed)
}
