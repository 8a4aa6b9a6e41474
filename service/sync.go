package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

// These stand for the durations that a SyncConfig leaves at 0.
const (
	DefaultSyncEvery = 10 * time.Second
	DefaultSyncHold  = 7 * 24 * time.Hour
	DefaultDrain     = 20 * time.Second
)

// SyncConfig says where a service pushes its summaries. It calls them as it does its peers, and needs
// the role write there.
type SyncConfig struct {
	// Upstreams are the nodes, each as HOST:PORT.
	Upstreams []string
	// Patterns pick the summaries by name, with * and ?. With none, all are pushed.
	Patterns []string
	// Every is the time between two rounds.
	Every time.Duration
	// Hold is how long past their retention cells are kept for an upstream that lacks them.
	Hold time.Duration
	// Drain is how long Close may push what is left. It fails if that is not enough.
	Drain time.Duration

	// dial lets a test put its own network between nodes.
	dial []grpc.DialOption
}

func (c SyncConfig) settings() upstream.Config {
	return upstream.Config{
		Addresses: c.Upstreams, Patterns: c.Patterns,
		Every: cmp.Or(c.Every, DefaultSyncEvery), Hold: cmp.Or(c.Hold, DefaultSyncHold), Drain: cmp.Or(c.Drain, DefaultDrain),
	}
}

// CheckSync refuses a Sync or a NodeName that cannot work. Open calls it too.
func (c Config) CheckSync() error {
	switch name := c.NodeName; {
	case c.NATS != nil && len(c.Sync.Upstreams) > 0:
		return errors.New("a node on NATS can be an upstream, but cannot have one")
	case len(name) > model.MaxNodeName || !utf8.ValidString(name) || strings.ContainsFunc(name, printable.Unsafe):
		return fmt.Errorf("a node's name is up to %d bytes of printable text", model.MaxNodeName)
	default:
		return c.Sync.settings().Check()
	}
}

// withSync returns a catalog's config with the node's name and its hold.
func (c Config) withSync(config catalog.Config) catalog.Config {
	host, _ := os.Hostname() // An origin can do without a name.
	config.Node = cmp.Or(c.NodeName, strings.ToValidUTF8(host, "?"))
	if settings := c.Sync.settings(); len(settings.Addresses) > 0 {
		config.Holds, config.HoldMs = settings.Pushes, settings.Hold.Milliseconds()
	}
	return config
}

func (s *Service) openSync(config SyncConfig, guard guard, logger *slog.Logger) (err error) {
	settings := config.settings()
	settings.Logger = logger
	settings.DialOptions = slices.Concat(guard.peers, []grpc.DialOption{cluster.StateProtocol()}, config.dial)
	s.source, err = upstream.New(settings, s.catalog)
	return err
}

func (s *summaryServer) ListUpstreams(context.Context, *summaryv1.ListUpstreamsRequest) (*summaryv1.ListUpstreamsResponse, error) {
	return &summaryv1.ListUpstreamsResponse{Upstreams: s.source.Status()}, nil
}

func (s *summaryServer) Sync(ctx context.Context, _ *summaryv1.SyncRequest) (*summaryv1.SyncResponse, error) {
	upstreams, err := s.source.Sync(ctx)
	if err == nil && len(upstreams) == 0 {
		err = fault.New(fault.InvalidRequest, "the node has no upstream to push to; start it with --upstream ADDR")
	}
	return &summaryv1.SyncResponse{Upstreams: upstreams}, err
}

func upstreamMetric(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("summaryd_sync_"+name, help, []string{"upstream"}, nil)
}

var (
	syncLagMetric     = upstreamMetric("lag_seconds", "Time since an upstream last had everything, or since the start.")
	syncFailingMetric = upstreamMetric("failing", "1 if the last round left something behind, else 0.")
	syncBehindMetric  = upstreamMetric("summaries_behind", "How many summaries have changes that an upstream is not known to have.")
	syncSentMetric    = upstreamMetric("sent_bytes_total", "The bytes sent to an upstream, after compression.")
	syncDroppedMetric = upstreamMetric("dropped_cells_total", "Cells that were dropped before an upstream was known to have them.")
	syncErrorMetric   = prometheus.NewDesc("summaryd_sync_error_info", "1, with the last round's error, if it had one.", []string{"upstream", "error"}, nil)
)

func (s *Service) collectSync(out chan<- prometheus.Metric) {
	for _, u := range s.source.Status() {
		address, failing := u.GetAddress(), 0.0
		if u.GetError() != "" {
			failing = 1
			out <- prometheus.MustNewConstMetric(syncErrorMetric, prometheus.GaugeValue, 1, address, fmt.Sprintf("%.200s", u.GetError()))
		}
		out <- prometheus.MustNewConstMetric(syncLagMetric, prometheus.GaugeValue, u.GetLag().AsDuration().Seconds(), address)
		out <- prometheus.MustNewConstMetric(syncFailingMetric, prometheus.GaugeValue, failing, address)
		out <- prometheus.MustNewConstMetric(syncBehindMetric, prometheus.GaugeValue, float64(u.GetSummariesBehind()), address)
		out <- prometheus.MustNewConstMetric(syncSentMetric, prometheus.CounterValue, float64(u.GetBytesSent()), address)
		out <- prometheus.MustNewConstMetric(syncDroppedMetric, prometheus.CounterValue, float64(u.GetDroppedCells()), address)
	}
}
