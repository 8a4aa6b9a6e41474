// Package metrics serves the node's own metrics, and the answers to queries, to Prometheus.
package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Both are under the 10 seconds that Prometheus waits by default, so that it gets the reason.
const (
	peersTimeout  = 4 * time.Second
	answerTimeout = 8 * time.Second
)

// Register adds /metrics, with what the collector has, and /metrics/NAME to a mux.
func Register(mux *http.ServeMux, conn *grpc.ClientConn, service prometheus.Collector) {
	own := prometheus.NewRegistry()
	own.MustRegister(service, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	summaries, cluster := summaryv1.NewSummaryServiceClient(conn), summaryv1.NewClusterServiceClient(conn)

	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := web.CallContext(r, peersTimeout)
		defer cancel()
		// This call also checks the token.
		reply, err := cluster.ListPeers(ctx, &summaryv1.ListPeersRequest{})
		if err != nil {
			refuse(w, err)
			return
		}
		serve(w, r, own, peerGauges(reply))
	})
	mux.HandleFunc("GET /metrics/{name}", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := web.CallContext(r, answerTimeout)
		defer cancel()
		answer, err := answerGauges(ctx, summaries, web.Name(r), web.NewParams(r.URL.RawQuery))
		if err != nil {
			refuse(w, err)
			return
		}
		serve(w, r, answer)
	})
}

func serve(w http.ResponseWriter, r *http.Request, sources ...prometheus.Gatherer) {
	promhttp.HandlerFor(prometheus.Gatherers(sources), promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

func refuse(w http.ResponseWriter, err error) {
	web.Refuse(w, "text/plain; charset=utf-8", err)
	fmt.Fprintln(w, status.Convert(err).Message())
}

// gauges are the figures of one scrape.
type gauges struct {
	*prometheus.Registry
	families map[string]*prometheus.GaugeVec
	series   int
}

func newGauges() *gauges {
	return &gauges{Registry: prometheus.NewRegistry(), families: map[string]*prometheus.GaugeVec{}}
}

// set makes a series, or replaces its value. All series of a name have the same label names.
func (g *gauges) set(name, help string, labels prometheus.Labels, value float64) {
	family := g.families[name]
	if family == nil {
		family = prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "summaryd", Name: name, Help: help}, slices.Collect(maps.Keys(labels)))
		g.families[name] = family
		g.MustRegister(family)
	}
	family.With(labels).Set(value)
	g.series++
}

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
