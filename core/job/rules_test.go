package job_test

import (
	"cmp"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/job"
)

func TestMatchesAgreesWithARegexp(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("aaab**?é\n[\\")
	text := func() string {
		runes := make([]rune, random.IntN(7))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 1000 {
		pattern := text()
		var expression strings.Builder
		for _, r := range pattern {
			expression.WriteString(cmp.Or(map[rune]string{'*': ".*", '?': "."}[r], regexp.QuoteMeta(string(r))))
		}
		model := regexp.MustCompile(`(?s)^` + expression.String() + `$`)
		for range 50 {
			if exit := text(); job.Matches(pattern, exit) != model.MatchString(exit) {
				t.Fatalf("Matches(%q, %q) is %v", pattern, exit, !model.MatchString(exit))
			}
		}
	}
}

func TestManyStarsDoNotMakeMatchingExponential(t *testing.T) {
	if job.Matches(strings.Repeat("*a", 100)+"b", strings.Repeat("a", 1000)) {
		t.Error("a text without b matches")
	}
}
