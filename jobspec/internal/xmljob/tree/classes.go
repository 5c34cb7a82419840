package tree

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/jobspec/internal/xmljob/element"
	"github.com/millrace/millrace/plugins/property"
)

// exceptions lists, for each of our error classes, the Java exceptions that stand for it.
var exceptions = []struct {
	class string
	java  []string
}{
	{"error", []string{"java.lang.Throwable", "java.lang.Exception", "java.lang.RuntimeException"}},
	{"parse", []string{
		"java.lang.NumberFormatException", "java.text.ParseException", "java.time.format.DateTimeParseException",
		item + "ParseException", item + "file.FlatFileParseException", item + "file.transform.FlatFileFormatException",
		item + "file.transform.IncorrectTokenCountException", item + "file.transform.IncorrectLineLengthException",
	}},
	{"validation", []string{item + "validator.ValidationException"}},
	{"constraint", []string{
		"java.sql.SQLException", "java.sql.SQLNonTransientException", "java.sql.SQLIntegrityConstraintViolationException",
		"java.sql.SQLDataException", "java.sql.BatchUpdateException",
		dao + "DataAccessException", dao + "NonTransientDataAccessException", dao + "DataIntegrityViolationException",
	}},
	{"duplicate", []string{dao + "DuplicateKeyException"}},
	{"transient", []string{
		"java.sql.SQLException", "java.sql.SQLTransientException", "java.sql.SQLTimeoutException", "java.sql.SQLRecoverableException",
		dao + "DataAccessException", dao + "TransientDataAccessException", dao + "RecoverableDataAccessException",
		dao + "QueryTimeoutException", dao + "ConcurrencyFailureException", dao + "PessimisticLockingFailureException",
		dao + "CannotAcquireLockException",
	}},
	{"deadlock", []string{
		"java.sql.SQLTransactionRollbackException", dao + "DeadlockLoserDataAccessException", dao + "CannotSerializeTransactionException",
	}},
}

const (
	dao  = "org.springframework.dao."
	item = "org.springframework.batch.item."
	// item6 is where Spring Batch 6 keeps the same classes.
	item6 = "org.springframework.batch.infrastructure.item."
)

// classesOf returns ours for a Java exception, and nil for any other name.
func classesOf(name string) []string {
	var classes []string
	for _, e := range exceptions {
		if slices.Contains(e.java, strings.Replace(name, item6, item, 1)) {
			classes = append(classes, e.class)
		}
	}
	return classes
}

// Classes returns the error classes of <include> or <exclude> elements, or nothing.
func (b *Builder) Classes(entries []*element.Node, read Reader) property.Value {
	var classes []property.Value
	listed := map[string]bool{}
	for _, entry := range entries {
		written := b.Scalar(read(entry.Attr("class")))
		names := classesOf(written.Text)
		if names == nil {
			names = []string{written.Text}
		}
		for _, name := range names {
			if !listed[name] {
				listed[name], written.Text = true, name
				classes = append(classes, written)
			}
		}
	}
	if classes == nil {
		return property.Value{}
	}
	return property.Value{Shape: property.List, Items: classes, Line: classes[0].Line}
}

// Policy starts a step's skip or retry from a list of exception classes, and a
// limit that is none if empty. It is nil if the list includes nothing.
func (b *Builder) Policy(list *element.Node, limit Text, read Reader) *Map {
	limit = b.Count(limit)
	includes, excludes := list.All("include"), list.All("exclude")
	if len(includes) == 0 {
		return nil
	}
	// Two exceptions that are one class here would cancel each other out.
	included := map[string]string{}
	for _, entry := range slices.Concat(includes, excludes) {
		name, _ := read(entry.Attr("class")).Constant()
		for _, class := range classesOf(name) {
			if other := included[class]; entry.Name == "include" {
				included[class] = name
			} else if other != "" && other != name && len(classesOf(other)) == 1 {
				b.Failf(entry, "%s and the included %s are both the error class %q; name the classes to include one by one", name, other, class)
			}
		}
	}
	m := b.Map(list)
	m.Put("limit", limit.Or(Plain(list, "unlimited")))
	m.Set("include", b.Classes(includes, read))
	m.Set("exclude", b.Classes(excludes, read))
	return m
}
