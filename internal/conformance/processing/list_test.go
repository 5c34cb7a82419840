package processing_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/conformance"
)

func TestAListKeepsRejectsAndNotesWithTheirRecords(t *testing.T) {
	inEachMode(t, func(r *rig, scaling func(int) string) {
		r.writeUsage("1,1,0", "2,1,10.00", "3,1,bad", "4,2,-1.00", "5,2,500.00", "6,0,700.00", "7,3,0", "8,4,900.50", "9,5,", "10,9,1.00")
		for _, chunk := range []int{3, 100} {
			result := r.runTripped(fmt.Sprintf("chunk: %d, %s, reader: %s, %s, ", chunk, scaling(3), usageFile, toFile)+`
				skip: {limit: 9, include: [parse, validation, expression]}, processor: [
				{ref: expr, filter: amount != 0, totals: {seen: "true", billed: amount, huge: (amount ?? 0) > 1e6}},
				{ref: expr, validate: {rule: (amount ?? 0) >= 0}, messages: [{when: amount > 100, text: '"large: " + string(id)', warning: true}]},
				{ref: trip},
				{ref: expr, filter: id != 10, totals: {shares: "round(1 / account, 2)"}, drop: [account, amount]}]`, "8")
			r.equal(r.read("out.csv"), lines("id", "2", "5", "8", "9"))
			r.equal(r.rejects(result), lines("parse 3,1,bad at in.csv:4", "validation 4,2,-1.00 at in.csv:5", "expression 6,0,700.00 at in.csv:7"))
			r.equal(totals(result), "billed=1411.50, huge=0, seen=5, shares=1.95, large: 5 true, large: 8 true")
		}
	})
}

func TestAMistakeInAListHasItsLine(t *testing.T) {
	t.Setenv("PROCESSING_SECRET", "1")
	r := newRig(t)
	r.writeUsage("1,1,1")
	for second, want := range map[string]string{
		"{ref: expr, filter: amount > 0}":                           `unknown column "amount"`,
		"{ref: expr, filtre: id > 0}":                               "unknown key",
		"{ref: exp}":                                                "unknown processor",
		"{ref: expr, totals: {t: '\"a\"'}}":                         "a condition to count or a number to sum",
		"{ref: expr, totals: {t: 'id * ${env.PROCESSING_SECRET}'}}": "cannot come from the environment",
		"{ref: expr, messages: {when: id > 0, text: '\"${env.PROCESSING_SECRET}\"'}}": "cannot come from the environment",
		"{ref: lookup, from: {ref: csv, path: in.csv}, on: amount}":                   `unknown column "amount"`,
	} {
		r.Write(conformance.Name, lines("job: job", "steps:", "- step: s", "  reader: "+usageFile, "  processor:",
			"  - {ref: expr, drop: amount}", "  - "+second, "  - {ref: trip}", "  "+toFile))
		_, err := r.check()
		r.holds(fmt.Sprint(err), "job:7", want)
	}
}

func TestADecisionComparesTotals(t *testing.T) {
	r := newRig(t)
	r.writeUsage()
	r.Write(conformance.Name, `
job: job
parameters: {tonight: {required: true}, before: {default: ""}}
steps:
  - {step: s, reader: `+usageFile+`, `+toFile+`}
  - decision: review
    decider:
      ref: expr
      value: (abs(decimal(${tonight}) - decimal(${before})) > abs(decimal(${before})) * 0.1) ?? false
    transitions:
      - {on: "true", action: stop}
      - {on: "false", action: end}
`)
	r.Run("tonight=110.00", "before=100").Want(job.Completed)
	r.Run("tonight=110.01", "before=100").Want(job.Stopped)
	r.Run("tonight=89.99", "before=100").Want(job.Stopped)
	r.Run("tonight=5").Want(job.Completed)
}
