package jsr352

import "github.com/millrace/millrace/jobspec/internal/xmljob/element"

// versions gives the one that each namespace's schema fixes.
var versions = map[string]string{
	"http://xmlns.jcp.org/xml/ns/javaee":  "1.0",
	"https://jakarta.ee/xml/ns/jakartaee": "2.0",
}

// Reads reports whether a namespace is that of JSR 352 or of Jakarta Batch.
func Reads(space string) bool { return versions[space] != "" }

const (
	items       = "decision|flow|split|step*"
	transitions = "next|end|fail|stop*"
)

var (
	artifactRule = element.Rule{Attrs: "ref!", Content: "properties?"}
	classesRule  = element.Rule{Content: "include* exclude*"}
)

var rules = map[string]element.Rule{
	"job":      {Attrs: "id! version! restartable", Content: "properties? listeners? " + items},
	"flow":     {Attrs: "id! next", Content: items + " " + transitions},
	"split":    {Attrs: "id! next", Content: "flow*"},
	"decision": {Attrs: "id! ref!", Content: "properties? " + transitions},
	"step": {
		Attrs:   "id! start-limit allow-start-if-complete next",
		Content: "properties? listeners? batchlet|chunk partition? " + transitions,
	},
	"chunk": {
		Attrs: "checkpoint-policy item-count time-limit skip-limit retry-limit",
		Content: "reader processor? writer checkpoint-algorithm? " +
			"skippable-exception-classes? retryable-exception-classes? no-rollback-exception-classes?",
	},
	"partition": {Content: "mapper|plan? collector? analyzer? reducer?"},
	"plan":      {Attrs: "partitions threads", Content: "properties*"},

	"next": {Attrs: "on! to!"},
	"end":  {Attrs: "on! exit-status"},
	"fail": {Attrs: "on! exit-status"},
	"stop": {Attrs: "on! exit-status restart"},

	"properties":      {Content: "property*"},
	"plan/properties": {Attrs: "partition", Content: "property*"},
	"property":        {Attrs: "name! value!"},
	"listeners":       {Content: "listener*"},

	"skippable-exception-classes":   classesRule,
	"retryable-exception-classes":   classesRule,
	"no-rollback-exception-classes": classesRule,
	"include":                       {Attrs: "class!"},
	"exclude":                       {Attrs: "class!"},

	"listener": artifactRule, "batchlet": artifactRule, "checkpoint-algorithm": artifactRule,
	"reader": artifactRule, "processor": artifactRule, "writer": artifactRule,
	"mapper": artifactRule, "collector": artifactRule, "analyzer": artifactRule, "reducer": artifactRule,
}
