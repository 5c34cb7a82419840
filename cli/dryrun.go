package cli

import "github.com/spf13/cobra"

func (p *program) withDryRun(run *cobra.Command) *cobra.Command { return run }
