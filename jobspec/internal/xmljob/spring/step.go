package spring

import (
	"slices"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/jobspec/internal/xmljob/tree"
)

func (f *file) step(n *element.Node) *tree.Map {
	s := f.stepSettings(n)
	if flow := s["flow"]; flow != nil {
		if key, other := s.first("tasklet", "partition", "listeners", "allow-start-if-complete"); other != nil {
			f.Failf(other, "a step that runs a <flow> cannot have %s; move that to the flow's steps", key)
		}
		item := f.Named("flow", n)
		item.Set("steps", f.items(f.find("flow", flow.Attr("parent"))))
		return item
	}
	step := f.Named("step", n)
	step.Put("description", description(n))
	modes := tree.Modes{}
	var partition *tree.Map
	if s["partition"] != nil {
		partition, s = f.partition(s, modes)
	} else {
		f.threads(s, modes)
	}
	step.Put("start-limit", f.Bound(f.read(s["start-limit"])))
	step.Put("allow-start-if-complete", f.read(s["allow-start-if-complete"]))
	step.Set("listeners", f.listeners(f.joined(s["listeners"], s["retry-listeners"])))
	f.checkTransaction(s)
	switch batchlet, chunk := s["batchlet"], s["chunk"]; {
	case batchlet != nil && chunk != nil:
		f.Failf(batchlet, "this step has a tasklet bean, and the <chunk> on line %d; keep one", chunk.Line)
	case batchlet != nil:
		if key, other := s.first("timeout", "no-rollback-exception-classes"); other != nil {
			f.Failf(other, "%s needs a <chunk>, since a tasklet bean has no transaction around it; remove it", key)
		}
		step.Set("batchlet", f.artifact(batchlet).Value())
	case chunk != nil:
		f.chunk(step, s)
		f.faults(step, s)
	default:
		f.Failf(n, "this step has nothing to run; give it a <tasklet> with a ref or a <chunk>, or a parent that has one")
	}
	f.Scale(step, partition, modes)
	return step
}

// checkTransaction accepts the attributes that describe what a writer does anyway.
func (f *file) checkTransaction(s settings) {
	if n := s["propagation"]; n != nil && n.Text != "REQUIRED" && n.Text != "REQUIRES_NEW" {
		f.Failf(n, "each chunk has a transaction of its own; write REQUIRED, or remove propagation")
	}
	if n := s["isolation"]; n != nil && n.Text != "DEFAULT" {
		f.Failf(n, "a writer uses its database's default isolation; set that there, and remove isolation")
	}
}

func (f *file) chunk(step *tree.Map, s settings) {
	roles := []string{"reader", "processor", "writer"}
	for _, role := range roles {
		if s[role] == nil && role != "processor" {
			f.Failf(s["chunk"], "<chunk> needs a %s", role)
		}
		step.Set(role, f.artifact(s[role]).Value())
	}
	for _, stream := range s["streams"].All("stream") {
		name := stream.Attr("ref").Text
		if !slices.ContainsFunc(roles, func(role string) bool { return s[role].Attr("bean").Value() == name }) {
			f.Failf(stream, "only the reader, the processor and the writer are opened and checkpointed; let one of them open %q", name)
		}
	}
	step.Put("chunk-timeout", f.Seconds(f.read(s["timeout"])))
	switch interval, policy := s["commit-interval"], s["chunk-completion-policy"]; {
	case (interval == nil) == (policy == nil):
		f.Failf(s["chunk"], `<chunk> needs either a commit-interval, which may be "auto", or a chunk-completion-policy`)
	case policy != nil:
		f.completionPolicy(step, policy)
	case interval.Text != "auto":
		step.Put("chunk", f.Count(f.read(interval)))
	}
}

func (f *file) completionPolicy(step *tree.Map, ref *element.Node) {
	if b := f.bean(f.resolve(ref)); b.className() == "SimpleCompletionPolicy" {
		size := f.options(b, "chunkSize")["chunkSize"]
		step.Put("chunk", f.Count(f.option(size)).Or(tree.Plain(ref, "5")))
	} else {
		step.Set("checkpoint-algorithm", f.artifact(ref).Value())
	}
}
