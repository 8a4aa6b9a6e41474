package service

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Metrics returns the service's own metrics, for a Prometheus registry. Collecting them asks no
// other node, and needs no token.
func (s *Service) Metrics() prometheus.Collector {
	m := s.meters
	all := []prometheus.Collector{
		m.rows, m.refusals, m.updateSeconds, m.commitSeconds, m.memoryLimit,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "summaryd_memory_bytes", Help: "About how much memory this node's cells take."},
			func() float64 { return float64(s.backend.MemoryBytes()) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "summaryd_cells", Help: "How many cells this node holds."},
			func() (cells float64) {
				for _, size := range s.backend.Sizes() {
					cells += float64(size.Cells)
				}
				return cells
			}),
	}
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, collector := range all {
			collector.Collect(out)
		}
	})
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
	for _, detail := range status.Convert(err).Details() {
		if info, isInfo := detail.(*errdetails.ErrorInfo); isInfo && codeOf[fault.Reason(info.GetReason())] != codes.OK {
			m.refusals.WithLabelValues(info.GetReason()).Inc()
		}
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

func (m *meters) countBatch(receipt *summaryv1.UpdateResponse, took time.Duration) {
	m.accepted.Add(float64(receipt.Accepted))
	m.repeated.Add(float64(receipt.Repeated))
	m.expired.Add(float64(receipt.Expired))
	m.updateSeconds.Observe(took.Seconds())
}
