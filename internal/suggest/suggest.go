// Package suggest words the way out of a misspelt name.
package suggest

import (
	"fmt"
	"slices"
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

// Slip reports whether name looks like a slip of the fingers for valid: it
// differs in letter case, by one character, or by two that are swapped. Names
// that are numbered, as step1 and step2, are not slips for each other.
func Slip(name, valid string) bool {
	a, b := []rune(fold(name)), []rune(fold(valid))
	if digits := "0123456789"; strings.ContainsAny(name, digits) && strings.ContainsAny(valid, digits) || min(len(a), len(b)) < 4 {
		return string(a) == string(b)
	}
	distance := levenshtein.ComputeDistance(string(a), string(b))
	slices.Sort(a)
	slices.Sort(b)
	return distance <= 1 || distance == 2 && slices.Equal(a, b)
}
