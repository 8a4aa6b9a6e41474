package transport

import (
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// ErrorInfo returns the details of a call that the service refused, and nil for any other error.
func ErrorInfo(err error) *errdetails.ErrorInfo {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info
		}
	}
	return nil
}

// IsTooLarge reports whether a request was refused for its own size, which a retry does not change. Such
// a refusal has no reason, unless the limit is that of NATS.
func IsTooLarge(err error) bool {
	info := ErrorInfo(err)
	return status.Code(err) == codes.ResourceExhausted && (info == nil || info.GetMetadata()["max_batch_bytes"] != "")
}

// InnermostCause cuts gRPC's account of a failed connection down to its end, such as "connection refused".
func InnermostCause(message string) string {
	parts := strings.Split(message, ": ")
	return strings.Trim(parts[len(parts)-1], `"`)
}
