package xmljob_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	batchlet = `<step id="s"><batchlet ref="b"/></step>`
	readers  = `<reader ref="r"/><writer ref="w"/>`
)

func jsr(content string) string {
	return `<job id="j" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">` + content + `</job>`
}

func jsrStep(content string) string { return jsr(`<step id="s">` + content + `</step>`) }

func jsrPartition(content string) string {
	return jsrStep(`<batchlet ref="b"/><partition>` + content + `</partition>`)
}

// properties takes names and values in turn.
func properties(pairs ...string) string {
	var out strings.Builder
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Fprintf(&out, `<property name="%s" value="%s"/>`, pair[0], pair[1])
	}
	return "<properties>" + out.String() + "</properties>"
}

func jsrConversions() []conversion {
	return []conversion{
		{"version 1", `<job id="j" xmlns="http://xmlns.jcp.org/xml/ns/javaee" version="1.0" restartable="false">
			<listeners><listener ref="l"/></listeners>` + batchlet + `</job>`, "",
			`{job: j, rules: jsr352, restartable: false, listeners: [{ref: l}], steps: [{step: s, batchlet: {ref: b}}]}`},
		{"flow", jsr(`<split id="p" next="d"><flow id="f">` + batchlet + `<end on="X"/></flow></split>
			<decision id="d" ref="v">` + properties("when", "H*") + `<stop on="#{jobProperties['when']}" exit-status="HELD" restart="p"/>
			<fail on="F"/><next on="*" to="end"/></decision>`), "steps",
			`[{split: p, next: d, flows: [{flow: f, steps: [{step: s, batchlet: {ref: b}}], transitions: [{on: X, action: end}]}]} |
			{decision: d, transitions: [{on: H*, action: stop, exit-status: HELD, restart: p} | {on: F, action: fail} | {on: *, next: end}], decider: {ref: v, when?: H*}}]`},
		{"scopes", jsr(properties("a", "job", "early", "#{jobProperties['late']}", "late", "L") + `<step id="s" next="#{jobProperties['a']}" start-limit="0">` +
			properties("a", "#{jobProperties['a']}/step") + `<batchlet ref="#{jobProperties['late']}">` +
			properties("late", "#{jobProperties['a']}", "p", "#{jobProperties['late']}#{jobProperties['early']}#{partitionPlan['k']}") + `</batchlet></step>`), "steps 0",
			`{step: s, next: job, properties: {a: job/step}, batchlet: {ref: L, late?: job/step, p: job/step}}`},
		{"chunk defaults", jsrStep(`<chunk time-limit="0" skip-limit="1">` + readers + `</chunk>`), "steps 0",
			`{step: s, reader: {ref: r}, writer: {ref: w}, chunk: 10}`},
		{"chunk settings", jsrStep(properties("javax.transaction.global.timeout", "30") +
			`<chunk item-count="#{jobParameters['n']}" time-limit="#{jobParameters['t']}">` + readers + `</chunk>`), "steps 0",
			`{step: s, properties: {javax.transaction.global.timeout: 30}, reader: {ref: r}, writer: {ref: w}, chunk-timeout: 30s, time-limit: ${t:-0}s, chunk: ${n:-10}}`},
		{"custom checkpoints", jsrStep(`<chunk checkpoint-policy="custom" item-count="3">` + readers + `<checkpoint-algorithm ref="c"/></chunk>`), "steps 0",
			`{step: s, reader: {ref: r}, writer: {ref: w}, checkpoint-algorithm: {ref: c}}`},
		{"classes", jsrStep(`<chunk skip-limit="#{jobParameters['n']}">` + readers + `
			<skippable-exception-classes><include class="java.lang.Exception"/><exclude class="com.acme.Fatal"/></skippable-exception-classes>
			<retryable-exception-classes><include class="java.sql.SQLException"/><include class="transient"/></retryable-exception-classes>
			<no-rollback-exception-classes><include class="java.sql.SQLTimeoutException"/></no-rollback-exception-classes></chunk>`), "steps 0",
			`{step: s, reader: {ref: r}, writer: {ref: w}, chunk: 10, skip: {limit: ${n:-unlimited}, include: [error], exclude: [com.acme.Fatal]},
			retry: {limit: unlimited, include: [constraint | transient], no-rollback: [transient], total: true, then-skip: true}}`},
		{"plan", jsrStep(`<batchlet ref="b">` + properties("p", "#{partitionPlan['k']}") + `</batchlet><partition><plan partitions="4" threads="2">
			<properties partition="2"><property name="k" value="c"/></properties><properties partition="0"><property name="k" value="a"/></properties>
			</plan><reducer ref="r"/></partition>`), "steps 0",
			`{step: s, batchlet: {ref: b, p: ${partition.k:-}}, throttle-limit: 2, on-failure: continue,
			partition: {ref: list, count: 4, partitions: [{k: a} | {} | {k: c}], replan: true, reducer: {ref: r}}}`},
		{"mapper", jsrStep(properties("millrace.remote", "true", "millrace.on-failure", "#{jobParameters['f']}") +
			`<batchlet ref="b"/><partition><mapper ref="m">` + properties("n", "3") + `</mapper></partition>`), "steps 0",
			`{step: s, batchlet: {ref: b}, remote: true, throttle-limit: 1024, on-failure: ${f:-continue}, partition: {ref: m, n: 3, replan: true}}`},
		{"modes", jsrStep(properties("millrace.partition", "auto", "millrace.grid-size", "4", "millrace.chunk", "auto", "millrace.max-runs", "2") +
			`<chunk item-count="5">` + readers + `</chunk>`), "steps 0",
			`{step: s, reader: {ref: r}, writer: {ref: w}, max-runs: 2, partition: {ref: auto, grid-size: 4}}`},
	}
}

