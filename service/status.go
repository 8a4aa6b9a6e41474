package service

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/service/internal/fault"
)

const errorDomain = "summaryd"

var codeOf = map[fault.Reason]codes.Code{
	fault.InvalidRequest:   codes.InvalidArgument,
	fault.InvalidSpec:      codes.InvalidArgument,
	fault.InvalidBatch:     codes.InvalidArgument,
	fault.InvalidQuery:     codes.InvalidArgument,
	fault.InvalidSnapshot:  codes.InvalidArgument,
	fault.SummaryNotFound:  codes.NotFound,
	fault.OriginNotFound:   codes.NotFound,
	fault.FeedNotFound:     codes.NotFound,
	fault.NameTaken:        codes.AlreadyExists,
	fault.SpecMismatch:     codes.FailedPrecondition,
	fault.OriginDiverged:   codes.FailedPrecondition,
	fault.OwnOrigin:        codes.FailedPrecondition,
	fault.ProducerRestored: codes.FailedPrecondition,
	fault.ProducerBusy:     codes.FailedPrecondition,
	fault.RequestIDReused:  codes.FailedPrecondition,
	fault.NotConfirmed:     codes.FailedPrecondition,
	fault.OffsetGap:        codes.OutOfRange,
	fault.WeightOverflow:   codes.OutOfRange,
	fault.LimitExceeded:    codes.ResourceExhausted,
	fault.StoreFull:        codes.ResourceExhausted,
	fault.BatchSkipped:     codes.Aborted,
	fault.StorageFailed:    codes.Unavailable,
	fault.ShuttingDown:     codes.Unavailable,
	fault.PeerUnreachable:  codes.Unavailable,
	fault.DataLoss:         codes.DataLoss,
	fault.TokenMissing:     codes.Unauthenticated,
	fault.TokenInvalid:     codes.Unauthenticated,
	fault.RoleTooLow:       codes.PermissionDenied,
	fault.Internal:         codes.Internal,
}

// statusOf is the one place where an error becomes a gRPC status.
func statusOf(err error) error {
	known, isKnown := errors.AsType[*fault.Error](err)
	if !isKnown {
		if _, isStatus := status.FromError(err); isStatus {
			return err
		}
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return status.FromContextError(err).Err()
		}
		known = fault.New(fault.Internal, "%w", err)
	}
	plain := status.New(codeOf[known.Reason], strings.ToValidUTF8(err.Error(), "?"))
	detailed, err := plain.WithDetails(&errdetails.ErrorInfo{Reason: string(known.Reason), Domain: errorDomain, Metadata: known.Metadata})
	if err != nil {
		return plain.Err()
	}
	return detailed.Err()
}
