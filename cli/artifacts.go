package cli

import "github.com/spf13/cobra"

func (p *program) artifactsCommands() []*cobra.Command { return nil }
