// Package fixed has no artifacts yet.
package fixed

import "github.com/millrace/millrace/plugins"

// Artifacts returns them.
func Artifacts() []plugins.Artifact { return nil }
