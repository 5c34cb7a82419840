//go:build unix

// Command probe is master and slave with the probe compiled in.
package main

import (
	"github.com/millrace/millrace/cli"
	"github.com/millrace/millrace/internal/e2e/probe"
	"github.com/millrace/millrace/plugins"
)

func main() { cli.Main(cli.App{Artifacts: []plugins.Artifact{probe.Processor}}) }
