// Package builtin lists the artifacts that come with Millrace.
package builtin

import (
	"slices"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/csv"
	"github.com/millrace/millrace/plugins/expr"
	"github.com/millrace/millrace/plugins/sql"
)

// Artifacts returns them all. Those of one call share their database connections.
func Artifacts() []plugins.Artifact {
	return slices.Concat(csv.Artifacts(), sql.Artifacts(), expr.Artifacts())
}
