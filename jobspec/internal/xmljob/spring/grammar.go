package spring

import "github.com/millrace/millrace/jobspec/internal/xmljob/element"

const (
	schemas    = "http://www.springframework.org/schema/"
	batchSpace = schemas + "batch"
	beansSpace = schemas + "beans"
	taskSpace  = schemas + "task"
	// shortSpace is that of p:name="value" on a bean.
	shortSpace = schemas + "p"
)

// Reads reports whether a namespace is that of Spring's beans or of Spring Batch.
func Reads(space string) bool { return space == beansSpace || space == batchSpace }

const (
	items       = "step|split|flow|decision"
	transitions = "next|stop|end|fail"
	work        = "tasklet|partition|flow?"
	values      = "value|null|list|set|array|map|props|bean|ref"
)

var (
	inBeans = []string{beansSpace}

	holderRule   = element.Rule{Content: "bean|ref"}
	listenerRule = element.Rule{Attrs: "id! ref", Content: "bean|ref?"}
	classesRule  = element.Rule{Attrs: "merge", Content: "include|exclude*"}
	listRule     = element.Rule{Spaces: inBeans, Attrs: "merge", Content: "description? " + values + "*"}
)

var grammar = element.Grammar{Space: batchSpace, Refused: refused, Rules: map[string]element.Rule{
	"beans":       {Spaces: inBeans, Content: "description? bean|job|step|flow|job-listener|step-listener|executor*"},
	"description": {Spaces: []string{batchSpace, beansSpace}, Text: true},
	"executor":    {Spaces: []string{taskSpace}, Attrs: "id! pool-size"},

	"job": {Attrs: "id! restartable parent abstract job-repository", Content: "description? " + items + "|listeners*"},
	"step": {
		Attrs:   "id! parent next allow-start-if-complete",
		Content: "description? " + work + " " + transitions + "* listeners?",
	},
	"beans/step":     {Attrs: "id! parent abstract job-repository", Content: "description? " + work + " listeners?"},
	"partition/step": {Attrs: "parent", Content: "description? " + work + " listeners?"},
	"flow":           {Attrs: "id! parent! next", Content: transitions + "*"},
	"beans/flow":     {Attrs: "id! abstract", Content: "description? " + items + "*"},
	"split/flow":     {Attrs: "parent", Content: items + "*"},
	"step/flow":      {Attrs: "parent!"},
	"split":          {Attrs: "id! task-executor next", Content: "flow|" + transitions + "*"},
	"decision":       {Attrs: "id! decider!", Content: transitions + "*"},

	"next": {Attrs: "on! to!"},
	"end":  {Attrs: "on! exit-code"},
	"fail": {Attrs: "on! exit-code"},
	"stop": {Attrs: "on! exit-code restart"},

	"tasklet": {
		Attrs:   "ref start-limit allow-start-if-complete task-executor throttle-limit transaction-manager",
		Content: "chunk|bean|ref? transaction-attributes? no-rollback-exception-classes? listeners?", AnyOrder: true,
	},
	"transaction-attributes": {Attrs: "timeout propagation isolation"},
	"chunk": {
		Attrs:   "reader processor writer commit-interval chunk-completion-policy skip-limit retry-limit",
		Content: "reader? processor? writer? skippable-exception-classes? retryable-exception-classes? listeners? retry-listeners? streams?", AnyOrder: true,
	},
	"reader": holderRule, "processor": holderRule, "writer": holderRule,
	"streams":   {Attrs: "merge", Content: "stream*"},
	"stream":    {Attrs: "ref!"},
	"partition": {Attrs: "step partitioner handler", Content: "step? handler?", AnyOrder: true},
	"handler":   {Attrs: "task-executor grid-size"},

	"skippable-exception-classes":   classesRule,
	"retryable-exception-classes":   classesRule,
	"no-rollback-exception-classes": {Attrs: "merge", Content: "include*"},
	"include":                       {Attrs: "class!"},
	"exclude":                       {Attrs: "class!"},

	"listeners":       {Attrs: "merge", Content: "listener*"},
	"retry-listeners": {Attrs: "merge", Content: "listener*"},
	"listener":        {Attrs: "ref", Content: "bean|ref?"},
	"job-listener":    listenerRule,
	"step-listener":   listenerRule,

	"bean":     {Spaces: inBeans, Attrs: "id name class parent abstract scope lazy-init", OpenSpace: shortSpace, Content: "description? property*"},
	"property": {Spaces: inBeans, Attrs: "name! value ref", Content: "description? " + values + "?"},
	"ref":      {Spaces: inBeans, Attrs: "bean local"},
	"value":    {Spaces: inBeans, Text: true},
	"null":     {Spaces: inBeans},
	"list":     listRule, "set": listRule, "array": listRule,
	"map":   {Spaces: inBeans, Attrs: "merge", Content: "description? entry*"},
	"entry": {Spaces: inBeans, Attrs: "key! value value-ref", Content: "description? " + values + "?"},
	"props": {Spaces: inBeans, Attrs: "merge", Content: "prop*"},
	"prop":  {Spaces: inBeans, Attrs: "key!", Text: true},
}}

const (
	noJavaCalls        = "an artifact is made from its name and properties, and called through its role's methods; remove this"
	noRepository       = "the command's --repo chooses the repository; remove this"
	noScanning         = "artifacts are compiled in or found as plugins; remove this"
	noPlaceholderFiles = "${placeholders} are read from the environment; set them there, and remove this"
	noRollback         = "a chunk that is rolled back is read and processed again as needed; remove this"
)

// refused gives the way out of what Spring's schemas allow and we cannot honour.
var refused = func() map[string]string {
	ways := map[string]string{
		"import":               "a job is one file, so copy in the beans that it needs",
		"property-placeholder": noPlaceholderFiles,
		"job-repository":       noRepository,
		"incrementer":          "give each run a parameter that changes, such as its business date",
		"validator":            "check the parameters in a job listener",
		"job":                  "a job stands directly in <beans>; to run its steps within another, make them a <flow>",
		"aggregator":           "the partitions' counts are summed; remove this, and use a step listener for more",
		"skip-policy":          "use skip-limit and <skippable-exception-classes>",
		"retry-policy":         "use retry-limit and <retryable-exception-classes>",
		"constructor-arg":      "give the value as a <property>",
		"component-scan":       noScanning, "annotation-config": noScanning, "autowire": noScanning,
		"cache-capacity": noRollback, "reader-transactional-queue": noRollback, "processor-transactional": noRollback,
	}
	for _, name := range []string{"method", "adapter-method", "factory-method", "factory-bean", "init-method", "destroy-method"} {
		ways[name] = noJavaCalls
	}
	for _, event := range []string{
		"before-job", "after-job", "before-step", "after-step", "before-chunk", "after-chunk", "after-chunk-error",
		"before-read", "after-read", "on-read-error", "before-process", "after-process", "on-process-error",
		"before-write", "after-write", "on-write-error", "on-skip-in-read", "on-skip-in-process", "on-skip-in-write",
	} {
		ways[event+"-method"] = noJavaCalls
	}
	return ways
}()
