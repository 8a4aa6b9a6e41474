package cli

import (
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// scanRange is the rows that scan keeps. It applies as they are read, so it may cut a bucket or a bin.
type scanRange struct {
	// Each is nil if it was not asked. An open end is the least or the greatest number.
	times *rows.Range[int64]
	bins  *rows.Range[float64]
}

func newScanRange(asked *summaryv1.Selection, now time.Time) (scanRange, error) {
	r := scanRange{times: timeRange(asked, now)}
	if asked.FromBin != nil || asked.ToBin != nil {
		r.bins = &rows.Range[float64]{From: math.Inf(-1), To: math.Inf(1)}
	}
	if asked.FromBin != nil {
		r.bins.From = asked.GetFromBin()
	}
	if asked.ToBin != nil {
		r.bins.To = asked.GetToBin()
	}
	if r.times != nil && r.times.From >= r.times.To || r.bins != nil && !(r.bins.From < r.bins.To) {
		return r, usagef("the range is empty; --from must come before --to")
	}
	return r, nil
}

func timeRange(asked *summaryv1.Selection, now time.Time) *rows.Range[int64] {
	if asked.GetLast() != nil {
		// The range takes in this millisecond, as a query's does.
		end := now.UnixMilli() + 1
		return &rows.Range[int64]{From: end - asked.GetLast().AsDuration().Milliseconds(), To: end}
	}
	if asked.GetFrom() == nil && asked.GetTo() == nil {
		return nil
	}
	return &rows.Range[int64]{From: ceilMillis(asked.GetFrom(), math.MinInt64), To: ceilMillis(asked.GetTo(), math.MaxInt64)}
}

func ceilMillis(t *timestamppb.Timestamp, open int64) int64 {
	if t == nil {
		return open
	}
	return t.AsTime().Add(time.Millisecond - 1).UnixMilli()
}

// rangeClient queries a summary that holds only the rows of a range. It asks for the whole buckets
// around the range, and reports the range itself.
type rangeClient struct {
	summaryv1.SummaryServiceClient
	scanRange
	spec *summaryv1.Spec
}

func (c rangeClient) Query(ctx context.Context, request *summaryv1.QueryRequest, options ...grpc.CallOption) (*summaryv1.QueryResponse, error) {
	request = proto.CloneOf(request)
	c.widenTimes(request.GetSelection())
	c.widenBins(request.GetSelection())
	answer, err := c.SummaryServiceClient.Query(ctx, request, options...)
	if err != nil {
		return nil, err
	}
	for _, result := range answer.GetResults() {
		c.clipTimes(result)
		c.clipBins(result)
		if request.GetSort() == "rate" && request.GetInterval() == nil && c.times != nil && result.SortValue != nil {
			result.SortValue = new(float64(result.GetCount()) / result.GetEnd().AsTime().Sub(result.GetStart().AsTime()).Seconds())
		}
	}
	// Intervals in the margin of a range of bins lie outside it.
	answer.Results = slices.DeleteFunc(answer.Results, func(r *summaryv1.Result) bool {
		return c.bins != nil && r.BinStart != nil && r.BinEnd != nil && r.GetBinStart() >= r.GetBinEnd()
	})
	return answer, nil
}

func (c rangeClient) QuerySeries(ctx context.Context, request *summaryv1.QuerySeriesRequest, options ...grpc.CallOption) (*summaryv1.QuerySeriesResponse, error) {
	request = proto.CloneOf(request)
	c.widenTimes(request.GetSelection())
	if c.spec.GetBin() != 0 {
		// Points then run from the first row's bin to the last's.
		request.Selection.FromBin, request.Selection.ToBin = nil, nil
	}
	reply, err := c.SummaryServiceClient.QuerySeries(ctx, request, options...)
	for _, series := range reply.GetSeries() {
		c.clipPoints(series, int(request.GetDerivative()))
	}
	return reply, err
}

// clipPoints treats a point that the range cuts as one that is not over: it is short of rows, so no
// derivative of the given order may use it.
func (c rangeClient) clipPoints(series *summaryv1.Series, order int) {
	points := series.GetPoints()
	for n, point := range points {
		clipped := &summaryv1.Result{Start: point.GetStart(), End: point.GetEnd()}
		c.clipTimes(clipped)
		whole, kept := point.GetEnd().AsTime().Sub(point.GetStart().AsTime()), clipped.GetEnd().AsTime().Sub(clipped.GetStart().AsTime())
		if kept == whole {
			continue
		}
		point.Start, point.End, point.Partial = clipped.GetStart(), clipped.GetEnd(), true
		if series.GetMetric() == "rate" && point.Value != nil && !point.GetEnd().AsTime().After(time.Now()) {
			*point.Value *= float64(whole) / float64(kept)
		}
		for _, using := range points[n:min(n+order+1, len(points))] {
			using.Derivative = nil
		}
	}
}

// ListLabelValues needs no range, since the summary holds no other rows.
func (c rangeClient) ListLabelValues(ctx context.Context, request *summaryv1.ListLabelValuesRequest, options ...grpc.CallOption) (*summaryv1.ListLabelValuesResponse, error) {
	request = proto.CloneOf(request)
	request.Selection = withoutRange(request.GetSelection())
	return c.SummaryServiceClient.ListLabelValues(ctx, request, options...)
}

func (c rangeClient) widenTimes(s *summaryv1.Selection) {
	s.From, s.To, s.Last = nil, nil, nil
	width := c.spec.GetBucket().AsDuration().Milliseconds()
	if c.times == nil || width == 0 {
		return
	}
	floor := func(ms int64) int64 { return ms - (ms%width+width)%width }
	if c.times.From != math.MinInt64 {
		s.From = timestampOf(floor(c.times.From))
	}
	if c.times.To != math.MaxInt64 {
		s.To = timestampOf(floor(c.times.To + width - 1))
	}
}

// widenBins leaves a range of a summary with no bins for the service to refuse.
func (c rangeClient) widenBins(s *summaryv1.Selection) {
	// The service widens a range of ten bins or more by itself, and it alone knows their exact edges.
	margin := 10 * c.spec.GetBin()
	if s.FromBin != nil {
		*s.FromBin -= margin
	}
	if s.ToBin != nil {
		*s.ToBin += margin
	}
}

func (c rangeClient) clipTimes(result *summaryv1.Result) {
	if c.times == nil || c.spec.GetBin() != 0 {
		return
	}
	start, end := result.GetStart(), result.GetEnd()
	if from := c.times.From; from != math.MinInt64 && (start == nil || start.AsTime().UnixMilli() < from) {
		result.Start = timestampOf(from)
	}
	if to := c.times.To; to != math.MaxInt64 && (end == nil || end.AsTime().UnixMilli() > to) {
		result.End = timestampOf(to)
	}
}

func (c rangeClient) clipBins(result *summaryv1.Result) {
	if c.bins != nil && result.BinStart != nil {
		result.BinStart = new(max(result.GetBinStart(), c.bins.From))
		result.BinEnd = new(min(result.GetBinEnd(), c.bins.To))
	}
}

func timestampOf(ms int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMilli(ms)) }
