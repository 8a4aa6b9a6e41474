package daemon

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/dashboard"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/gateway"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/metrics"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	"github.com/summaryd/summaryd/service"
)

// routes returns what the HTTP listener serves, and a function that releases it.
func routes(summaries *service.Service, o options) (http.Handler, func() error, error) {
	conn, err := summaries.Dial()
	if err != nil {
		return nil, nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	metrics.Register(mux, conn, summaries.Metrics())
	dashboard.Register(mux, conn)
	if err := gateway.Register(mux, conn); err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return web.Guard(o.http, mux), conn.Close, nil
}
