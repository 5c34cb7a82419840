// Package group has no artifacts yet.
package group

import "github.com/millrace/millrace/plugins"

// Artifacts returns them.
func Artifacts() []plugins.Artifact { return nil }
