package cli

import (
	"context"
	"crypto/x509"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/controller"
	"github.com/millrace/millrace/internal/service"
	"github.com/millrace/millrace/jobspec"
)

// The tokens have no flags, which other users could read.
const (
	tokenVariable     = "MILLRACE_TOKEN"
	readTokenVariable = "MILLRACE_READ_TOKEN"
)

// runFlags says where a command is carried out: here, on a repository, or by a
// controller. A command adds only the flags that it needs.
type runFlags struct {
	repo    string
	plugins pluginFlags
	slaves  slaveFleet
	// jobs, unless empty, is the only folder in which jobs are looked for.
	jobs string

	server, authority string
	patience          time.Duration
}

// localFlags are those that a controller has been given for itself.
var localFlags = []string{"repo", "jobs", "redis", "queue", "slaves", "concurrency", "allow-commands", "plugins", "plugin-env", "plugin-timeout", "metrics", "traces"}

func (f *runFlags) addRepo(cmd *cobra.Command, p *program) {
	cmd.Flags().StringVar(&f.repo, "repo", ".millrace/repo.db", "the job repository: a SQLite `file` or a postgres:// URL")
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as JSON")
}

func (f *runFlags) addJobs(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.jobs, "jobs", "jobs", "the `folder` of the jobs that a controller may start")
}

// addWorkers adds the flags of a command that runs jobs.
func (f *runFlags) addWorkers(cmd *cobra.Command, p *program) {
	if p.monitor.addTraces(cmd); cmd.Name() != "serve" {
		p.monitor.addMetrics(cmd)
	}
	f.plugins.add(cmd)
	f.slaves.add(cmd)
}

func (f *runFlags) addPatience(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.patience, "server-patience", 5*time.Minute, "follow a job for this long without an answer from --server")
}

// operation is what a command does, wherever that is carried out.
type operation func(ctx context.Context, s api.Service, args []string) error

// operate gives a command its operation, and the flags that say where.
func (p *program) operate(cmd *cobra.Command, f *runFlags, do operation) *cobra.Command {
	f.addRepo(cmd, p)
	cmd.Flags().StringVar(&f.server, "server", "", "the `URL` of a controller to do this, with the token in "+tokenVariable)
	cmd.Flags().StringVar(&f.authority, "server-ca", "", "the PEM `file` of the authority behind --server's certificate")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, flags := cmd.Context(), cmd.Flags()
		if f.server == "" || flags.Changed("repo") && !flags.Changed("server") {
			return p.withConfig(ctx, f, func(config service.Config) error {
				s := service.New(config)
				defer s.Close()
				host, _ := os.Hostname() // only for people
				return do(api.WithActor(ctx, api.Actor{Name: userName(), Source: "command line on " + host}), s, args)
			})
		}
		for _, name := range localFlags {
			if flags.Changed(name) {
				return mistakef("--%s does not go with --server, as the controller has its own", name)
			}
		}
		meter := &remoteMeter{program: p, log: artifact.Logger(ctx)}
		defer meter.clear()
		client, err := f.client(meter.show)
		if err != nil {
			return err
		}
		defer client.Close()
		return do(ctx, client, args)
	}
	return cmd
}

// onID is the operation of a command whose first argument is a number, and whose others are parameters.
func onID(what string, do func(ctx context.Context, s api.Service, id int64, given api.Parameters) error) operation {
	return func(ctx context.Context, s api.Service, args []string) error {
		id, err := strconv.ParseInt(args[0], 10, 64)
		if err != nil {
			return mistakef("expected the number of %s shows it, and not %q", what, args[0])
		}
		given, err := parseParameters(args[1:])
		if err != nil {
			return err
		}
		return do(ctx, s, id, given)
	}
}

const (
	anExecution = "an execution, as `master list`"
	aPlan       = "a plan, as `master plan list`"
)

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "user " + strconv.Itoa(os.Getuid())
}

func (f *runFlags) client(watch func(api.Summary)) (*controller.Client, error) {
	config := controller.ClientConfig{URL: f.server, Token: strings.TrimSpace(os.Getenv(tokenVariable)), User: userName(), Patience: f.patience, Watch: watch}
	if config.Token == "" {
		return nil, mistakef("--server needs the controller's token in %s", tokenVariable)
	}
	if f.authority != "" {
		pem, err := os.ReadFile(f.authority)
		if err != nil {
			return nil, mistakef("--server-ca: %w", err)
		}
		if config.Authorities = x509.NewCertPool(); !config.Authorities.AppendCertsFromPEM(pem) {
			return nil, mistakef("--server-ca: %s holds no certificate in PEM", f.authority)
		}
	}
	client, err := controller.NewClient(config)
	if err != nil {
		return nil, mistakef("--server: %w", err)
	}
	return client, nil
}

// withConfig calls use with that of a service in this process, which may start plugins and slaves.
func (p *program) withConfig(ctx context.Context, f *runFlags, use func(service.Config) error) error {
	if err := f.slaves.prepare(p, &f.plugins); err != nil {
		return err
	}
	defer f.slaves.close()
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	registry, endPlugins, err := f.plugins.registry(ctx, p.App)
	if err != nil {
		return err
	}
	defer endPlugins()
	config := service.Config{
		Repository: f.repo, Catalog: service.Anywhere{Library: jobspec.Library{Jobs: p.Jobs}},
		Environment: jobspec.Environment{Registry: registry, Dir: dir, Dial: f.slaves.dial}, Vet: f.slaves.vet, Watch: p.watch,
	}
	if f.jobs != "" {
		config.Catalog = p.folder(f)
	}
	return use(config)
}

func (p *program) folder(f *runFlags) *service.Folder {
	return &service.Folder{Path: f.jobs, Compiled: p.Jobs}
}
