package metrics

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/figures"
	"github.com/summaryd/summaryd/internal/question"
)

// maxSeries is the most that one answer may have. More is refused, since an answer that was cut
// would look whole.
const maxSeries = 10_000

// Prometheus sets job and instance itself, and would rename ours.
var reservedLabels = []string{"summary", "quantile", "item", "job", "instance"}

func answerGauges(ctx context.Context, client summaryv1.SummaryServiceClient, name string, params *web.Params) (*gauges, error) {
	if last := params.Text("outliers"); last != "" {
		return outlierGauges(ctx, client, name, last, params)
	}
	request := params.Question(name, question.Query|question.Selection).Query
	if err := params.Err(); err != nil {
		return nil, err
	}
	reply, err := client.Query(ctx, request)
	if err != nil {
		return nil, err
	}
	reserved := reservedLabels
	if len(request.GetBelow()) > 0 {
		reserved = append(slices.Clip(reserved), "le")
	}
	g, names := newAnswer(name, reply.GetUnreachable()), web.LabelNames(request.GetSelection().GetBy(), reserved)
	for _, result := range reply.GetResults() {
		labels := groupLabels(name, names, result.GetLabels())
		if result.Earlier != nil {
			g.addResult("answer_earlier_", labels, result.Earlier)
		}
		if g.addResult("answer_", labels, result); g.series > maxSeries {
			return nil, status.Errorf(codes.InvalidArgument, "the answer has over %d series, in %d groups; "+
				"group by fewer labels, add a where or a limit, or ask for fewer items or quantiles", maxSeries, len(reply.GetResults()))
		}
	}
	g.addRange(prometheus.Labels{"summary": name}, reply.GetResults())
	return g, nil
}

func newAnswer(summary string, unreachable []string) *gauges {
	g := newGauges()
	g.set("answer_unreachable", "How many peers the answer leaves out.", prometheus.Labels{"summary": summary}, float64(len(unreachable)))
	return g
}

// groupLabels returns the labels of a group's series, by the names that LabelNames gave.
func groupLabels(summary string, names, values map[string]string) prometheus.Labels {
	labels := prometheus.Labels{"summary": summary}
	for label, exported := range names {
		labels[exported] = values[label]
	}
	return labels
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

func with(labels prometheus.Labels, name, value string) prometheus.Labels {
	labels = maps.Clone(labels)
	labels[name] = value
	return labels
}

// addResult leaves out a figure that the result lacks: no value is not 0.
func (g *gauges) addResult(prefix string, labels prometheus.Labels, result *summaryv1.Result) {
	for _, figure := range figures.All {
		if value := figure.Of(result); figure.Metric != "" && value.Type != figures.None {
			g.set(prefix+figure.Metric, figure.Help, labels, value.Number)
		}
	}
	for _, list := range figures.Lists {
		for _, row := range list.Rows(result) {
			keyed := with(labels, list.Label, labelValue(row.Key))
			g.set(prefix+list.Metric, "The estimate of "+list.What+".", keyed, row.Estimate.Number)
			g.set(prefix+list.Metric+"_low", "The lower bound of "+list.What+".", keyed, row.Low.Number)
			g.set(prefix+list.Metric+"_high", "The upper bound of "+list.What+".", keyed, row.High.Number)
		}
	}
}

func labelValue(key figures.Value) string {
	if key.Type == figures.Text {
		return key.Text
	}
	return strconv.FormatFloat(key.Number, 'g', -1, 64)
}
