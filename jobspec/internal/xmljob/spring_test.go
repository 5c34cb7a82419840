package xmljob_test

import "testing"

const (
	taskletJob = `<b:job id="j"><b:step id="s"><b:tasklet ref="b"/></b:step></b:job>`
	chunkOf    = `<b:chunk reader="r" writer="w" commit-interval="auto"`
	worker     = `<b:step id="worker"><b:tasklet ref="b"/></b:step>`
)

func beans(content string) string {
	const schema = "http://www.springframework.org/schema/"
	return `<beans xmlns="` + schema + `beans" xmlns:b="` + schema + `batch" xmlns:p="` + schema + `p" xmlns:task="` + schema + `task">` + content + `</beans>`
}

func springJob(content, more string) string {
	return beans(`<b:job id="j">` + content + `</b:job>` + more)
}

func springStep(content, more string) string {
	return springJob(`<b:step id="s">`+content+`</b:step>`, more)
}

func threaded(attrs, executor string) string {
	return springStep(`<b:tasklet task-executor="e" `+attrs+`>`+chunkOf+`/></b:tasklet>`, executor)
}

func springConversions() []conversion {
	const chunked = `{step: s, reader: {ref: r}, writer: {ref: w}`
	return []conversion{
		{"job as the root", `<job id="j" xmlns="http://www.springframework.org/schema/batch" job-repository="r"><description>Does
			it.</description><step id="s"><tasklet ref="com.acme.b" start-limit="2" transaction-manager="t"/></step></job>`, "",
			`{job: j, rules: spring, description: Does it., steps: [{step: s, start-limit: 2, batchlet: {ref: com.acme.b}}]}`},
		{"beans", beans(taskletJob + `<bean class="org.springframework.batch.core.scope.StepScope"/>
			<bean id="base" abstract="true" class="com.acme.Loader" p:size="1" p:url="${db}">
				<property name="list"><list><value>a</value></list></property>
				<property name="map"><map><entry key="k" value="1"/><entry key="l" value="2"/></map></property></bean>
			<bean name="other,b" parent="base" scope="step" p:size="#{jobParameters['n']}" p:rule-ref="rule">
				<property name="list"><list merge="true"><value>b</value><bean p:x="1"/></list></property>
				<property name="map"><map merge="true"><entry key="k"><value>3</value></entry></map></property>
				<property name="props"><props><prop key="a.b"> c </prop></props></property></bean>
			<bean id="rule" p:y="2"/>`), "steps 0 batchlet",
			`{ref: Loader, size: ${n}, url: ${env.db:-${env.DB}}, list: [a | b | {x: 1}], map: {k: 3, l: 2}, rule: {y: 2}, props: {a.b: c}}`},
		{"parents", beans(`<b:job id="base" abstract="true" restartable="false"><b:listeners><b:listener ref="jl"/></b:listeners></b:job>
			<b:job-listener id="jl"><bean class="audit"/></b:job-listener>
			<b:job id="j" parent="base"><b:step id="s" parent="load"><b:tasklet><b:chunk commit-interval="5" retry-limit="3">
				<b:writer><bean class="csv"/></b:writer>
				<b:skippable-exception-classes merge="true"><b:include class="java.sql.SQLDataException"/></b:skippable-exception-classes>
				<b:retryable-exception-classes><b:include class="org.springframework.dao.DeadlockLoserDataAccessException"/></b:retryable-exception-classes>
				</b:chunk></b:tasklet><b:listeners><b:listener ref="own"/></b:listeners></b:step>
				<b:listeners merge="true"><b:listener ref="mail"/></b:listeners></b:job>
			<b:step id="load" abstract="true"><b:tasklet allow-start-if-complete="true">` + chunkOf + ` skip-limit="9"><b:skippable-exception-classes>
				<b:include class="org.springframework.batch.infrastructure.item.file.FlatFileParseException"/></b:skippable-exception-classes>
				<b:streams><b:stream ref="r"/></b:streams></b:chunk>
				<b:transaction-attributes timeout="30" propagation="REQUIRED"/><b:listeners><b:listener ref="replaced"/></b:listeners></b:tasklet></b:step>`), "",
			`{job: j, rules: spring, restartable: false, listeners: [{ref: audit} | {ref: mail}], steps: [{step: s, allow-start-if-complete: true,
			listeners: [{ref: own}], reader: {ref: r}, writer: {ref: csv}, chunk-timeout: 30s, chunk: 5,
			skip: {limit: 9, include: [parse | constraint]}, retry: {limit: 0, include: [deadlock], attempts: 3}}]}`},
		{"flow", springJob(`<b:split id="p" task-executor="e"><b:flow parent="f"/><b:flow><b:step id="t" parent="worker"/></b:flow>
			<b:next on="*" to="d"/><b:fail on="FAILED" exit-code="BAD"/></b:split>
			<b:decision id="d" decider="v"><b:stop on="*" restart="u"/></b:decision><b:step id="u"><b:flow parent="g"/></b:step>`,
			worker+`<b:flow id="f"><b:flow id="inner" parent="g"/></b:flow><b:flow id="g"><b:step id="s" parent="worker"/></b:flow>`), "steps",
			`[{split: p, flows: [{flow: p.1, steps: [{flow: inner, steps: [{step: s, batchlet: {ref: b}}]}]} | {flow: p.2, steps: [{step: t, batchlet: {ref: b}}]}],
			transitions: [{on: *, next: d} | {on: FAILED, action: fail, exit-status: BAD}]} |
			{decision: d, decider: {ref: v}, transitions: [{on: *, action: stop, restart: u}]} | {flow: u, steps: [{step: s, batchlet: {ref: b}}]}]`},
		{"completion policy", springStep(`<b:tasklet><b:chunk reader="r" writer="w" chunk-completion-policy="c"/></b:tasklet>`,
			`<bean id="c" class="a.SimpleCompletionPolicy" p:chunkSize="7"/>`), "steps 0", chunked + `, chunk: 7}`},
		{"own completion policy", springStep(`<b:tasklet><b:chunk reader="r" writer="w" chunk-completion-policy="c"/></b:tasklet>`, ""),
			"steps 0", chunked + `, checkpoint-algorithm: {ref: c}}`},
		{"executor of another file", threaded("", ""), "steps 0", chunked + `, throttle-limit: 4}`},
		{"throttle-limit", threaded(`throttle-limit="#{jobParameters['n']}"`, `<bean id="e" class="a.SimpleAsyncTaskExecutor"/>`), "steps 0 throttle-limit", `${n:-4}`},
		{"smaller pool", threaded(`throttle-limit="8"`, `<bean id="e" class="a.ThreadPoolTaskExecutor" p:corePoolSize="3" p:maxPoolSize="9"/>`), "steps 0 throttle-limit", "3"},
		{"synchronous", threaded(`throttle-limit="8"`, `<bean id="e" class="a.SyncTaskExecutor"/>`), "steps 0", chunked + `}`},
		{"remote chunks", threaded("", `<bean id="e" class="RemoteTaskExecutor" p:onFailure="park"/>`), "steps 0", chunked + `, remote: true, on-failure: park}`},
		{"no handler", springStep(`<b:partition step="worker" partitioner="m"/>`, worker), "steps 0",
			`{step: s, batchlet: {ref: b}, throttle-limit: 1, on-failure: continue, partition: {ref: m, grid-size: 6}}`},
		{"inline handler", springStep(`<b:partition partitioner="m"><b:handler grid-size="9" task-executor="e"/>
			<b:step><b:tasklet ref="b"/><b:listeners><b:listener ref="in"/></b:listeners></b:step></b:partition><b:listeners><b:listener ref="out"/></b:listeners>`,
			`<task:executor id="e" pool-size="5-25"/>`), "steps 0",
			`{step: s, listeners: [{ref: out} | {ref: in}], batchlet: {ref: b}, throttle-limit: 5, on-failure: continue, partition: {ref: m, grid-size: 9}}`},
		{"local handler", springStep(`<b:partition step="worker" partitioner="m" handler="h"/>`, worker+
			`<bean id="h" class="a.TaskExecutorPartitionHandler" p:step-ref="worker" p:gridSize="3">
			<property name="taskExecutor"><bean class="a.SimpleAsyncTaskExecutor" p:concurrencyLimit="2"/></property></bean>`), "steps 0",
			`{step: s, batchlet: {ref: b}, throttle-limit: 2, on-failure: continue, partition: {ref: m, grid-size: 3}}`},
		{"remote handler", springStep(`<b:partition partitioner="m" handler="h"/>`, worker+
			`<bean id="h" class="a.MessageChannelPartitionHandler" p:stepName="worker" p:lotSize="2"/>`), "steps 0",
			`{step: s, batchlet: {ref: b}, remote: true, on-failure: continue, partition: {ref: m, grid-size: 1, lot-size: 2}}`},
	}
}

