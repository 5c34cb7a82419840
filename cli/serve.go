package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/internal/controller"
	"github.com/millrace/millrace/internal/service"
	"github.com/millrace/millrace/internal/webconsole"
)

// minToken is the least length of a token that other hosts can try.
const minToken = 16

// serveFlags says how a controller is reached.
type serveFlags struct {
	runFlags
	listen, certificate, key string
	hosts                    []string
	behindProxy              bool
}

func (p *program) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a controller: the HTTP API, the web console and planned jobs",
		Long: `Run a controller: the HTTP API, the web console and planned jobs.

Its token is ` + tokenVariable + `, or is made and shown once. ` + readTokenVariable + ` may hold
another, which allows only looking. SIGINT or SIGTERM stops its jobs at their
checkpoints, for the next controller on the repository to go on with.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if info, err := os.Stat(f.jobs); err != nil || !info.IsDir() {
				if f.jobs != cmd.Flag("jobs").DefValue {
					return mistakef("--jobs: %q is not a folder", f.jobs)
				}
				artifact.Logger(cmd.Context()).Warn("there is no folder of jobs yet; name another with --jobs", "folder", f.jobs)
			}
			return p.serve(cmd.Context(), &f)
		},
	}
	f.addRepo(cmd, p)
	f.addJobs(cmd)
	f.addWorkers(cmd, p)
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8420", "the `address` to listen on")
	cmd.Flags().StringVar(&f.certificate, "tls-cert", "", "the PEM `file` of the certificate and its chain")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "the PEM `file` of the certificate's key")
	cmd.Flags().BoolVar(&f.behindProxy, "behind-proxy", false, "a proxy ends TLS, and adds the client to X-Forwarded-For")
	cmd.Flags().StringSliceVar(&f.hosts, "hosts", nil, "the `names` under which it is reached, beside localhost, IP addresses and its certificate's")
	return cmd
}

// security returns a configuration that lacks only what is to be served.
func (f *serveFlags) security() (config controller.Config, err error) {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return config, mistakef("--listen: expected an address such as 127.0.0.1:8420, and not %q", f.listen)
	}
	config = controller.Config{Token: takeToken(tokenVariable), ReadToken: takeToken(readTokenVariable), Hosts: append(f.hosts, host), BehindProxy: f.behindProxy}
	short := func(token string) bool { return token != "" && len(token) < minToken }
	switch exposed := !controller.IsLoopback(f.listen); {
	case (f.certificate == "") != (f.key == ""):
		return config, mistakef("--tls-cert and --tls-key go together")
	case exposed && f.certificate == "" && !f.behindProxy:
		return config, mistakef("plain HTTP on %s would show the token to the network; give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", f.listen)
	case (exposed || f.behindProxy) && (short(config.Token) || short(config.ReadToken)):
		return config, mistakef("a token that other hosts can try needs %d characters or more; `openssl rand -hex 16` makes one", minToken)
	case config.ReadToken != "" && config.ReadToken == config.Token:
		return config, mistakef("%s must differ from %s", readTokenVariable, tokenVariable)
	case f.certificate != "":
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return config, mistakef("--tls-cert and --tls-key: %w", err)
		}
		config.Certificate = &pair
	}
	return config, nil
}

// takeToken keeps a token from the jobs, and from the programs that they start.
func takeToken(variable string) string {
	defer os.Unsetenv(variable)
	return strings.TrimSpace(os.Getenv(variable))
}

func (p *program) serve(ctx context.Context, f *serveFlags) error {
	config, err := f.security()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", f.listen)
	if err != nil {
		return mistakef("--listen: %w", err)
	}
	defer listener.Close()
	var madeToken string
	if config.Token == "" {
		madeToken = rand.Text()
	}
	config.Token, config.Version, config.Console = cmp.Or(config.Token, madeToken), version(), webconsole.Handler()
	config.Metrics, config.Slaves = p.monitor.metrics, &f.slaves

	return p.withConfig(ctx, &f.runFlags, func(local service.Config) (err error) {
		host, _ := os.Hostname() // only for people
		local.Watch, f.slaves.standing = nil, true
		if config.Service, err = service.NewResident(ctx, fmt.Sprint(host, "-", os.Getpid()), p.folder(&f.runFlags), local); err != nil {
			return err
		}
		defer config.Service.Close()
		server, err := controller.NewServer(ctx, config)
		if err != nil {
			return err
		}
		if f.slaves.count > 0 { // so that the console shows them before the first job
			if _, err := f.slaves.dial(ctx); err != nil {
				return err
			}
		}
		address := "http://" + listener.Addr().String()
		if config.Certificate != nil {
			address = "https://" + listener.Addr().String()
		}
		if err := p.announce(address, madeToken); err != nil {
			return err
		}
		artifact.Logger(ctx).Info("ready", "address", address, "jobs", f.jobs)
		return server.Serve(ctx, listener)
	})
}

// announce prints to stdout, since a token does not belong in the log.
func (p *program) announce(address, madeToken string) (err error) {
	if p.json {
		return p.printJSON(struct {
			URL   string `json:"url"`
			Token string `json:"token,omitempty"`
		}{address, madeToken})
	}
	if _, err = fmt.Fprintln(p.stdout, "Serving on", address); madeToken != "" {
		_, err = fmt.Fprintf(p.stdout, "Its token is shown only now, and lasts until it ends:\n%s=%s\n", tokenVariable, madeToken)
	}
	return err
}
