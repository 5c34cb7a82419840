// Package lookup has no artifacts yet.
package lookup

import "github.com/millrace/millrace/plugins"

// Artifacts returns them.
func Artifacts() []plugins.Artifact { return nil }
