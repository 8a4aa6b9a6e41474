// Package promapi serves Prometheus's HTTP API over the summaries with time buckets. It is the only
// package that knows the PromQL engine, whose Go API is not stable.
//
// A query is parsed, and each selector is read as windows of time before the engine runs. Where the
// buckets answer a function better than samples would, as for rate, the call becomes a selector of
// its results. The engine evaluates the rest.
package promapi

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/windows"
)

// maxTimeout is that of the dashboard's pages.
const maxTimeout = 30 * time.Second

// Source reads windows. It checks no token.
type Source interface {
	ReadWindows(ctx context.Context, use func(context.Context, windows.Reader) error) error
}

// endpoint writes the field data of a reply.
type endpoint func(*call, context.Context) error

var endpoints = map[string]endpoint{
	"query":               (*call).instantQuery,
	"query_range":         (*call).rangeQuery,
	"labels":              (*call).labelNames,
	"label/{name}/values": (*call).labelValues,
	"series":              (*call).series,
	"metadata":            (*call).metadata,
	"status/buildinfo":    (*call).buildInfo,
	"rules":               constant(`{"groups":[]}`),
	"query_exemplars":     constant(`[]`),
	"":                    (*call).notFound,
}

// Register adds /api/v1/ to a mux.
func Register(mux *http.ServeMux, conn *grpc.ClientConn, source Source) {
	client := summaryv1.NewSummaryServiceClient(conn)
	for path, answer := range endpoints {
		handler := func(w http.ResponseWriter, r *http.Request) {
			c := &call{client: client, params: readParams(w, r), pathName: web.Name(r), listed: map[string][]*summary{}}
			if err := c.run(r, source, answer); err != nil {
				writeError(w, err)
				return
			}
			c.reply.send(w)
		}
		mux.HandleFunc("GET /api/v1/"+path, handler)
		mux.HandleFunc("POST /api/v1/"+path, handler)
	}
}

// call is one request.
type call struct {
	client summaryv1.SummaryServiceClient
	reader windows.Reader
	params *params
	// pathName is the label that the path names.
	pathName              string
	cluster, allowPartial bool

	// listed has the summaries whose names start with a prefix, and unlisted the peers that it leaves out.
	listed   map[string][]*summary
	unlisted []string

	reply           *reply
	warnings, infos []string
}

func (c *call) run(r *http.Request, source Source, answer endpoint) error {
	ctx, cancel := web.CallContext(r, min(c.params.duration("timeout", maxTimeout), maxTimeout))
	defer cancel()
	// This call checks the token. No name comes after the page's start, so it costs nothing.
	if _, err := c.client.ListSummaries(ctx, &summaryv1.ListSummariesRequest{PageToken: afterAllNames}); err != nil {
		return err
	}
	c.cluster = c.params.flag("cluster", true)
	c.allowPartial = c.params.flag("allow_partial", false)
	if c.params.err != nil {
		return c.params.err
	}
	return source.ReadWindows(ctx, func(ctx context.Context, reader windows.Reader) error {
		c.reader, c.reply = reader, newReply(reader)
		if err := answer(c, ctx); err != nil {
			return err
		}
		return c.reply.finish(c.warnings, c.infos)
	})
}

func (c *call) warn(format string, args ...any) { c.warnings = note(c.warnings, format, args...) }

func (c *call) inform(format string, args ...any) { c.infos = note(c.infos, format, args...) }

// maxNotes bounds the warnings of a reply, and its infos.
const maxNotes = 20

func note(notes []string, format string, args ...any) []string {
	if text := fmt.Sprintf(format, args...); len(notes) < maxNotes && !slices.Contains(notes, text) {
		return append(notes, text)
	}
	return notes
}

func (c *call) warnPartial(unreachable []string) {
	if len(unreachable) > 0 {
		c.warn("the answer is partial: %s did not answer", strings.Join(unreachable, ", "))
	}
}

func constant(json string) endpoint {
	return func(c *call, _ context.Context) error {
		c.reply.WriteRaw(json)
		return nil
	}
}
