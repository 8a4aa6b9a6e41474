package gateway

import (
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

const (
	// maxMembers bounds the objects and keys of a body, which swell most when decoded. No request needs many.
	maxMembers = 100_000
	// elementBytes is about what an array's element takes once it is decoded, and encoded again for the service.
	elementBytes = 40
)

// withBody reads a request's body, and holds room for its decoding while use runs.
func withBody(bodies *web.Bodies, w http.ResponseWriter, r *http.Request, use func(body []byte)) error {
	return bodies.With(w, r, func(body []byte) error {
		call := func() error {
			use(body)
			return nil
		}
		if len(body) <= web.SmallBytes {
			return call()
		}
		members, elements := web.CountJSON(body)
		if members > maxMembers {
			return status.Errorf(codes.InvalidArgument, "the body has over %d objects and keys; a batch has one array for each column", maxMembers)
		}
		return bodies.Decoding(r.Context(), int64(3*len(body)+elementBytes*elements), call)
	})
}
