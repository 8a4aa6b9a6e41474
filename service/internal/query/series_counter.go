package query

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"unsafe"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/derivative"
	"github.com/summaryd/summaryd/summaries/stats"
)

// checkCounter lets a request spell out what a counter means anyway, and refuses anything else.
func (s *Series) checkCounter(request *summaryv1.QuerySeriesRequest) error {
	switch kind := s.Spec.Kind; {
	case !s.counter:
		return nil
	case !kind.Has(model.AnswersStats):
		return invalid("a counter is read from the metric last, which kind %s lacks; use kind stats", kind.Name)
	case !s.Spec.Grid.Timed():
		return invalid("a counter is read over time, and the summary has numeric bins; create one with time buckets")
	case request.GetGaps() != summaryv1.Gaps_GAPS_UNSPECIFIED:
		return invalid("a counter steps across gaps, so it takes no gap policy")
	case s.options.Order > 1, len(s.metrics) > 1, len(s.metrics) == 1 && s.metrics[0].name != lastMetric.name:
		return invalid("a counter is the first derivative of last, so it takes no other metric or order")
	default:
		return nil
	}
}

func (s *Series) setCounterMax(request *summaryv1.QuerySeriesRequest) error {
	s.counterMax = request.GetCounterMax()
	switch {
	case request.CounterMax == nil:
		return nil
	case !s.counter:
		return invalid("counter_max is where a counter wraps around; ask for a counter too")
	case !(s.counterMax > 0 && s.counterMax <= model.MaxValue):
		return invalid("counter_max is %v; it must be above 0, such as 4294967296 for 32 bits", s.counterMax)
	default:
		return nil
	}
}

// counters has the cells with values of each label set in a group, by origin and then by bucket.
type counters map[model.LabelSet][]counterCell

type counterCell struct {
	bucket  int64
	figures stats.Sketch
}

// counterCellBytes allows for the slack of a slice that grows.
const counterCellBytes = 2 * int(unsafe.Sizeof(counterCell{}))

// add returns about how much memory the cell takes.
func (c *counters) add(cell model.Cell) int {
	figures := model.StatsOf(cell.Sketch)
	if figures.ValueCount() == 0 {
		return 0
	}
	if *c == nil {
		*c = counters{}
	}
	(*c)[cell.Labels] = append((*c)[cell.Labels], counterCell{cell.Bucket, figures})
	return counterCellBytes
}

// absorb takes the label sets of another group, and returns about how much memory they take.
func (c *counters) absorb(other counters) int {
	if *c == nil {
		*c = other
	} else {
		maps.Copy(*c, other)
	}
	return other.bytes()
}

func (c *counters) bytes() (bytes int) {
	for _, cells := range *c {
		bytes += len(cells) * counterCellBytes
	}
	return bytes
}

// counterLines sums the readings and steps of a group's label sets. Each is differenced on its own,
// or one that starts, pauses or is reset would look like a jump in the whole.
func (s *Series) counterLines(axis *axis, counters counters) ([][]derivative.Point, error) {
	sums := make([]derivative.Point, axis.len())
	for n := range sums {
		sums[n].Value, sums[n].Derivative = math.NaN(), math.NaN()
	}
	for _, labels := range slices.Sorted(maps.Keys(counters)) {
		if err := s.addCounter(sums, axis, counters[labels]); err != nil {
			return nil, err
		}
	}
	return [][]derivative.Point{sums}, nil
}

// addCounter adds one label set's last reading and step in each interval that has any. The step is
// the sum of those between buckets, so that a long interval hides no reset.
func (s *Series) addCounter(sums []derivative.Point, axis *axis, cells []counterCell) error {
	intervals, readings, err := readCounter(axis, cells)
	if err != nil {
		return err
	}
	steps, err := s.steps(readings)
	if err != nil {
		return err
	}
	for next := 0; next < len(steps); {
		n, since, rise := intervals[next], steps[max(next-1, 0)].At, math.NaN()
		sum := &sums[n]
		for ; next < len(steps) && intervals[next] == n; next++ {
			rise = addKnown(rise, steps[next].Derivative)
			sum.Reset = sum.Reset || steps[next].Reset
		}
		last := steps[next-1]
		if s.options.Per != 0 {
			rise /= (last.At - since) / s.options.Per
		}
		sum.Value = addKnown(sum.Value, last.Value)
		sum.Derivative = addKnown(sum.Derivative, rise)
	}
	return nil
}

// steps differences the readings of one counter.
func (s *Series) steps(readings []derivative.Sample) ([]derivative.Point, error) {
	for _, reading := range readings {
		if math.Abs(reading.Value) >= 1<<53 {
			return nil, invalid("the counter reads %.0f, and whole numbers from 2^53 on are rounded, so its steps are lost; load it in a larger unit, or less its first reading", reading.Value)
		}
		if s.counterMax != 0 && !(reading.Value >= 0 && reading.Value <= s.counterMax) {
			return nil, invalid("the counter reads %.0f, so it does not run from 0 to %.0f; give the counter_max at which it wraps around", reading.Value, s.counterMax)
		}
	}
	steps, err := derivative.OfCounter(readings, 0)
	for i := range steps {
		if step := &steps[i]; step.Reset && s.counterMax != 0 {
			step.Derivative += s.counterMax - steps[i-1].Value
			step.Reset = false
		}
	}
	return steps, err
}

// readCounter returns the last reading of one label set in each bucket that has any, and its interval.
func readCounter(axis *axis, cells []counterCell) (intervals []int, readings []derivative.Sample, err error) {
	// Origins keep their order, which settles a tie between readings.
	slices.SortStableFunc(cells, func(a, b counterCell) int { return cmp.Compare(a.bucket, b.bucket) })
	var merged stats.Sketch
	for i, cell := range cells {
		if err := merged.Absorb(&cell.figures); err != nil {
			return nil, nil, err
		}
		if i+1 < len(cells) && cells[i+1].bucket == cell.bucket {
			continue
		}
		figures, _ := merged.Figures()
		intervals = append(intervals, axis.holding(cell.bucket))
		readings = append(readings, derivative.Sample{At: float64(figures.LastAt), Value: figures.Last})
		merged = stats.Sketch{}
	}
	return intervals, readings, nil
}

func addKnown(a, b float64) float64 {
	switch {
	case math.IsNaN(a):
		return b
	case math.IsNaN(b):
		return a
	default:
		return a + b
	}
}
