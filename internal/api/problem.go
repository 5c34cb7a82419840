package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/jobspec"
)

// The reason codes of a [Problem], beside those of job.RefusedError.
const (
	ReasonBadRequest   = "bad-request"
	ReasonBadJob       = "bad-job"
	ReasonJobChanged   = "job-changed"
	ReasonNotFound     = "not-found"
	ReasonUnauthorized = "unauthorized"
	ReasonForbidden    = "forbidden"
	ReasonRateLimit    = "rate-limit"
	ReasonUnavailable  = "unavailable"
	ReasonUnreachable  = "unreachable"
	ReasonError        = "error"
)

// Problem is why something was not done.
type Problem struct {
	// Status is that of HTTP, which also decides a command's exit code.
	Status     int    `json:"-"`
	ReasonCode string `json:"reasonCode"`
	ReasonText string `json:"reasonText"`
	// Last is the last execution of an instance that is in no state for what was asked.
	Last *Summary `json:"last,omitempty"`

	cause error
}

func (p *Problem) Error() string { return p.ReasonText }
func (p *Problem) Unwrap() error { return p.cause }

// Problemf formats a problem, as fmt.Errorf does.
func Problemf(status int, code, format string, args ...any) *Problem {
	err := fmt.Errorf(format, args...)
	return &Problem{Status: status, ReasonCode: code, ReasonText: err.Error(), cause: err}
}

// Mistakef is the error of a wrong call.
func Mistakef(format string, args ...any) error {
	return Problemf(http.StatusBadRequest, ReasonBadRequest, format, args...)
}

// ProblemOf classifies any error, and masks the passwords in it.
func ProblemOf(err error) *Problem {
	p := &Problem{Status: http.StatusInternalServerError, ReasonCode: ReasonError, ReasonText: jobspec.Mask(err.Error()), cause: err}
	known, isKnown := errors.AsType[*Problem](err)
	refused, isRefused := errors.AsType[*job.RefusedError](err)
	switch {
	case isKnown:
		p.Status, p.ReasonCode, p.Last = known.Status, known.ReasonCode, known.Last
	case isRefused:
		p.Status, p.ReasonCode = http.StatusConflict, refused.Code
		if !refused.Execution.Purged && refused.Code != job.RefusedTooManyRuns {
			p.Last = new(Summarize(refused.Execution))
		}
	case is[*jobspec.Error](err):
		p.Status, p.ReasonCode = http.StatusBadRequest, ReasonBadJob
	case is[*job.ChangedError](err):
		p.Status, p.ReasonCode = http.StatusBadRequest, ReasonJobChanged
	case errors.Is(err, job.ErrNotFound):
		p.Status, p.ReasonCode = http.StatusNotFound, ReasonNotFound
	case errors.Is(err, chunk.ErrStopped):
		p.Status, p.ReasonCode = http.StatusServiceUnavailable, job.ReasonStopSignal
	case fault.Interrupted.Has(err):
		p.Status, p.ReasonCode = http.StatusServiceUnavailable, ReasonUnavailable
	}
	return p
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
