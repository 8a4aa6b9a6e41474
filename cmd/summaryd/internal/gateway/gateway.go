// Package gateway serves each unary RPC as a POST of protobuf JSON, and describes them in OpenAPI.
package gateway

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	routes "github.com/summaryd/summaryd/cmd/summaryd/internal/gateway/gen/summary/v1"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

//go:embed gen/summaryd.swagger.json
var openAPI []byte

// Register adds the JSON API to a mux.
func Register(mux *http.ServeMux, conn *grpc.ClientConn, bodies *web.Bodies) error {
	marshaler := &wholeJSON{runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
	noHeader := func(string) (string, bool) { return "", false }
	calls := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, marshaler),
		// The gateway passes Authorization on regardless.
		runtime.WithIncomingHeaderMatcher(noHeader),
		runtime.WithOutgoingHeaderMatcher(noHeader),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithErrorHandler(writeError),
		runtime.WithRoutingErrorHandler(writeNoRoute),
	)
	ctx := context.Background()
	err := errors.Join(routes.RegisterSummaryServiceHandler(ctx, calls, conn), routes.RegisterClusterServiceHandler(ctx, calls, conn),
		routes.RegisterFeedServiceHandler(ctx, calls, conn))
	if err != nil {
		return err
	}
	call := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.Clone(r.Context())
		value := web.Authorization(r)
		if r.Header.Del("Authorization"); value != "" {
			r.Header.Set("Authorization", value)
		}
		err := withBody(bodies, w, r, func(body []byte) {
			r.Body = io.NopCloser(bytes.NewReader(body))
			calls.ServeHTTP(w, r)
		})
		if err != nil {
			writeError(r.Context(), calls, marshaler, w, r, err)
		}
	})
	for _, service := range []grpc.ServiceDesc{summaryv1.SummaryService_ServiceDesc, summaryv1.ClusterService_ServiceDesc, summaryv1.FeedService_ServiceDesc} {
		mux.Handle("POST /"+service.ServiceName+"/{method}", call)
	}
	mux.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(openAPI) // The client has gone.
	})
	return nil
}

// wholeJSON reads a body as one message. The gateway's own decoder would stop after the first of
// two, and so drop a batch without a word.
type wholeJSON struct{ runtime.JSONPb }

// Marshal ends a reply's line, for terminals.
func (j *wholeJSON) Marshal(message any) ([]byte, error) {
	data, err := j.JSONPb.Marshal(message)
	return append(data, '\n'), err
}

func (j *wholeJSON) NewDecoder(body io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(message any) error {
		data, err := io.ReadAll(body)
		if err != nil || len(data) == 0 {
			return err
		}
		return protojson.Unmarshal(data, message.(proto.Message))
	})
}

// writeError writes a google.rpc.Status. A body that could not be read gets a reason, as the
// service's refusals have.
func writeError(_ context.Context, _ *runtime.ServeMux, marshaler runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
	failure := status.Convert(err)
	switch {
	case isTooLarge(failure):
		// A sender would retry a 429 for ever.
		failure = withReason("LIMIT_EXCEEDED", status.Newf(codes.ResourceExhausted,
			"the body is over the limit of %d MiB, as JSON or as protobuf; send smaller batches", web.MaxBodyBytes>>20))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	case failure.Code() == codes.InvalidArgument && len(failure.Details()) == 0:
		// The message may quote bytes of the body.
		failure = withReason("INVALID_REQUEST", status.New(failure.Code(), strings.ToValidUTF8(failure.Message(), "?")))
		fallthrough
	default:
		web.Refuse(w, "application/json", err)
	}
	_ = marshaler.NewEncoder(w).Encode(failure.Proto()) // The client has gone.
}

// isTooLarge reports whether a body was over the limit, or grew past it as protobuf, where a number
// takes 8 bytes. Neither refusal has a reason yet.
func isTooLarge(failure *status.Status) bool {
	return failure.Code() == codes.ResourceExhausted && len(failure.Details()) == 0
}

func withReason(reason string, failure *status.Status) *status.Status {
	detailed, _ := failure.WithDetails(&errdetails.ErrorInfo{Reason: reason, Domain: "summaryd"}) // It fails only for OK.
	return detailed
}

func writeNoRoute(ctx context.Context, mux *runtime.ServeMux, marshaler runtime.Marshaler, w http.ResponseWriter, r *http.Request, _ int) {
	writeError(ctx, mux, marshaler, w, r,
		status.Errorf(codes.NotFound, "%.220q is not a unary RPC; /openapi.json lists those, and streams need gRPC", r.URL.Path))
}
