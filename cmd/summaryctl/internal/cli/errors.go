package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/transport"
)

const (
	exitFailure  = 1
	exitUsage    = 2
	exitOutliers = 3
)

// usageError is a mistake in the command line, as against a failure of the command.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns a usageError whose message is formatted as by fmt.Errorf.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// callError is the error of a gRPC call.
type callError interface {
	error
	GRPCStatus() *status.Status
}

// report prints a command's error, if any, and returns the exit status.
func (a *app) report(command *cobra.Command, err error) int {
	if err == nil {
		return a.exitStatus
	}
	a.notef("summaryctl: %s", strings.TrimSpace(a.explain(err)))
	if _, wrongUsage := errors.AsType[usageError](err); wrongUsage {
		a.notef("Run '%s --help' for usage.", command.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// explain returns err's message, with plain words in place of any gRPC error that it wraps.
// Commands can therefore return a call's error as it is, or wrapped with %w.
func (a *app) explain(err error) string {
	call, ok := errors.AsType[callError](err)
	if !ok {
		return strings.Replace(withFlags(err), context.Canceled.Error(), "interrupted", 1)
	}
	plain := call.GRPCStatus().Message()
	_, atNode := errors.AsType[*load.NodeError](err)
	switch code := status.Code(call); {
	case a.access.explain(call) != "":
		plain = a.access.explain(call)
	case transport.ErrorInfo(call).GetReason() != "":
	case code == codes.Canceled:
		plain = "interrupted"
	case code == codes.Unavailable && atNode:
		plain = fmt.Sprintf("it does not answer (%s)", printable.Escape(transport.InnermostCause(plain)))
	case code == codes.Unavailable && a.dialed != "":
		plain = fmt.Sprintf("no server answers at %s (%s)\n"+
			"Start one with 'summaryd', name another with --addr, or work without one with --data DIR.",
			a.dialed, printable.Escape(transport.InnermostCause(plain)))
	}
	return strings.Replace(err.Error(), call.Error(), plain, 1)
}

// unconfirmed reports whether a call was refused for want of --yes, and how many rows it would drop.
func unconfirmed(err error) (count uint64, refused bool) {
	refusal := transport.ErrorInfo(err)
	count, parseErr := strconv.ParseUint(refusal.GetMetadata()["count"], 10, 64)
	return count, refusal.GetReason() == "NOT_CONFIRMED" && parseErr == nil
}

// withFlags returns err's message, in which the options of the reader of rows are flags.
func withFlags(err error) string { return rows.Message(err, "--") }
