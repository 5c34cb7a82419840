// Command obvious is the yardstick for formats, databases and processing: what
// a Go programmer would write first, with one goroutine, buffered files, and no
// checkpoints or sync. The benchmark also reads outputs back with it.
//
//	obvious RULE INPUT OUTPUT [OTHER]
//	obvious exec sqlite:PATH STATEMENT...
//
// A file's name gives its format, and a URL stands for the table ledger.
package main

import (
	"errors"
	"log"
	"os"
	"strings"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("obvious: ")
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("usage: obvious RULE INPUT OUTPUT [OTHER]")
	}
	rule, input, output, other := args[0], args[1], args[2], args[len(args)-1]
	switch rule {
	case "exec":
		return execSQLite(input, args[2:])
	case "copy":
		return write(output, read(input))
	case "ledger":
		return write(output, charged(read(input)))
	case "lookup":
		return lookUp(read(input), output, other)
	case "group":
		return group(read(input), output)
	case "reject":
		return divert(read(input), other, isUnreadable, func(rest source) error { return write(output, charged(rest)) })
	case "route":
		return divert(charged(read(input)), other, isCredit, func(rest source) error { return write(output, rest) })
	}
	return errors.New("there is no rule " + rule)
}

func read(from string) source {
	if strings.HasPrefix(from, sqliteScheme) {
		return readSQLite(from)
	}
	if strings.HasSuffix(from, manifestSuffix) {
		return readRolled(from)
	}
	return readFiles(from)
}

func write(to string, entries source) error {
	switch {
	case strings.HasPrefix(to, sqliteScheme):
		return writeSQLite(to, entries)
	case strings.HasPrefix(to, "postgres://"):
		return copyToPostgres(to, entries)
	case strings.HasPrefix(to, insertScheme):
		return insertIntoPostgres(strings.TrimPrefix(to, insertScheme), entries)
	case strings.HasSuffix(to, manifestSuffix):
		return writeRolled(to, entries)
	}
	return writeFile(to, entries)
}
