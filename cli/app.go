// Package cli holds the commands of master and slave. A program with artifacts
// or jobs of its own gets all of them from [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
)

// App is what a binary has compiled in, beside the built-in artifacts.
type App struct {
	// Artifacts replace built-in ones of the same role and name.
	Artifacts []plugins.Artifact
	// Jobs are run by name, as job files are by path.
	Jobs []jobspec.Job
}

// The exit codes.
const (
	ExitCompleted = 0
	ExitFailed    = 1
	ExitMistake   = 2 // a bad call or job file; nothing ran
	ExitStopped   = 3
	ExitParked    = 4 // completed, with parked work waiting for a rerun
	ExitRefused   = 5 // the instance is complete already, or running
)

// Main runs the master's commands, and slave as one of them. It does not return.
func Main(app App) { run(app, (*program).masterCommand) }

// SlaveMain runs a slave. It does not return.
func SlaveMain(app App) { run(app, (*program).slaveCommand) }

// program is one run of a command.
type program struct {
	App
	stdout  io.Writer
	console *console.Console
	monitor monitor

	logLevel, logFormat string
	json                bool
	// printed means that stdout holds JSON already, so a failure adds none.
	printed bool
}

func run(app App, command func(*program) *cobra.Command) {
	paceCollector()
	stopping, stop := context.WithCancelCause(context.Background())
	p := &program{App: app, stdout: os.Stdout, console: console.New(os.Stderr)}

	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		stop(job.ErrSignal)
		<-signals
		p.console.Println("ended at once by a second signal")
		os.Exit(ExitStopped)
	}()

	os.Exit(p.execute(stopping, command(p)))
}

// exit is the error of a command that has said all there is to say.
type exit int

func (e exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

func mistakef(format string, args ...any) error { return api.Mistakef(format, args...) }

func (p *program) execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.PersistentFlags().StringVar(&p.logLevel, "log-level", "info", "log from this `level` up: debug, info, warn or error")
	root.PersistentFlags().StringVar(&p.logFormat, "log-format", "text", "the `format` of logs on stderr: text or json")
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := flagsFromEnvironment(cmd.Flags()); err != nil {
			return err
		}
		log, err := p.logger()
		if err != nil {
			return err
		}
		observed, err := p.monitor.start(artifact.WithLogger(ctx, log), cmd)
		cmd.SetContext(observed)
		begun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	p.monitor.close(cmd.Context())
	if code, said := errors.AsType[exit](err); said || err == nil {
		return int(code)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if !begun {
		// The flags may not have been read.
		asked, _ := strconv.ParseBool(os.Getenv(variableOf("json")))
		p.json, err = p.json || asked || slices.Contains(os.Args, "--json"), mistakef("%w", err)
		defer p.console.Println(fmt.Sprintf("See `%s --help`.", cmd.CommandPath()))
	}
	problem := api.ProblemOf(err)
	p.console.Println(root.Name() + ": " + problem.ReasonText)
	if p.json && !p.printed {
		_ = p.printProblem(problem) // stderr has it too
	}
	return codeOf(problem)
}

func codeOf(problem *api.Problem) int {
	switch {
	case problem.Status == http.StatusConflict:
		return ExitRefused
	case problem.ReasonCode == job.ReasonStopSignal:
		return ExitStopped
	case problem.Status < http.StatusInternalServerError && problem.Status != http.StatusTooManyRequests:
		return ExitMistake
	}
	return ExitFailed
}

func variableOf(flag string) string {
	return "MILLRACE_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		_, isCobras := f.Annotations[cobra.FlagSetByCobraAnnotation] // --help and --version
		if value := os.Getenv(variableOf(f.Name)); value != "" && !f.Changed && !isCobras && f.Value.Set(value) != nil {
			err = fmt.Errorf("%s is not a valid value for --%s", variableOf(f.Name), f.Name)
		}
	})
	return err
}

func (p *program) logger() (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(p.logLevel)); err != nil {
		return nil, errors.New("--log-level must be debug, info, warn or error")
	}
	switch p.logFormat {
	case "text":
		return slog.New(p.console.Handler(level)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(p.console, &slog.HandlerOptions{Level: level})), nil
	}
	return nil, errors.New("--log-format must be text or json")
}

func (p *program) masterCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   filepath.Base(os.Args[0]),
		Short: "Run restartable batch jobs",
		Long: `Run restartable batch jobs.

Every flag has a variable: MILLRACE_REPO for --repo, and so on.

Exit codes: 0 completed; 1 failed; 2 bad call or job file; 3 stopped;
4 completed with parked work; 5 complete already, or running.
After 1 and 3, the same command continues the job.`,
	}
	root.AddCommand(p.artifactsCommands()...)
	root.AddCommand(p.signalCommands()...)
	root.AddCommand(p.withDryRun(p.runCommand()), p.validateCommand(), p.listCommand(), p.statusCommand(), p.restartCommand(), p.abandonCommand(),
		p.rejectsCommand(), p.rerunCommand(), p.purgeCommand(), p.planCommand(), p.auditCommand(), p.serveCommand(), p.slaveCommand(), p.slavesCommand())
	return root
}
