package service

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Metrics returns the service's own metrics, for a Prometheus registry. Collecting them asks no
// other node, and needs no token.
func (s *Service) Metrics() prometheus.Collector {
	m := s.meters
	all := []prometheus.Collector{
		m.rows, m.refusals, m.updateSeconds, m.commitSeconds, m.memoryLimit, prometheus.CollectorFunc(s.collectSizes), prometheus.CollectorFunc(s.collectSync), prometheus.CollectorFunc(s.feeds.Collect),
		gauge("summaryd_memory_bytes", "About how much memory this node's cells take.", func() float64 { return float64(s.backend.MemoryBytes()) }),
	}
	// On NATS the rows do not pass through the data directory.
	if s.stream == nil {
		all = append(all, storageGauges(s.catalog)...)
	} else {
		all = append(all, refusingGauge(s.stream.Refusing))
	}
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, collector := range all {
			collector.Collect(out)
		}
	})
}

func gauge(name, help string, value func() float64) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
}

func storageGauges(c *catalog.Catalog) []prometheus.Collector {
	return []prometheus.Collector{
		gauge("summaryd_log_bytes", "About how much of the log no checkpoint covers.", func() float64 { return float64(c.LogBytes()) }),
		gauge("summaryd_checkpoint_age_seconds", "Time since the last checkpoint, or since the start.", func() float64 { return c.CheckpointAge().Seconds() }),
		refusingGauge(c.Refusing),
	}
}

func refusingGauge(refusing func() bool) prometheus.Collector {
	return gauge("summaryd_refusing_writes", "1 while its storage keeps this node from taking writes, else 0.", func() float64 {
		if refusing() {
			return 1
		}
		return 0
	})
}

// largestSummaries is how many have series of their own, as callers choose the names.
const largestSummaries = 100

var (
	cellsMetric         = prometheus.NewDesc("summaryd_cells", "How many cells this node holds.", nil, nil)
	summaryMemoryMetric = prometheus.NewDesc("summaryd_summary_memory_bytes", "About how much memory one of the largest summaries takes.", []string{"summary"}, nil)
	summaryDiskMetric   = prometheus.NewDesc("summaryd_summary_disk_bytes", "The size of the blocks of one of the largest summaries.", []string{"summary"}, nil)
)

func (s *Service) collectSizes(out chan<- prometheus.Metric) {
	sizes, cells := s.backend.Sizes(), 0
	for _, size := range sizes {
		cells += size.Cells
	}
	out <- prometheus.MustNewConstMetric(cellsMetric, prometheus.GaugeValue, float64(cells))

	bytes := func(name string) int { return sizes[name].Bytes + sizes[name].DiskBytes }
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int { return cmp.Or(cmp.Compare(bytes(b), bytes(a)), cmp.Compare(a, b)) })
	for _, name := range names[:min(len(names), largestSummaries)] {
		out <- prometheus.MustNewConstMetric(summaryMemoryMetric, prometheus.GaugeValue, float64(sizes[name].Bytes), name)
		out <- prometheus.MustNewConstMetric(summaryDiskMetric, prometheus.GaugeValue, float64(sizes[name].DiskBytes), name)
	}
}

// meters count what the service does. No label has a value that a caller chooses.
type meters struct {
	rows, refusals               *prometheus.CounterVec
	accepted, repeated, expired  prometheus.Counter
	updateSeconds, commitSeconds prometheus.Histogram
	memoryLimit                  prometheus.Gauge
}

func newMeters(config Config) *meters {
	latency := func(name, help string) prometheus.Histogram {
		// From 125 microseconds to 16 seconds.
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(125e-6, 2, 18)})
	}
	m := &meters{
		rows: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "summaryd_rows_total", Help: "Rows in the batches that this node acknowledged, by what became of them.",
		}, []string{"outcome"}),
		refusals: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "summaryd_refusals_total", Help: "Calls of summary.v1 that failed, by their reason.",
		}, []string{"reason"}),
		updateSeconds: latency("summaryd_update_seconds", "Time from a batch's arrival until it is stored and applied."),
		commitSeconds: latency("summaryd_commit_seconds", "Time to append a record to the log, and sync it."),
		memoryLimit:   prometheus.NewGauge(prometheus.GaugeOpts{Name: "summaryd_memory_limit_bytes", Help: "The memory budget, or 0 for none."}),
	}
	m.accepted, m.repeated, m.expired = m.rows.WithLabelValues("accepted"), m.rows.WithLabelValues("repeated"), m.rows.WithLabelValues("expired")
	m.memoryLimit.Set(float64(config.MaxMemory))
	// A counter that starts at 0 shows its first rise in a rate.
	for reason := range codeOf {
		m.refusals.WithLabelValues(string(reason))
	}
	return m
}

// refusal is statusOf, and counts the reason. It leaves out what nodes ask of each other, since the
// node that the client called counts that.
func (m *meters) refusal(method string, err error) error {
	if err = statusOf(err); err == nil || !strings.HasPrefix(method, "/summary.v1.") {
		return err
	}
	// The status may be another node's.
	if reason := transport.ErrorInfo(err).GetReason(); codeOf[fault.Reason(reason)] != codes.OK {
		m.refusals.WithLabelValues(reason).Inc()
	}
	return err
}

type meteredBackend struct {
	backend
	meters *meters
}

func (b meteredBackend) NewSender() state.Sender {
	send := b.backend.NewSender()
	return func(ctx context.Context, update state.Update) (state.Wait, error) {
		arrival := time.Now()
		wait, err := send(ctx, update)
		return func(ctx context.Context) (*summaryv1.UpdateResponse, error) {
			receipt, err := wait(ctx)
			if err == nil {
				b.meters.countBatch(receipt, time.Since(arrival))
			}
			return receipt, err
		}, err
	}
}

func (b meteredBackend) UpdateAll(ctx context.Context, portions []state.Portion) []state.Outcome {
	arrival := time.Now()
	outcomes := b.backend.UpdateAll(ctx, portions)
	for _, outcome := range outcomes {
		if outcome.Err == nil {
			b.meters.countBatch(outcome.Receipt, time.Since(arrival))
		}
	}
	return outcomes
}

func (m *meters) countBatch(receipt *summaryv1.UpdateResponse, took time.Duration) {
	m.accepted.Add(float64(receipt.Accepted))
	m.repeated.Add(float64(receipt.Repeated))
	m.expired.Add(float64(receipt.Expired))
	m.updateSeconds.Observe(took.Seconds())
}
