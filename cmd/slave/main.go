// Command slave works on the chunks and partitions of Millrace masters.
package main

import "github.com/millrace/millrace/cli"

func main() { cli.SlaveMain(cli.App{}) }
