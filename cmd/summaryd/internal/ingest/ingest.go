// Package ingest has the HTTP routes of feeds: /ingest/FEED for log shippers, and OTLP.
package ingest

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/internal/transport"
)

const (
	// timeout is long enough for the largest body to arrive at the slowest rate.
	timeout = 10 * time.Minute

	jsonType     = "application/json"
	protobufType = "application/x-protobuf"
)

type routes struct {
	conn   *grpc.ClientConn
	bodies *web.Bodies
}

// Register adds the routes to a mux.
func Register(mux *http.ServeMux, conn *grpc.ClientConn, bodies *web.Bodies) {
	r := routes{conn, bodies}
	mux.HandleFunc("POST /ingest/{feed}", r.ingest)
	mux.HandleFunc("POST /v1/traces", r.otlp(feed.ExportSpans))
	mux.HandleFunc("POST /v1/metrics", r.otlp(feed.ExportMetrics))
}

func (s routes) ingest(w http.ResponseWriter, r *http.Request) {
	var reply *summaryv1.IngestResponse
	request := &summaryv1.IngestRequest{Feed: strings.ToValidUTF8(r.PathValue("feed"), "?"), IdempotencyKey: r.Header.Get("Idempotency-Key")}
	err := s.pass(w, r, func(ctx context.Context, body []byte) (err error) {
		if !utf8.ValidString(request.GetIdempotencyKey()) {
			return status.Error(codes.InvalidArgument, "the Idempotency-Key is not UTF-8")
		}
		request.Body = body
		reply, err = summaryv1.NewFeedServiceClient(s.conn).Ingest(ctx, request)
		return err
	})
	answer(w, jsonType, reply, err)
}

// pass calls the service with a request's body. Unless that is sure to be small, it first calls with
// none, so that a stranger's body, or one for no feed, takes no room.
func (s routes) pass(w http.ResponseWriter, r *http.Request, call func(ctx context.Context, body []byte) error) error {
	ctx, cancel := web.CallContext(r, timeout)
	defer cancel()
	if r.ContentLength < 0 || r.ContentLength > web.SmallBytes || r.Header.Get("Content-Encoding") != "" {
		if err := call(ctx, nil); err != nil {
			return err
		}
	}
	if r.ContentLength > web.MaxBodyBytes {
		return web.ErrTooLarge
	}
	return s.bodies.With(w, r, func(body []byte) error { return call(ctx, body) })
}

// answer writes a reply or, after an error, a google.rpc.Status.
func answer(w http.ResponseWriter, contentType string, reply proto.Message, err error) {
	w.Header().Set("Content-Type", contentType)
	if err != nil {
		refuse(w, contentType, err)
		failure := status.Convert(err).Proto()
		failure.Message = strings.ToValidUTF8(failure.GetMessage(), "?")
		reply = failure
	}
	// Neither can fail on valid UTF-8.
	var encoded []byte
	if contentType == protobufType {
		encoded, _ = proto.Marshal(reply)
	} else {
		encoded, _ = protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(reply)
		encoded = append(encoded, '\n')
	}
	_, _ = w.Write(encoded) // The client has gone.
}

// refuse writes a status on which senders retry if a retry can succeed, and else one on which they do not.
func refuse(w http.ResponseWriter, contentType string, err error) {
	switch code := status.Code(err); {
	case errors.Is(err, web.ErrEncoding), errors.Is(err, errContentType):
		w.WriteHeader(http.StatusUnsupportedMediaType)
	case transport.IsTooLarge(err):
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	case transport.ErrorInfo(err).GetReason() == "REQUEST_ID_REUSED":
		w.WriteHeader(http.StatusUnprocessableEntity)
	case feed.MayPass(err):
		w.WriteHeader(http.StatusServiceUnavailable)
	case code == codes.Unimplemented:
		w.WriteHeader(http.StatusBadRequest)
	default:
		web.Refuse(w, contentType, err)
	}
}
