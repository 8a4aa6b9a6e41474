package ingest

import (
	"context"
	"mime"
	"net/http"

	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

// memberBytes is about what an object or a key of OTLP's JSON takes once it is decoded.
const memberBytes = 300

var errContentType = status.Error(codes.InvalidArgument, "OTLP needs the Content-Type "+protobufType+" or "+jsonType)

// otlp returns the handler that passes a request on to a gRPC method.
func (s routes) otlp(method string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		send := func(ctx context.Context, body []byte) error {
			request := new(emptypb.Empty)
			request.ProtoReflect().SetUnknown(body)
			return s.conn.Invoke(ctx, method, request, new(emptypb.Empty))
		}
		var err error
		contentType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // A bad one is "".
		switch contentType {
		case protobufType:
			err = s.pass(w, r, send)
		case jsonType:
			err = s.pass(w, r, func(ctx context.Context, body []byte) error { return s.fromJSON(ctx, body, send) })
		default:
			contentType, err = jsonType, errContentType
		}
		answer(w, contentType, new(emptypb.Empty), err)
	}
}

// fromJSON sends a body of spans as protobuf.
func (s routes) fromJSON(ctx context.Context, body []byte, send func(context.Context, []byte) error) error {
	if len(body) == 0 {
		return send(ctx, nil)
	}
	members, _ := web.CountJSON(body)
	cost := int64(2*len(body) + memberBytes*members)
	if cost > s.bodies.RoomBytes {
		return status.Errorf(codes.ResourceExhausted, "the body would take over %d MiB once it is decoded; send smaller batches, or protobuf", s.bodies.RoomBytes>>20)
	}
	return s.bodies.Decoding(ctx, cost, func() error {
		// An export request has the fields of TracesData. Its ids are hex, which this takes for base64.
		// They stay distinct, and no more is needed of them.
		var spans tracev1.TracesData
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(body, &spans); err != nil {
			return status.Errorf(codes.InvalidArgument, "the body is not OTLP in JSON: %v", err)
		}
		encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(&spans)
		if err != nil {
			return err
		}
		return send(ctx, encoded)
	})
}
