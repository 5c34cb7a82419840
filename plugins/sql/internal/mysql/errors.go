package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

// The error numbers that are acted on.
const (
	tooManyConnections = 1040
	noSuchThread       = 1094
	killDenied         = 1095
	tooManyOfUser      = 1203
	userLimitReached   = 1226
	resultOutOfRange   = 1690
)

// byNumber gives the class of the errors whose SQLSTATE says too little.
var byNumber = map[uint16]fault.Class{
	1038:             fault.Fatal, // out of sort memory
	1062:             fault.Duplicate,
	1064:             generic.Misspelled,
	1118:             fault.Constraint, // row too large
	1153:             fault.Fatal,      // packet too large
	tooManyOfUser:    fault.Interrupted,
	1205:             generic.Locked,
	userLimitReached: fault.Interrupted,
	1265:             fault.Constraint, // data truncated
	1317:             fault.Interrupted,
	1364:             fault.Constraint, // no default value
	1366:             fault.Constraint, // not in the column's character set
	1526:             fault.Constraint, // in no partition
	1586:             fault.Duplicate,
	1644:             fault.Constraint,  // SIGNAL in a trigger
	1927:             fault.Interrupted, // connection killed
	1969:             fault.Transient,   // statement timeout
	3024:             fault.Transient,   // statement timeout
	3819:             fault.Constraint,  // check
	3988:             fault.Constraint,  // not in the column's character set
	4031:             fault.Interrupted, // idle for too long
}

// classify gives the error of an established connection its class.
func classify(err error) error {
	refusal, answered := errors.AsType[*client.MySQLError](err)
	switch {
	case errors.Is(err, client.ErrPktTooLarge):
		return fault.Fatal.Errorf("a statement is longer than the server's max_allowed_packet")
	case !answered:
		return fault.Interrupted.Errorf("lost the connection to MySQL: %w", err)
	case refusal.Number == resultOutOfRange && strings.Contains(refusal.Message, overflow):
		return fault.Duplicate.Errorf("a row with another key has the same values in one of the table's other unique indexes")
	}
	class, listed := byNumber[refusal.Number]
	if !listed {
		class = database.ClassOfState(string(refusal.SQLState[:]), nil)
	}
	return class.Wrap(refusal)
}

// connectError tells a server that refuses us from one that cannot be reached for now.
func connectError(err error) error {
	_, unreachable := errors.AsType[net.Error](err)
	class := fault.Fatal
	if unreachable || errors.Is(err, client.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, context.Canceled) ||
		codeOf(err) == tooManyConnections || codeOf(err) != 0 && fault.Interrupted.Has(classify(err)) {
		class = fault.Interrupted
	}
	return class.Errorf("connect to MySQL: %w", err)
}

// codeOf returns the server's number for err, or 0.
func codeOf(err error) uint16 {
	if refusal, ok := errors.AsType[*client.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}
