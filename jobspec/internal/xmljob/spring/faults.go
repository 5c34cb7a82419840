package spring

import (
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
)

func (f *file) faults(step *tree.Map, s settings) {
	skippable, retryable := s["skippable-exception-classes"], s["retryable-exception-classes"]
	f.checkLimited(s["skip-limit"], skippable, "skippable")
	f.checkLimited(s["retry-limit"], retryable, "retryable")
	step.Set("skip", f.Policy(skippable, f.read(s["skip-limit"]), f.read).Value())

	// Spring passes over a no-rollback error that no list includes, without a trace.
	handled := map[string]bool{}
	for _, include := range f.joined(skippable, retryable).All("include") {
		handled[include.Attr("class").Text] = true
	}
	inPlace := s["no-rollback-exception-classes"].All("include")
	for _, include := range inPlace {
		if class := include.Attr("class").Text; !handled[class] {
			f.Failf(include, "include %s among the skippable or retryable classes too, so that no record is lost uncounted", class)
		}
	}

	// The limit holds only if the attempts come out empty or as 0.
	if retry := f.Policy(retryable, tree.Plain(retryable, "0"), f.read); retry != nil {
		if s["retry-limit"] == nil {
			f.Failf(retryable, "retryable classes need a retry-limit on the <chunk>: the attempts for each item")
		}
		retry.Put("attempts", f.Bound(f.read(s["retry-limit"])))
		retry.Set("no-rollback", f.Classes(inPlace, f.read))
		step.Set("retry", retry.Value())
	}
}

// checkLimited refuses, as Spring does, a limit that has nothing to count.
func (f *file) checkLimited(limit, classes *element.Node, kind string) {
	if limit != nil && limit.Text != "0" && classes.Child("include") == nil {
		f.Failf(limit, "%s needs <%s-exception-classes> with an <include>; add that, or remove the limit", limit.Name, kind)
	}
}