func TestJSR352(t *testing.T) { testConversions(t, jsrConversions()) }

func TestMistakesInJSR352(t *testing.T) {
	const doubling = `<property name="p%[2]d" value="#{jobProperties['p%[1]d']}#{jobProperties['p%[1]d']}"/>`
	testMistakes(t, [][2]string{
		{strings.Replace(jsr(batchlet), `version="2.0"`, `»version="1.0"`, 1), `needs version="2.0"`},
		{`»<step xmlns="https://jakarta.ee/xml/ns/jakartaee"/>`, "expected <job>"},
		{jsr(`»<stepp id="s"/>`), `unknown element "stepp" in <job>; did you mean "step"?`},
		{jsr(`<step id="s" »nxt="t"/>`), `unknown attribute "nxt" in <step>; did you mean "next"?`},
		{jsr(`<step id="s" xmlns:x="urn:x" »x:next="t"/>`), `of the namespace "urn:x"`},
		{jsr(`»<step xmlns="" id="s"/>`), "belongs in the namespace"},
		{jsr(`»<step><batchlet ref="b"/></step>`), "needs the attribute id"},
		{jsr(`»<step id="s"/>`), "needs a <batchlet> or <chunk>"},
		{jsr(`»<step id="s">b</step>`), "cannot hold the text"},
		{jsr(`»<flow id="f"/>`), "nothing to run"},
		{jsr(`<step »id="#{jobParameters['s']}"><batchlet ref="b"/></step>`), "cannot be an id"},
		{jsr(`<step »id="j"><batchlet ref="b"/></step>`), "the job has the id"},
		{jsr(`<properties>»<property name="millrace.remote" value="true"/></properties>` + batchlet), "property of a step"},
		{jsr(`<properties><property name="a" value=""/>»<property name="a" value=""/></properties>` + batchlet), "on line 1 already"},
		{jsr(`<properties>»<property name="#{jobParameters['a']}" value=""/></properties>` + batchlet), "cannot depend on a parameter"},
		{jsr(`<properties><property name="p0" value="x"/>` + repeat(60, doubling) + `</properties>` + batchlet), "1000 pieces"},
		{jsr(`<properties><property name="p" value="` + strings.Repeat("x", 1<<20) + `"/>` +
			repeat(20, `<property name="p%d.%d" value="#{jobProperties['p']}"/>`) + `</properties>` + batchlet), "16 MiB"},
		{jsrStep(`<batchlet ref="b"/>»<listeners/>`), "must come before the <batchlet> on line 1"},
		{jsrStep(`<batchlet ref="b"/>»<chunk/>`), "has a <batchlet> on line 1 already"},
		{jsrStep(`<batchlet »ref="#{jobParams['b']}"/>`), "ref: unknown operator"},
		{jsrStep(`»<batchlet ref=""/>`), "names no artifact"},
		{jsrStep(`<batchlet ref="b"><properties>»<property name="ref" value="c"/></properties></batchlet>`), `"ref" is set on line 1`},
		{jsrStep(`<properties>»<property name="millrace.remot" value="true"/></properties><batchlet ref="b"/>`), `did you mean "remote"?`},
		{jsrStep(`<properties>»<property name="millrace.grid-size" value="2"/></properties><batchlet ref="b"/>`), "needs a step with partitions"},
		{jsrStep(`<properties>»<property name="millrace.chunk" value="5"/></properties><chunk>` + readers + `</chunk>`), "can only be auto"},
		{jsrStep(`<properties>»<property name="millrace.partition" value="auto"/></properties><batchlet ref="b"/><partition><plan/></partition>`), "keep one"},
		{jsrStep(`<chunk »time-limit="5m">` + readers + `</chunk>`), "not a whole number"},
		{jsrStep(`<chunk »checkpoint-policy="time">` + readers + `</chunk>`), "write item or custom"},
		{jsrStep(`<chunk>` + readers + `»<checkpoint-algorithm ref="c"/></chunk>`), "go together"},
		{jsrStep(`<chunk>` + readers + `<skippable-exception-classes><include class="java.lang.Exception"/>
			»<exclude class="java.lang.RuntimeException"/></skippable-exception-classes></chunk>`), `both the error class "error"`},
		{jsrStep(`<chunk>` + readers + `<retryable-exception-classes><include class="a"/></retryable-exception-classes>
			<no-rollback-exception-classes>»<exclude class="b"/></no-rollback-exception-classes></chunk>`), "can exclude only"},
		{jsrStep(`<batchlet ref="b"/>»<partition/>`), "needs a <plan> or a <mapper>"},
		{jsrPartition(`<plan partitions="2">»<properties partition="2"/></plan>`), "there is no partition 2"},
		{jsrPartition(`<plan><properties partition="0"/>»<properties partition="0"/></plan>`), "join the two lists"},
		{jsrPartition(`<plan partitions="#{jobParameters['n']}">»<properties partition="9223372036854775807"/></plan>`), "500000 values"},
	})
}
