package web

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/transport"
)

// Authorization returns a request's token as the service takes it, or "" if it has none. A browser
// can send one only as the password of Basic authentication.
func Authorization(r *http.Request) string {
	value := r.Header.Get("Authorization")
	if _, password, isBasic := r.BasicAuth(); isBasic {
		value = "Bearer " + password
	}
	// gRPC cannot carry other characters, so no token has them.
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	return value
}

// CallContext returns the context in which to call the service for a request.
func CallContext(r *http.Request, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx := r.Context()
	if value := Authorization(r); value != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", value)
	}
	return context.WithTimeout(ctx, timeout)
}

// Refuse writes the header of the reply to a call that failed.
func Refuse(w http.ResponseWriter, contentType string, err error) {
	code := status.Code(err)
	if code == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", `Basic realm="summaryd: give a token as the password", charset="UTF-8"`)
	}
	w.Header().Set("Content-Type", contentType)
	if transport.ErrorInfo(err).GetMetadata()["max_batch_bytes"] != "" {
		w.WriteHeader(http.StatusRequestEntityTooLarge) // A sender would retry a 429 for ever.
		return
	}
	w.WriteHeader(runtime.HTTPStatusFromCode(code))
}
