// Package xml has no artifacts yet.
package xml

import "github.com/millrace/millrace/plugins"

// Artifacts returns them.
func Artifacts() []plugins.Artifact { return nil }
