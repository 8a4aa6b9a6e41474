package daemon

import (
	"errors"
	"fmt"
	"net/http"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/dashboard"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/gateway"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/ingest"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/metrics"
	"github.com/summaryd/summaryd/cmd/summaryd/internal/promapi"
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
	mux.Handle("GET /healthz", healthz(healthv1.NewHealthClient(conn)))
	metrics.Register(mux, conn, summaries.Metrics())
	dashboard.Register(mux, conn, o.listen)
	promapi.Register(mux, conn, summaries)
	limits := web.LimitsFor(o.service.MaxMemory)
	bodies := web.NewBodies(limits)
	ingest.Register(mux, conn, bodies)
	if err := gateway.Register(mux, conn, bodies); err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	var handler http.Handler = mux
	// A site that points its name here has no certificate for it, and its visitors send it no token.
	if o.access.server.Cert == "" && o.service.TokenFile == "" {
		handler = web.CheckHost(append([]string{o.http}, o.access.hosts...), mux)
	}
	return web.Guard(web.Bound(limits, handler)), conn.Close, nil
}

// healthz says what the gRPC health check says.
func healthz(health healthv1.HealthClient) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		reply, _ := health.Check(r.Context(), &healthv1.HealthCheckRequest{}) // No reply is no good news.
		if reply.GetStatus() != healthv1.HealthCheckResponse_SERVING {
			http.Error(w, "not serving; see the server's log", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
