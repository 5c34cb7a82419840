package job

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Rules says whose transition and exit-status rules a job follows.
// docs/flows.md has Millrace's own, and docs/migration.md the others.
type Rules string

// The rules.
const (
	Millrace Rules = ""
	JSR352   Rules = "jsr352"
	Spring   Rules = "spring"
)

// choose returns the transition that an exit status takes.
func (r Rules) choose(transitions []Transition, exit string, failed bool) (Transition, bool) {
	if r == Spring {
		transitions = slices.SortedStableFunc(slices.Values(transitions), bySpecificity)
	}
	for _, t := range transitions {
		// To go on after a failure is too grave to be said by accident.
		if r == Millrace && failed && strings.Trim(t.On, "*") == "" {
			continue
		}
		if Matches(t.On, exit) {
			return t, true
		}
	}
	return Transition{}, false
}

// bySpecificity puts patterns without * first and, among their like, those that
// spell out more characters. So a lone * hides nothing.
func bySpecificity(a, b Transition) int {
	rank := func(pattern string) []int {
		stars, marks := strings.Count(pattern, "*"), strings.Count(pattern, "?")
		return []int{min(stars, 1), stars + marks - utf8.RuneCountInString(pattern), -marks}
	}
	return slices.Compare(rank(a.On), rank(b.On))
}

// Matches reports whether a transition's pattern matches the whole of an exit status.
func Matches(pattern, exit string) bool {
	p, s := []rune(pattern), []rune(exit)
	// After a mismatch, the last * takes one more character.
	i, j, star, taken := 0, 0, -1, 0
	for j < len(s) {
		switch {
		case i < len(p) && p[i] == '*':
			i, star, taken = i+1, i, j
		case i < len(p) && (p[i] == '?' || p[i] == s[j]):
			i, j = i+1, j+1
		case star >= 0:
			taken++
			i, j = star+1, taken
		default:
			return false
		}
	}
	return strings.Trim(string(p[i:]), "*") == ""
}

// exitStatus returns that of work which has ended, given what was set on its context.
func (r Rules) exitStatus(set string, status Status) string {
	if r == Spring {
		return severer(string(status), set)
	}
	return cmp.Or(set, string(status))
}

// severities is Spring Batch's order of exit codes, by their start. Any other
// code comes after them all.
var severities = []string{"EXECUTING", "COMPLETED", "NOOP", "STOPPED", "FAILED", "UNKNOWN"}

// severer returns the exit code that prevails, where any does over none.
func severer(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	severity := func(code string) int {
		if at := slices.IndexFunc(severities, func(s string) bool { return strings.HasPrefix(code, s) }); at >= 0 {
			return at
		}
		return len(severities)
	}
	if cmp.Or(severity(a)-severity(b), strings.Compare(a, b)) < 0 {
		return b
	}
	return a
}
