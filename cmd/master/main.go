// Command master runs Millrace jobs.
package main

import "github.com/millrace/millrace/cli"

func main() { cli.Main(cli.App{}) }
