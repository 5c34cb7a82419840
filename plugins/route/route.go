// Package route has no artifacts yet.
package route

import "github.com/millrace/millrace/plugins"

// Artifacts returns them.
func Artifacts() []plugins.Artifact { return nil }
