package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace/millrace/internal/console"
	"github.com/millrace/millrace/internal/reference"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/plugins"
)

func (p *program) artifactsCommands() []*cobra.Command {
	return []*cobra.Command{p.artifactsCommand(), p.schemaCommand()}
}

func (p *program) artifactsCommand() *cobra.Command {
	var f pluginFlags
	cmd := &cobra.Command{
		Use:     "artifacts [NAME]",
		Short:   "List the readers, processors, writers and other artifacts, or describe those of one name",
		Example: "  master artifacts --plugins plugins\n  master artifacts csv",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A broken plugin hides no other artifact, but still fails the command.
			all, broken := p.describeArtifacts(cmd.Context(), &f)
			if all == nil {
				return broken
			}
			if len(args) == 0 {
				return errors.Join(p.listArtifacts(all), broken)
			}
			return errors.Join(p.explainArtifacts(all, args[0]), broken)
		},
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&p.json, "json", false, "print the result as JSON")
	return cmd
}

func (p *program) schemaCommand() *cobra.Command {
	var f pluginFlags
	cmd := &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of job files, for an editor",
		Example: "  master schema --plugins plugins > job.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := p.describeArtifacts(cmd.Context(), &f)
			if err != nil {
				return err
			}
			schema, err := jobspec.Schema(all, false)
			if err == nil {
				_, err = p.stdout.Write(schema)
			}
			return err
		},
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&p.json, "json", false, "changes nothing, as the schema is JSON")
	return cmd
}

func (p *program) describeArtifacts(ctx context.Context, f *pluginFlags) ([]plugins.Info, error) {
	registry, endPlugins, err := f.registry(ctx, p.App)
	if err != nil {
		return nil, err
	}
	defer endPlugins()
	return jobspec.Artifacts(ctx, registry)
}

func (p *program) listArtifacts(all []plugins.Info) error {
	if p.json {
		return p.printJSON(all)
	}
	table := console.NewTable(p.stdout, "ROLE", "NAME", "WHAT IT DOES")
	for _, a := range all {
		summary, _, _ := strings.Cut(a.Doc, ". ")
		table.Row(string(a.Role), a.Name, strings.TrimSuffix(summary, "."))
	}
	return table.Flush()
}

func (p *program) explainArtifacts(all []plugins.Info, name string) error {
	var named []plugins.Info
	var names, texts []string
	for _, a := range all {
		if names = append(names, a.Name); a.Name == name {
			named, texts = append(named, a), append(texts, reference.Text(a))
		}
	}
	switch slices.Sort(names); {
	case named == nil:
		return mistakef("unknown artifact %q; %s (plugins are found in the --plugins folder)", name, suggest.Hint(name, slices.Compact(names)))
	case p.json:
		return p.printJSON(named)
	}
	_, err := fmt.Fprint(p.stdout, console.Clean(strings.Join(texts, "\n")))
	return err
}
