// Package builtin lists the artifacts that come with Millrace.
package builtin

import (
	"slices"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/command"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/decider"
	"github.com/millrace/millrace/plugins/expr"
	"github.com/millrace/millrace/plugins/fixed"
	"github.com/millrace/millrace/plugins/group"
	"github.com/millrace/millrace/plugins/intake"
	"github.com/millrace/millrace/plugins/json"
	"github.com/millrace/millrace/plugins/lookup"
	"github.com/millrace/millrace/plugins/move"
	"github.com/millrace/millrace/plugins/partitioner"
	"github.com/millrace/millrace/plugins/route"
	"github.com/millrace/millrace/plugins/sql"
	"github.com/millrace/millrace/plugins/xml"
)

// Options says what jobs may do in this process.
type Options struct {
	// Commands lets the batchlet command run programs. On a slave, it lets
	// whoever can send it work run any program.
	Commands bool
}

// Artifacts returns them all. Those of one call share their database connections.
func Artifacts(options Options) []plugins.Artifact {
	all := slices.Concat(csv.Artifacts(), fixed.Artifacts(), json.Artifacts(), xml.Artifacts(), sql.Artifacts(),
		group.Artifacts(), expr.Artifacts(), lookup.Artifacts(), route.Artifacts(), intake.Artifacts(),
		move.Artifacts(), command.Artifacts(options.Commands), decider.Artifacts(), partitioner.Artifacts())
	for i := range all {
		all[i].OwnPartitions = all[i].Role == plugins.RoleReader
	}
	return all
}