func TestSpring(t *testing.T) { testConversions(t, springConversions()) }

func TestMistakesInSpring(t *testing.T) {
	const doubling = `<bean id="b%[1]d" p:x-ref="b%[2]d" p:y-ref="b%[2]d"/>`
	chunk := func(attrs, content string) string {
		return springStep(`<b:tasklet>`+chunkOf+` `+attrs+`>`+content+`</b:chunk></b:tasklet>`, "")
	}
	testMistakes(t, [][2]string{
		{"»" + beans(worker), "expected a <job>"},
		{beans(taskletJob + `»<b:job id="k"/>`), "a second job"},
		{beans(`»<job id="j"/>`), "belongs in the namespace http://www.springframework.org/schema/batch"},
		{beans(`»<import resource="more.xml"/>`), "a job is one file"},
		{beans(`<b:job id="j" »incrementer="i"/>`), "a parameter that changes"},
		{beans(taskletJob + `»<bean id="j" class="x"/>`), `the name "j" is on line 1 already`},
		{beans(taskletJob + `»<bean id="db" class="a.BasicDataSource"/>`), "give each artifact its database's url"},
		{beans(taskletJob + `»<bean id="B" class="x"/>`), "does not use this <bean>"},
		{beans(taskletJob + `<bean id="b" class="x">»<constructor-arg value="1"/></bean>`), "as a <property>"},
		{beans(taskletJob + `<bean id="b" class="x" »scope="request"/>`), "unknown scope"},
		{beans(taskletJob + `<bean id="b" class="x">»<property name="p" value="1" ref="c"/></bean>`), "exactly one value"},
		{beans(taskletJob + `<bean id="b" class="x" p:a="1">»<property name="a" value="2"/></bean>`), `"a" is set on line 1`},
		{beans(taskletJob + `<bean id="b" class="x" »p:a="#{other.size}"/>`), "only lookups"},
		{beans(taskletJob + `»<bean id="b" class="x" p:self-ref="b"/>`), "leads back to itself"},
		{beans(taskletJob + `<bean id="b" class="x" parent="b0"/>` + repeat(70, `<bean id="b%d" parent="b%d"/>`)), "nested 64 deep"},
		{beans(taskletJob + `<bean id="b" class="x" p:x-ref="b0"/>` + repeat(40, doubling)), "500000 values"},
		{springStep(`<b:tasklet »ref="b"/>`, `<bean id="b" class="x" abstract="true"/>`), "can only be a parent"},
		{springStep(`<b:tasklet>»<bean/></b:tasklet>`, ""), "needs a class"},
		{springStep(`<b:tasklet »ref="j"/>`, ""), "expected a bean, not the <job>"},
		{springStep(`<b:tasklet ref="b" »method="run"/>`, ""), "through its role's methods"},
		{springStep(`<b:tasklet ref="b" »task-executor="e"/>`, ""), "cannot use threads"},
		{springStep(`<b:tasklet ref="b" »throttle-limit="2"/>`, ""), "needs a task-executor"},
		{springStep(`<b:tasklet ref="b">»<b:transaction-attributes isolation="SERIALIZABLE"/></b:tasklet>`, ""), "default isolation"},
		{springStep(`<b:tasklet>»<b:chunk reader="r" writer="w"/></b:tasklet>`, ""), "needs either a commit-interval"},
		{springStep(`<b:tasklet>»<b:chunk reader="r" commit-interval="1"/></b:tasklet>`, ""), "needs a writer"},
		{springStep(`»<b:job ref="other"/>`, ""), "make them a <flow>"},
		{springStep(`<b:tasklet ref="b"/><b:end on="X"/>»<b:fail on="X"/>`, ""), `the pattern "X" is on line 1`},
		{springStep(`»<b:partition step="worker"/>`, worker), "needs a partitioner"},
		{springStep(`»<b:partition partitioner="m"/>`, ""), "exactly one step"},
		{springStep(`<b:partition step="worker" partitioner="m" handler="h"/>`, worker+`<bean id="h" »class="a.GridHandler"/>`), "expected a handler"},
		{springStep(`<b:partition partitioner="m"><b:step><b:tasklet ref="b" »task-executor="e"/></b:step></b:partition>`, ""), "cannot have a task-executor"},
		{chunk("", `<b:reader>»<bean class="x"/></b:reader>`), "reader is given on line 1"},
		{chunk(`»skip-limit="3"`, ""), "needs <skippable-exception-classes>"},
		{chunk("", `»<b:retryable-exception-classes><b:include class="x"/></b:retryable-exception-classes>`), "need a retry-limit"},
		{chunk("", `<b:streams>»<b:stream ref="delegate"/></b:streams>`), `let one of them open "delegate"`},
		{springStep(`<b:tasklet>`+chunkOf+`/><b:no-rollback-exception-classes>»<b:include class="x"/></b:no-rollback-exception-classes></b:tasklet>`, ""), "no record is lost"},
		{threaded("", `»<bean id="e" class="a.WorkManagerTaskExecutor"/>`), "expected a task executor"},
		{threaded("", `<bean id="e" class="a.ThreadPoolTaskExecutor" »p:corePoolSise="2"/>`), `did you mean "corePoolSize"?`},
		{springJob(`»<b:step id="s"/>`, ""), "nothing to run"},
		{springJob(`<b:step id="s" »parent="workr"/>`, worker), `did you mean "worker"?`},
		{springJob(`<b:step id="s" parent="worker"/>»<b:step id="t" parent="worker"/>`, worker), `nothing leads to "t"`},
		{springJob(`<b:step id="s" parent="worker" next="t">»<b:end on="*"/></b:step>`, worker), "cannot be combined"},
		{springJob(`<b:flow id="s" parent="f"/>`, `»<b:flow id="f"><b:flow id="t" parent="f"/></b:flow>`), "leads back to itself"},
		{springJob(`<b:split id="s" »task-executor="e"/>`, `<bean id="e" class="RemoteTaskExecutor"/>`), "a split runs in the master"},
	})
}
