package service_test

import (
	"cmp"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// tick divides every offset of the zones tested, so every interval starts on one.
const tick = 15 * time.Minute

// seriesOracle answers a request for series from the rows themselves.
type seriesOracle struct {
	request *summaryv1.QuerySeriesRequest
	zone    *time.Location
	edges   []time.Time
	// The rows' buckets run from dataStart to dataEnd.
	dataStart, dataEnd time.Time
}

// newSeriesOracle finds the intervals by watching the clock. There must be a row in the range.
func newSeriesOracle(request *summaryv1.QuerySeriesRequest, zone *time.Location, rows []row) *seriesOracle {
	o := &seriesOracle{request: request, zone: zone}
	first, last := time.UnixMilli(slices.MinFunc(rows, earlierRow).timeMs), time.UnixMilli(slices.MaxFunc(rows, earlierRow).timeMs)
	o.dataStart, o.dataEnd = first.Truncate(tick), last.Truncate(tick).Add(tick)
	if from := request.GetSelection().GetFrom(); from != nil {
		first = from.AsTime()
	}
	if to := request.GetSelection().GetTo(); to != nil {
		last = to.AsTime().Add(-time.Millisecond)
	}
	at := first.Truncate(tick)
	for !o.startsInterval(at) {
		at = at.Add(-tick)
	}
	for o.edges = []time.Time{at}; !o.edges[len(o.edges)-1].After(last); {
		if at = at.Add(tick); o.startsInterval(at) {
			o.edges = append(o.edges, at)
		}
	}
	return o
}

// refused reports whether the range cuts a bucket, and is too short for that.
func (o *seriesOracle) refused() bool {
	from, to := o.request.GetSelection().GetFrom(), o.request.GetSelection().GetTo()
	cuts := func(t *timestamppb.Timestamp) bool { return !t.AsTime().Truncate(tick).Equal(t.AsTime()) }
	switch {
	case from == nil:
		return false
	case to == nil:
		return cuts(from) && time.Since(from.AsTime()) < tick
	default:
		return (cuts(from) || cuts(to)) && to.AsTime().Sub(from.AsTime()) < 10*tick
	}
}

func (o *seriesOracle) over(n int) bool { return !o.edges[n+1].After(time.Now()) }

// growsWithTime knows the metrics in valueMetrics.
func growsWithTime(metric *summaryv1.Metric) bool {
	top := metric.GetFigure().GetStatistic()
	return top == summaryv1.Statistic_STATISTIC_COUNT || top == summaryv1.Statistic_STATISTIC_SUM
}

func earlierRow(a, b row) int { return cmp.Compare(a.timeMs, b.timeMs) }

func (o *seriesOracle) startsInterval(at time.Time) bool {
	now, before := at.In(o.zone), at.Add(-tick).In(o.zone)
	switch o.request.GetInterval().GetCalendar() {
	case summaryv1.CalendarUnit_CALENDAR_UNIT_HOUR:
		return now.Minute() == 0 || now.Hour() != before.Hour() || now.Day() != before.Day()
	case summaryv1.CalendarUnit_CALENDAR_UNIT_DAY:
		return now.Day() != before.Day()
	case summaryv1.CalendarUnit_CALENDAR_UNIT_WEEK:
		return now.Weekday() == time.Monday && before.Weekday() != time.Monday
	case summaryv1.CalendarUnit_CALENDAR_UNIT_MONTH:
		return now.Month() != before.Month()
	case summaryv1.CalendarUnit_CALENDAR_UNIT_QUARTER:
		return now.Month() != before.Month() && now.Month()%3 == 1
	case summaryv1.CalendarUnit_CALENDAR_UNIT_YEAR:
		return now.Year() != before.Year()
	default:
		return at.Unix()%o.request.GetInterval().GetDuration().GetSeconds() == 0
	}
}

func (o *seriesOracle) rowsIn(n int, rows []row) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return r.timeMs < o.edges[n].UnixMilli() || r.timeMs >= o.edges[n+1].UnixMilli()
	})
}

func (o *seriesOracle) blankPoints() (points []*summaryv1.Point) {
	for n, end := range o.edges[1:] {
		start := o.edges[n]
		inside := func(t time.Time) bool { return t.After(start) && t.Before(end) }
		points = append(points, &summaryv1.Point{
			Start: timestamppb.New(start), End: timestamppb.New(end), Partial: !o.over(n) || inside(o.dataStart) || inside(o.dataEnd),
		})
	}
	return points
}

