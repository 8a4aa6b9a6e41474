package feed

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/transport"
)

// The methods of OTLP that the server answers. It refuses metrics.
const (
	ExportSpans   = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	ExportMetrics = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"
)

// MayPass reports whether a request failed for the state of the server, so that its sender should keep
// it and try again. That includes what an operator must mend, such as a summary with another spec.
func MayPass(err error) bool {
	switch reason := transport.ErrorInfo(err).GetReason(); status.Code(err) {
	case codes.OK, codes.InvalidArgument, codes.Unimplemented, codes.Unauthenticated, codes.PermissionDenied:
		return false
	case codes.ResourceExhausted:
		return !transport.IsTooLarge(err)
	default:
		return reason != "FEED_NOT_FOUND" && reason != "REQUEST_ID_REUSED"
	}
}
