package feeds

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// logEvery bounds what one feed writes to the log.
const logEvery = 10 * time.Second

// tally is what a feed has taken since the node started. It outlasts a reload.
type tally struct {
	log rate.Sometimes

	lock          sync.Mutex
	rows, skipped uint64
	// skips is by the name of the summary.
	skips map[string]skips
}

type skips struct {
	rows  uint64
	cause string
}

func newTally() *tally {
	return &tally{log: rate.Sometimes{Interval: logEvery}, skips: map[string]skips{}}
}

// count adds a reply to the tally, unless it is that of a retry.
func (r *running) count(reply *summaryv1.IngestResponse, logger *slog.Logger) {
	summaries := reply.GetSummaries()
	repeats := slices.ContainsFunc(summaries, func(s *summaryv1.IngestedSummary) bool { return s.GetRepeated() > 0 })
	adds := slices.ContainsFunc(summaries, func(s *summaryv1.IngestedSummary) bool { return s.GetAccepted() > 0 })
	if repeats && !adds {
		return
	}
	var worst *summaryv1.IngestedSummary
	r.lock.Lock()
	r.rows += uint64(reply.GetRows())
	r.skipped += uint64(reply.GetSkipped())
	for _, s := range summaries {
		if s.GetSkipped() > 0 {
			r.skips[s.GetName()] = skips{r.skips[s.GetName()].rows + uint64(s.GetSkipped()), s.GetCause()}
		}
		if s.GetSkipped() > worst.GetSkipped() {
			worst = s
		}
	}
	total := r.skipped
	r.lock.Unlock()
	if worst != nil {
		r.log.Do(func() {
			logger.Warn("a feed skipped rows", "feed", r.Name, "summary", worst.GetName(), "rows", worst.GetSkipped(), "total", total, "cause", worst.GetCause())
		})
	}
}

// List describes the feeds.
func (f *Feeds) List() (feeds []*summaryv1.Feed) {
	for _, r := range f.all() {
		feeds = append(feeds, r.describe())
	}
	return feeds
}

func (r *running) describe() *summaryv1.Feed {
	r.lock.Lock()
	defer r.lock.Unlock()
	described := &summaryv1.Feed{Name: r.Name, Source: string(r.Source), Rows: r.rows, Skipped: r.skipped}
	for _, s := range r.Summaries {
		described.Summaries = append(described.Summaries, &summaryv1.FeedSummary{Name: s.Name, Skipped: r.skips[s.Name].rows, Cause: r.skips[s.Name].cause})
	}
	return described
}

var (
	rowsMetric    = prometheus.NewDesc("summaryd_feed_rows_total", "Rows of a feed that no summary skipped.", []string{"feed"}, nil)
	skippedMetric = prometheus.NewDesc("summaryd_feed_skipped_rows_total", "Rows of a feed that one summary or more skipped.", []string{"feed"}, nil)
	summaryMetric = prometheus.NewDesc("summaryd_feed_summary_skipped_rows_total", "Rows of a feed that one summary skipped.", []string{"feed", "summary"}, nil)
)

// Collect gives Prometheus the counts of List.
func (f *Feeds) Collect(out chan<- prometheus.Metric) {
	for _, feed := range f.List() {
		out <- prometheus.MustNewConstMetric(rowsMetric, prometheus.CounterValue, float64(feed.GetRows()), feed.GetName())
		out <- prometheus.MustNewConstMetric(skippedMetric, prometheus.CounterValue, float64(feed.GetSkipped()), feed.GetName())
		for _, s := range feed.GetSummaries() {
			out <- prometheus.MustNewConstMetric(summaryMetric, prometheus.CounterValue, float64(s.GetSkipped()), feed.GetName(), s.GetName())
		}
	}
}