func trueFigure(figure *summaryv1.Figure, rows []row) *float64 {
	n := float64(len(rows))
	if figure.GetStatistic() == summaryv1.Statistic_STATISTIC_COUNT {
		return &n
	} else if n == 0 {
		return nil
	}
	var values []float64
	sum := 0.0
	for _, r := range rows {
		values, sum = append(values, r.value), sum+r.value
	}
	slices.Sort(values)
	ranked := func(q float64) float64 {
		low, share := math.Modf(q * (n - 1))
		return values[int(low)]*(1-share) + values[min(int(low)+1, len(values)-1)]*share
	}
	return new(map[summaryv1.Statistic]float64{
		summaryv1.Statistic_STATISTIC_SUM:      sum,
		summaryv1.Statistic_STATISTIC_MIN:      slices.Min(values),
		summaryv1.Statistic_STATISTIC_MAX:      slices.Max(values),
		summaryv1.Statistic_STATISTIC_MEAN:     sum / n,
		summaryv1.Statistic_STATISTIC_LAST:     slices.MaxFunc(rows, earlierRow).value,
		summaryv1.Statistic_STATISTIC_MEDIAN:   ranked(0.5),
		summaryv1.Statistic_STATISTIC_QUANTILE: ranked(figure.GetQuantile()),
	}[figure.GetStatistic()])
}

func trueMetric(metric *summaryv1.Metric, rows []row) *float64 {
	top := trueFigure(metric.GetFigure(), rows)
	if metric.GetOver() == nil {
		return top
	}
	if bottom := trueFigure(metric.GetOver(), rows); top != nil && bottom != nil && *bottom != 0 {
		return new(*top / *bottom)
	}
	return nil
}

func (o *seriesOracle) points(metric *summaryv1.Metric, rows []row) []*summaryv1.Point {
	points := o.blankPoints()
	values := make([]*float64, len(points))
	for n := range points {
		values[n] = trueMetric(metric, o.rowsIn(n, rows))
	}
	order := int(o.request.GetDerivative())
	usable := len(points)
	for growsWithTime(metric) && usable > 0 && !o.over(usable-1) {
		usable--
	}
	for n, point := range points {
		if point.Value = values[n]; point.Value == nil {
			neighbours := values
			if n < usable {
				neighbours = values[:usable]
			}
			point.Value = o.invent(neighbours, n)
			point.Filled = point.Value != nil
		}
		if order > 0 && n >= order && n < usable {
			point.Derivative = o.derivative(points, n, order)
			point.Estimated = point.Derivative != nil && slices.ContainsFunc(points[n-order:n+1], (*summaryv1.Point).GetFilled)
		}
	}
	return points
}

func (o *seriesOracle) invent(values []*float64, gap int) *float64 {
	before, after := gap, gap
	for before >= 0 && values[before] == nil {
		before--
	}
	for after < len(values) && values[after] == nil {
		after++
	}
	switch gaps := o.request.GetGaps(); {
	case gaps == summaryv1.Gaps_GAPS_ZERO:
		return new(0.0)
	case gaps == summaryv1.Gaps_GAPS_PREVIOUS && before >= 0:
		return values[before]
	case gaps == summaryv1.Gaps_GAPS_INTERPOLATE && before >= 0 && after < len(values):
		share := o.edges[gap].Sub(o.edges[before]).Seconds() / o.edges[after].Sub(o.edges[before]).Seconds()
		return new(*values[before]*(1-share) + *values[after]*share)
	default:
		return nil
	}
}

func (o *seriesOracle) derivative(points []*summaryv1.Point, n, order int) *float64 {
	if order == 0 {
		return points[n].Value
	}
	now, before := o.derivative(points, n, order-1), o.derivative(points, n-1, order-1)
	if now == nil || before == nil {
		return nil
	}
	return new(o.rate(*now-*before, o.edges[n].Sub(o.edges[n-1])))
}

func (o *seriesOracle) rate(step float64, took time.Duration) float64 {
	if per := o.request.GetPer(); per != nil {
		return step * per.AsDuration().Seconds() / took.Seconds()
	}
	return step
}

// bucketReadings returns each host's last row in each bucket, in order of time.
func bucketReadings(rows []row) map[string][]row {
	readings := map[string][]row{}
	bucket := func(r row) time.Time { return time.UnixMilli(r.timeMs).Truncate(tick) }
	for _, r := range slices.SortedFunc(slices.Values(rows), earlierRow) {
		own := readings[r.host]
		if len(own) > 0 && bucket(own[len(own)-1]).Equal(bucket(r)) {
			own = own[:len(own)-1]
		}
		readings[r.host] = append(own, r)
	}
	return readings
}

func (o *seriesOracle) counterPoints(rows []row) []*summaryv1.Point {
	points, previous := o.blankPoints(), map[string]row{}
	for n, point := range points {
		for host, readings := range bucketReadings(o.rowsIn(n, rows)) {
			if before, known := previous[host]; known {
				readings = slices.Insert(readings, 0, before)
			}
			first, last, rise := readings[0], readings[len(readings)-1], 0.0
			for i, now := range readings[1:] {
				if before := readings[i]; now.value < before.value {
					rise += now.value
					point.Reset_ = true
				} else {
					rise += now.value - before.value
				}
			}
			point.Value, previous[host] = new(point.GetValue()+last.value), last
			if len(readings) > 1 {
				point.Derivative = new(point.GetDerivative() + o.rate(rise, time.Duration(last.timeMs-first.timeMs)*time.Millisecond))
				point.Partial = point.GetPartial() || n == 0
			}
		}
	}
	return points
}
