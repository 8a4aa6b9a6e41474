// Package fault is the error type of the service: a message for people and a reason for programs.
package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
)

// Reason is the ErrorInfo reason of a failed call. The names are part of the API.
type Reason string

// The reasons. Package service maps each to a status code.
const (
	InvalidRequest   Reason = "INVALID_REQUEST"
	InvalidSpec      Reason = "INVALID_SPEC"
	InvalidBatch     Reason = "INVALID_BATCH"
	InvalidQuery     Reason = "INVALID_QUERY"
	InvalidSnapshot  Reason = "INVALID_SNAPSHOT"
	SummaryNotFound  Reason = "SUMMARY_NOT_FOUND"
	OriginNotFound   Reason = "ORIGIN_NOT_FOUND"
	FeedNotFound     Reason = "FEED_NOT_FOUND"
	NameTaken        Reason = "NAME_TAKEN"
	SpecMismatch     Reason = "SPEC_MISMATCH"
	OriginDiverged   Reason = "ORIGIN_DIVERGED"
	OwnOrigin        Reason = "OWN_ORIGIN"
	ProducerRestored Reason = "PRODUCER_RESTORED"
	ProducerBusy     Reason = "PRODUCER_BUSY"
	RequestIDReused  Reason = "REQUEST_ID_REUSED"
	NotConfirmed     Reason = "NOT_CONFIRMED"
	OffsetGap        Reason = "OFFSET_GAP"
	WeightOverflow   Reason = "WEIGHT_OVERFLOW"
	LimitExceeded    Reason = "LIMIT_EXCEEDED"
	StoreFull        Reason = "STORE_FULL"
	BatchSkipped     Reason = "BATCH_SKIPPED"
	StorageFailed    Reason = "STORAGE_FAILED"
	ShuttingDown     Reason = "SHUTTING_DOWN"
	PeerUnreachable  Reason = "PEER_UNREACHABLE"
	DataLoss         Reason = "DATA_LOSS"
	TokenMissing     Reason = "TOKEN_MISSING"
	TokenInvalid     Reason = "TOKEN_INVALID"
	RoleTooLow       Reason = "ROLE_TOO_LOW"
	Internal         Reason = "INTERNAL"
)

// Error is a failure with a reason.
type Error struct {
	Reason Reason
	// Metadata holds the facts of the message that a program may need, such as a row number.
	Metadata map[string]string
	// Stack is where a panic arose. It is for the log.
	Stack []byte
	cause error
}

// New returns an error whose message is formatted as by fmt.Errorf.
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, cause: fmt.Errorf(format, args...)}
}

// With adds a number to the error's metadata.
func (e *Error) With(key string, value uint64) *Error {
	if e.Metadata == nil {
		e.Metadata = map[string]string{}
	}
	e.Metadata[key] = strconv.FormatUint(value, 10)
	return e
}

func (e *Error) Error() string { return e.cause.Error() }

func (e *Error) Unwrap() error { return e.cause }

// Catch calls fn, and turns a panic into an error, so that it fails one call and not the process.
func Catch(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			caught := New(Internal, "the server met a fault of its own: %v", cause)
			caught.Stack, err = debug.Stack(), caught
		}
	}()
	return fn()
}

// ReasonOf returns the reason of the outermost Error in err's chain, or "" if there is none.
func ReasonOf(err error) Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}
