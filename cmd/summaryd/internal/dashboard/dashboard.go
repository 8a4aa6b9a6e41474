// Package dashboard serves read-only pages about the summaries, the peers and the feeds. A page's URL
// holds all its state. Its script only fetches that URL again, or leads to another.
package dashboard

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

const (
	pageTimeout = 30 * time.Second
	htmlType    = "text/html; charset=utf-8"
)

//go:embed assets templates
var files embed.FS

type dashboard struct {
	conn        *grpc.ClientConn
	grpcAddress string
	templates   *template.Template
}

// page is what a template draws.
type page interface{ templateName() string }

// Register adds the dashboard to a mux. The address is where the server listens for gRPC.
func Register(mux *http.ServeMux, conn *grpc.ClientConn, grpcAddress string) {
	d := &dashboard{conn: conn, grpcAddress: grpcAddress, templates: template.Must(template.ParseFS(files, "templates/*.html"))}
	mux.Handle("GET /{$}", d.handler(d.list))
	for path, build := range map[string]builder{"/summaries/{name}": showSummary, "/peers": showPeers, "/feeds": showFeeds} {
		mux.Handle("GET "+path, d.handler(build))
		mux.HandleFunc("GET "+path+"/{$}", func(w http.ResponseWriter, r *http.Request) {
			redirect(w, r, strings.TrimSuffix(r.URL.Path, "/"))
		})
	}
	for _, path := range []string{"/summaries", "/summaries/{$}"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { redirect(w, r, "/") })
	}
	mux.HandleFunc("GET /summaries/{name}/values", d.suggest)
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
}

func redirect(w http.ResponseWriter, r *http.Request, path string) {
	target := url.URL{Path: path, RawQuery: r.URL.RawQuery}
	http.Redirect(w, r, target.String(), http.StatusFound)
}

// builder makes a page. One that comes with an error shows that itself.
type builder func(context.Context, *visit) (page, error)

func (d *dashboard) handler(build builder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := web.CallContext(r, pageTimeout)
		defer cancel()
		var content page
		v, err := newVisit(r, d.conn)
		if err == nil {
			content, err = build(ctx, v)
		}
		if content == nil {
			content = newFailurePage(v, err)
		}
		var html bytes.Buffer
		if err := d.templates.ExecuteTemplate(&html, content.templateName(), content); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", htmlType)
		if err != nil {
			web.Refuse(w, htmlType, err)
		}
		_, _ = html.WriteTo(w) // The client has gone.
	}
}
