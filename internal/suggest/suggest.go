// Package suggest words the way out of a misspelt name.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxListed   = 12
	maxCompared = 64 // bytes of a name; the distance is quadratic in it
)

// Hint returns a clause that offers the valid name nearest to name and, when
// that one is not close, lists the others.
func Hint(name string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	nearest, least := "", -1
	for _, candidate := range valid {
		if d := levenshtein.ComputeDistance(fold(name), fold(candidate)); least < 0 || d < least {
			nearest, least = candidate, d
		}
	}
	if least <= max(2, len(fold(name))/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	list := strings.Join(valid[:min(len(valid), maxListed)], ", ")
	if len(valid) > maxListed {
		list += ", ..."
	}
	return fmt.Sprintf("the nearest is %q, of: %s", nearest, list)
}

func fold(name string) string { return strings.ToLower(name[:min(len(name), maxCompared)]) }
