package postgres

import (
	"crypto/tls"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// The SQLSTATE codes that are acted on.
const (
	cardinalityViolation  = "21000"
	divisionByZero        = "22012"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
	undefinedTable        = "42P01"
	duplicateTable        = "42P07"
	noMatchingIndex       = "42P10"
	generatedAlways       = "428C9"
	tooManyConnections    = "53300"
	lockNotAvailable      = "55P03"
)

// classes gives the class of PostgreSQL's own SQLSTATEs, or of their first two characters.
var classes = map[string]fault.Class{
	"53200":            fault.Transient, // out of memory
	tooManyConnections: fault.Interrupted,
	"54000":            fault.Constraint, // a value too large for its index or row
	"55006":            fault.Transient,  // object in use
	lockNotAvailable:   fault.Transient,
	"57":               fault.Interrupted, // the server is stopping or starting
	"57014":            fault.Transient,   // statement timeout
	"57P04":            fault.Fatal,       // database dropped
	"P0001":            fault.Constraint,  // RAISE EXCEPTION in a trigger
}

// serverError words a server's error with the details that name the value.
type serverError struct{ *pgconn.PgError }

func (e serverError) Error() string {
	const maxDetail = 500 // it may hold a whole row
	message := e.Message
	if e.Detail != "" {
		message += ": " + strings.ToValidUTF8(strings.TrimSuffix(e.Detail[:min(len(e.Detail), maxDetail)], "."), "")
	}
	if e.Hint != "" {
		message += "; " + strings.TrimSuffix(e.Hint, ".")
	}
	return message + " (SQLSTATE " + e.Code + ")"
}

func (e serverError) Unwrap() error { return e.PgError }

// classify gives the error of an established connection its class. It returns nil for nil.
func classify(err error) error {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case !answered:
		return fault.Interrupted.Errorf("lost the connection to PostgreSQL: %w", err)
	case refusal.SeverityUnlocalized != "ERROR":
		return fault.Interrupted.Errorf("PostgreSQL ended the connection: %w", serverError{refusal})
	}
	return classOf(refusal.Code).Wrap(serverError{refusal})
}

func classOf(code string) fault.Class { return database.ClassOfState(code, classes) }

// connectError tells a server that refuses us from one that cannot be reached for now.
func connectError(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		class := fault.Fatal
		if classOf(refusal.Code).Name() == fault.Interrupted.Name() {
			class = fault.Interrupted
		}
		return class.Errorf("connect to PostgreSQL: %w", serverError{refusal})
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = failure.Unwrap() // without the user and the database
	}
	// The driver gives a line for each address and TLS mode that it tried.
	reason := err.Error()
	reason = reason[strings.LastIndexByte(reason, '\n')+1:]
	class := fault.Interrupted
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted || strings.HasSuffix(reason, "refused TLS connection") {
		class = fault.Fatal
	}
	return class.Errorf("connect to PostgreSQL: %s", reason)
}

// codeOf returns the SQLSTATE in err, or "".
func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
