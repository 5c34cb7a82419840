package jsr352

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
)

// modePrefix starts the step properties that choose how it scales.
const modePrefix = "millrace."

var modeKeys = slices.Concat(tree.StepModes, tree.PartitionModes, []string{"partition", "chunk"})

// step fills in a step, and returns the scope within it.
func (s *scope) step(step *tree.Map, n *element.Node) *scope {
	step.Put("start-limit", s.Bound(s.read(n.Attr("start-limit"))))
	step.Put("allow-start-if-complete", s.read(n.Attr("allow-start-if-complete")))

	list := n.Child("properties")
	s = s.with(nil)
	s.partitioned = n.Child("partition") != nil ||
		slices.ContainsFunc(list.All("property"), func(p *element.Node) bool { return p.Attr("name").Text == modePrefix+"partition" })
	s = s.with(list)
	modes := s.takeModes()
	if properties := s.properties(list); len(properties.Entries) > 0 {
		step.Set("properties", properties)
	}
	step.Set("listeners", s.listeners(n))

	if chunk := n.Child("chunk"); chunk != nil {
		s.chunk(step, chunk, modes["chunk"])
		s.faults(step, chunk)
	} else if size := modes["chunk"]; !size.Empty() {
		s.Failf(size.At, "a batchlet has no chunks; remove %schunk", modePrefix)
	}
	step.Set("batchlet", s.artifact(n.Child("batchlet")).Value())
	s.Scale(step, s.partition(n.Child("partition"), modes), modes)
	return s
}

// takeModes removes them from the properties of s.
func (s *scope) takeModes() tree.Modes {
	modes := tree.Modes{}
	var others []*definition
	for _, d := range s.defined {
		switch key, isMode := strings.CutPrefix(d.name, modePrefix); {
		case !isMode:
			others = append(others, d)
		case slices.Contains(modeKeys, key):
			modes[key] = d.value
		default:
			s.Failf(d.value.At, "unknown property %q; %s", d.name, suggest.Hint(key, modeKeys))
		}
	}
	s.defined = others
	return modes
}

func (s *scope) chunk(step *tree.Map, n *element.Node, size tree.Text) {
	for _, role := range []string{"reader", "processor", "writer", "checkpoint-algorithm"} {
		step.Set(role, s.artifact(n.Child(role)).Value())
	}
	if timeout := cmp.Or(s.byName["jakarta.transaction.global.timeout"], s.byName["javax.transaction.global.timeout"]); timeout != nil {
		step.Put("chunk-timeout", s.Seconds(timeout.value))
	}
	count, limit := s.Count(s.read(n.Attr("item-count"))), s.Seconds(s.read(n.Attr("time-limit")))
	algorithm, auto := n.Child("checkpoint-algorithm"), s.Constant(size)
	switch policy := cmp.Or(s.Constant(s.read(n.Attr("checkpoint-policy"))), "item"); {
	case policy != "item" && policy != "custom":
		s.Failf(n.Attr("checkpoint-policy"), "unknown checkpoint-policy %.40q; write item or custom", policy)
	case (policy == "custom") != (algorithm != nil):
		s.Failf(cmp.Or(algorithm, n), `checkpoint-policy="custom" and <checkpoint-algorithm> go together; write both or neither`)
	case auto != "" && (auto != "auto" || algorithm != nil):
		s.Failf(size.At, "%schunk can only be auto, in a step without a checkpoint algorithm; state a size with item-count", modePrefix)
	case algorithm == nil:
		step.Put("time-limit", limit)
		if auto == "" {
			step.Put("chunk", count.Or(tree.Plain(n, "10")))
		}
	}
}

func (s *scope) faults(step *tree.Map, n *element.Node) {
	step.Set("skip", s.Policy(n.Child("skippable-exception-classes"), s.read(n.Attr("skip-limit")), s.read).Value())
	retryable, inPlace := n.Child("retryable-exception-classes"), n.Child("no-rollback-exception-classes")
	retry := s.Policy(retryable, s.read(n.Attr("retry-limit")), s.read)
	if retry == nil {
		return
	}
	// Our no-rollback has no exclusions, and needs none for what is never retried.
	neverRetried := map[string]bool{}
	for _, exclude := range retryable.All("exclude") {
		neverRetried[exclude.Attr("class").Text] = true
	}
	for _, exclude := range inPlace.All("exclude") {
		if !neverRetried[exclude.Attr("class").Text] {
			s.Failf(exclude, "no-rollback classes can exclude only what the retryable ones do; include just the classes that need no rollback")
		}
	}
	retry.Set("no-rollback", s.Classes(inPlace.All("include"), s.read))
	retry.PutPlain("total", "true")
	retry.PutPlain("then-skip", "true")
	step.Set("retry", retry.Value())
}
