// Package dashboard serves read-only pages about the summaries and the peers. A page has no script,
// and its URL holds all its state.
package dashboard

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	pageTimeout = 30 * time.Second
	htmlType    = "text/html; charset=utf-8"
)

//go:embed assets templates
var files embed.FS

type dashboard struct {
	summaries summaryv1.SummaryServiceClient
	cluster   summaryv1.ClusterServiceClient
	templates *template.Template
}

// page is what a template draws.
type page interface{ templateName() string }

// Register adds the dashboard to a mux.
func Register(mux *http.ServeMux, conn *grpc.ClientConn) {
	d := &dashboard{
		summaries: summaryv1.NewSummaryServiceClient(conn), cluster: summaryv1.NewClusterServiceClient(conn),
		templates: template.Must(template.ParseFS(files, "templates/*.html")),
	}
	mux.Handle("GET /{$}", d.handler(d.list))
	mux.Handle("GET /summaries/{name}", d.handler(d.summary))
	mux.Handle("GET /peers", d.handler(d.peers))
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
}

// handler serves what build returns. A page that comes with an error shows that itself.
func (d *dashboard) handler(build func(context.Context, *http.Request) (page, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := web.CallContext(r, pageTimeout)
		defer cancel()
		content, err := build(ctx, r)
		if content == nil {
			content = newFailurePage(err)
		}
		var html bytes.Buffer
		if err := d.templates.ExecuteTemplate(&html, content.templateName(), content); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if w.Header().Set("Content-Type", htmlType); err != nil {
			web.Refuse(w, htmlType, err)
		}
		_, _ = html.WriteTo(w) // The client has gone.
	}
}

type failurePage struct{ Title, Message, Hint string }

func (failurePage) templateName() string { return "failure.html" }

func newFailurePage(err error) failurePage {
	p := failurePage{Title: "This page cannot be shown", Message: status.Convert(err).Message()}
	switch status.Code(err) {
	case codes.NotFound:
		p.Title = "No such summary"
	case codes.FailedPrecondition:
		p.Hint = "To see this node's rows alone, add " + localQuery + " to the URL."
	case codes.Unauthenticated:
		p.Title, p.Hint = "This server needs a token", "Reload the page, and give the token as the password. Any user name will do."
	}
	return p
}
