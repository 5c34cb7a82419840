package spring

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
)

// referring lists the attributes that name a child of <beans>, besides those that end in -ref.
var referring = []string{
	"ref", "bean", "local", "parent", "reader", "processor", "writer", "decider",
	"partitioner", "step", "handler", "task-executor", "chunk-completion-policy",
}

// builtIn lists the classes that, without properties, ask for what every job has anyway.
var builtIn = []string{"StepScope", "JobScope", "ResourcelessTransactionManager", "PropertyPlaceholderConfigurer", "PropertySourcesPlaceholderConfigurer"}

// checkAllUsed refuses what nothing refers to. Spring would run such a bean
// for its side effects, and we cannot.
func (f *file) checkAllUsed(root, job *element.Node) {
	f.used[job] = true
	f.markUsed(root)
	for _, n := range root.Children {
		if f.used[n] || n.Name == "description" || f.Err() != nil {
			continue
		}
		class := simpleName(n.Attr("class").Value())
		if slices.Contains(builtIn, class) && len(f.bean(n).properties) == 0 {
			continue
		}
		f.Failf(n, "the job does not use this <%s>; %s", n.Name, wayOut(class))
	}
}

func (f *file) markUsed(n *element.Node) {
	for _, a := range n.Attrs {
		if slices.Contains(referring, a.Name) || strings.HasSuffix(a.Name, "-ref") {
			f.used[f.defined[a.Text]] = true
		}
	}
	for _, child := range n.Children {
		f.markUsed(child)
	}
}

// wayOut says what takes the place of an unused bean.
func wayOut(class string) string {
	switch {
	case strings.Contains(class, "TransactionManager"):
		return "each writer has its own transactions; remove this"
	case strings.Contains(class, "DataSource"):
		return "give each artifact its database's url, and remove this"
	case strings.Contains(class, "JobRepository"):
		return noRepository
	case strings.Contains(class, "Placeholder"):
		return noPlaceholderFiles
	}
	return "refer to it, or remove it"
}
