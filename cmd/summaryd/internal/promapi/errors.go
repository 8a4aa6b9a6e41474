package promapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

// badData is a mistake in a request.
func badData(format string, args ...any) error {
	return failure(codes.InvalidArgument, format, args...)
}

// cannotExecute is a valid request that the summaries cannot answer.
func cannotExecute(format string, args ...any) error {
	return failure(codes.FailedPrecondition, format, args...)
}

func failure(code codes.Code, format string, args ...any) error {
	return status.Error(code, strings.ToValidUTF8(fmt.Sprintf(format, args...), "?"))
}

func (*call) notFound(context.Context) error {
	return failure(codes.Unimplemented, "summaryd has only query, query_range, labels, label/NAME/values, series, "+
		"metadata, status/buildinfo, rules and query_exemplars")
}

// writeError gives a gRPC status the type and the HTTP status that Prometheus would.
func writeError(w http.ResponseWriter, err error) {
	const contentType = "application/json"
	refusal := status.Convert(err)
	errorType, message, httpStatus := "execution", refusal.Message(), http.StatusUnprocessableEntity
	switch refusal.Code() {
	case codes.InvalidArgument:
		errorType, httpStatus = "bad_data", http.StatusBadRequest
	case codes.Unimplemented:
		errorType, httpStatus = "not_found", http.StatusNotFound
	case codes.DeadlineExceeded:
		errorType, httpStatus = "timeout", http.StatusServiceUnavailable
		message = "the query timed out; ask for a longer step, a shorter range or fewer series"
	case codes.Canceled:
		errorType, httpStatus = "canceled", http.StatusServiceUnavailable
	case codes.Unavailable:
		errorType, httpStatus = "unavailable", http.StatusServiceUnavailable
		message = asParameters.Replace(message)
	case codes.Internal, codes.DataLoss:
		errorType, httpStatus = "internal", http.StatusInternalServerError
	case codes.Unauthenticated, codes.PermissionDenied:
		errorType, httpStatus = "unauthorized", 0
	}
	if httpStatus == 0 {
		web.Refuse(w, contentType, err) // It asks a browser for a token.
	} else {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(httpStatus)
	}
	_ = json.NewEncoder(w).Encode(map[string]string{"status": "error", "errorType": errorType, "error": message}) // The client has gone.
}

// asParameters turns the flags that the service's advice names into this API's parameters.
var asParameters = strings.NewReplacer("--local", "cluster=false", "--allow-partial", "allow_partial=true")
