package metrics

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// maxSeries is the most that one answer may have. More is refused, since an answer that was cut
// would look whole.
const maxSeries = 10_000

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	labelStart     = regexp.MustCompile(`^_?[a-zA-Z]`)
	// Prometheus sets job and instance itself, and would rename ours.
	reservedLabels = []string{"summary", "quantile", "item", "job", "instance"}
)

func answerGauges(ctx context.Context, client summaryv1.SummaryServiceClient, name string, params *web.Params) (*gauges, error) {
	request := params.Query(name)
	if err := params.Err(); err != nil {
		return nil, err
	}
	reply, err := client.Query(ctx, request)
	if err != nil {
		return nil, err
	}
	g, names := newGauges(), labelNames(request.GetSelection().GetBy())
	g.set("answer_unreachable", "How many peers the answer leaves out.", prometheus.Labels{"summary": name}, float64(len(reply.GetUnreachable())))
	for _, result := range reply.GetResults() {
		labels := prometheus.Labels{"summary": name}
		for label, exported := range names {
			labels[exported] = result.GetLabels()[label]
		}
		if g.addResult(labels, result); g.series > maxSeries {
			return nil, status.Errorf(codes.InvalidArgument, "the answer has over %d series, in %d groups; "+
				"group by fewer labels, add a where, or ask for fewer items or quantiles", maxSeries, len(reply.GetResults()))
		}
	}
	g.addRange(prometheus.Labels{"summary": name}, reply.GetResults())
	return g, nil
}

// addRange says what the results cover together, which may be more than was asked.
func (g *gauges) addRange(labels prometheus.Labels, results []*summaryv1.Result) {
	var times, bins []float64
	for _, result := range results {
		if result.GetStart() != nil {
			times = append(times, unixSeconds(result.GetStart()), unixSeconds(result.GetEnd()))
		}
		if result.BinStart != nil {
			bins = append(bins, result.GetBinStart(), result.GetBinEnd())
		}
	}
	if len(times) > 0 {
		g.set("answer_start_time_seconds", "When the time that the answer covers starts, since the Unix epoch.", labels, slices.Min(times))
		g.set("answer_end_time_seconds", "When the time that the answer covers ends, since the Unix epoch.", labels, slices.Max(times))
	}
	if len(bins) > 0 {
		g.set("answer_bin_start", "Where the bins that the answer covers start.", labels, slices.Min(bins))
		g.set("answer_bin_end", "Where the bins that the answer covers end.", labels, slices.Max(bins))
	}
}

func unixSeconds(t *timestamppb.Timestamp) float64 { return float64(t.AsTime().UnixMilli()) / 1000 }

// labelNames gives each of a summary's labels a name of its own that any Prometheus takes. Those
// that need no change choose first.
func labelNames(labels []string) map[string]string {
	names, taken := map[string]string{}, slices.Clone(reservedLabels)
	for _, changing := range []bool{false, true} {
		for _, label := range slices.Compact(slices.Sorted(slices.Values(labels))) {
			name := notInLabelName.ReplaceAllString(label, "_")
			for !labelStart.MatchString(name) || slices.Contains(taken, name) {
				name = "label_" + name
			}
			if names[label] == "" && (changing || name == label) {
				names[label], taken = name, append(taken, name)
			}
		}
	}
	return names
}

func with(labels prometheus.Labels, name, value string) prometheus.Labels {
	labels = maps.Clone(labels)
	labels[name] = value
	return labels
}

// addResult leaves out a figure that the result lacks: no value is not 0.
func (g *gauges) addResult(labels prometheus.Labels, result *summaryv1.Result) {
	g.set("answer_count", "The total weight of the selected rows.", labels, float64(result.GetCount()))
	for _, q := range result.GetQuantiles() {
		g.addBounded("quantile", "a quantile", with(labels, "quantile", strconv.FormatFloat(q.GetQuantile(), 'g', -1, 64)), q.GetValue(), q.GetLow(), q.GetHigh())
	}
	for _, item := range slices.Concat(result.GetTop(), result.GetFrequencies()) {
		g.addBounded("item", "an item's weight", with(labels, "item", item.GetItem()), float64(item.GetEstimate()), float64(item.GetLow()), float64(item.GetHigh()))
	}
	if result.UnlistedHigh != nil {
		g.set("answer_unlisted_high", "No item missing from the top list weighs more.", labels, float64(result.GetUnlistedHigh()))
	}
	if result.Reliability != nil {
		g.set("answer_reliability", "1 for a clean hybrid sketch, falling to 0 as it fills.", labels, result.GetReliability())
	}
	if median := result.GetMedian(); median != nil && median.Low != nil {
		g.addBounded("median", "the median", labels, median.GetEstimate(), median.GetLow(), median.GetHigh())
	} else if median != nil {
		g.set("answer_median", "The estimate of the median.", labels, median.GetEstimate())
	}
	if distinct := result.GetDistinct(); distinct != nil {
		g.set("answer_distinct", "The number of different items, to about 1%.", labels, float64(distinct.GetEstimate()))
	}
	if s := result.GetStats(); s != nil {
		for name, value := range map[string]float64{
			"sum": s.GetSum(), "min": s.GetMin(), "max": s.GetMax(), "mean": s.GetMean(), "variance": s.GetVariance(), "last": s.GetLast(),
		} {
			g.set("answer_"+name, "The "+name+" of the selected values.", labels, value)
		}
	}
}

func (g *gauges) addBounded(name, what string, labels prometheus.Labels, value, low, high float64) {
	g.set("answer_"+name, "The estimate of "+what+".", labels, value)
	g.set("answer_"+name+"_low", "The lower bound of "+what+".", labels, low)
	g.set("answer_"+name+"_high", "The upper bound of "+what+".", labels, high)
}
