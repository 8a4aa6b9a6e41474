package model

import (
	"cmp"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/outlier"
)

const defaultRatio = 3.0

var (
	measures = map[summaryv1.Measure]outlier.Measure{
		summaryv1.Measure_MEASURE_UNSPECIFIED: outlier.Count,
		summaryv1.Measure_MEASURE_COUNT:       outlier.Count,
		summaryv1.Measure_MEASURE_SUM:         outlier.Sum,
		summaryv1.Measure_MEASURE_MEAN:        outlier.Mean,
	}
	baselines = map[summaryv1.Baseline]outlier.Baseline{
		summaryv1.Baseline_BASELINE_OVERALL:  outlier.Overall,
		summaryv1.Baseline_BASELINE_PREVIOUS: outlier.Previous,
		summaryv1.Baseline_BASELINE_AGO:      outlier.Ago,
		summaryv1.Baseline_BASELINE_TRAILING: outlier.Trailing,
	}
	directions = map[summaryv1.Direction]outlier.Direction{
		summaryv1.Direction_DIRECTION_UP:   outlier.Up,
		summaryv1.Direction_DIRECTION_DOWN: outlier.Down,
		summaryv1.Direction_DIRECTION_BOTH: outlier.Both,
	}
)

// Rule is an outlier rule that is valid for a spec.
type Rule struct {
	// Rule has its lengths in buckets.
	outlier.Rule
	Message *summaryv1.OutlierRule
}

// withDefaults leaves the measure and the floor as they are, since their defaults depend on the rows.
func withDefaults(given *summaryv1.OutlierRule) *summaryv1.OutlierRule {
	return override(&summaryv1.OutlierRule{
		Slide: given.GetWindow(), Baseline: summaryv1.Baseline_BASELINE_OVERALL, Ratio: new(defaultRatio),
		Direction: summaryv1.Direction_DIRECTION_UP, MinCount: new(uint32(1)),
	}, given)
}

// override returns a new rule with the parts that are set in given, and the others from base. A
// lookback goes with its baseline.
func override(base, given *summaryv1.OutlierRule) *summaryv1.OutlierRule {
	given = cmp.Or(given, &summaryv1.OutlierRule{})
	rule := &summaryv1.OutlierRule{
		Window: cmp.Or(given.Window, base.Window), Slide: cmp.Or(given.Slide, base.Slide),
		Measure: cmp.Or(given.Measure, base.Measure), Baseline: cmp.Or(given.Baseline, base.Baseline), Lookback: given.Lookback,
		Ratio: cmp.Or(given.Ratio, base.Ratio), Direction: cmp.Or(given.Direction, base.Direction),
		MinCount: cmp.Or(given.MinCount, base.MinCount), Floor: cmp.Or(given.Floor, base.Floor),
	}
	if rule.Baseline == base.Baseline {
		rule.Lookback = cmp.Or(given.Lookback, base.Lookback)
	}
	return proto.CloneOf(rule)
}

// fitRule gives an outlier spec its buckets, unless it has them, and checks its rule against them.
func (s *Spec) fitRule() error {
	message := s.message.GetOutlier()
	switch {
	case message == nil:
		return nil
	case s.Grid.Binned():
		return errors.New("kind outlier judges windows of time, so it takes no bin width")
	case message.GetWindow() == nil:
		return errors.New("kind outlier needs a window, such as 1h")
	}
	ms, err := lengthsOf(message)
	if err != nil {
		return err
	}
	if !s.Grid.Timed() {
		s.setBucketWidth(outlier.CellWidth(ms.window, ms.slide))
	}
	_, err = newRule(message, s.Grid.WidthMs)
	return err
}

// Rule returns the summary's rule, with the parts that are set in overrides in place of its own. A kind
// that has none starts from the defaults.
func (s *Spec) Rule(overrides *summaryv1.OutlierRule) (Rule, error) {
	stored := s.message.GetOutlier()
	if stored == nil && overrides.GetWindow() == nil {
		return Rule{}, fmt.Errorf("kind %s has no outlier rule of its own; give one, with at least a window such as %s",
			s.Kind.Name, DurationText(5*s.Grid.WidthMs))
	}
	return newRule(override(cmp.Or(stored, withDefaults(overrides)), overrides), s.Grid.WidthMs)
}

func newRule(message *summaryv1.OutlierRule, widthMs int64) (Rule, error) {
	ms, err := lengthsOf(message)
	if err != nil {
		return Rule{}, err
	}
	if err := ms.checkMultiples(widthMs); err != nil {
		return Rule{}, err
	}
	measure, knownMeasure := measures[message.GetMeasure()]
	baseline, knownBaseline := baselines[message.GetBaseline()]
	direction, knownDirection := directions[message.GetDirection()]
	if !knownMeasure || !knownBaseline || !knownDirection {
		return Rule{}, errors.New("the measure, baseline or direction is not one that this summaryd knows")
	}
	// Whoever gives 0.5 is looking for drops, and would get nearly every window.
	if message.GetRatio() < 1 {
		return Rule{}, fmt.Errorf("ratio is %v; it must be at least 1, and a drop to half is ratio 2 with the direction down", message.GetRatio())
	}
	rule := outlier.Rule{
		Window: ms.window / widthMs, Slide: ms.slide / widthMs, Lookback: ms.lookback / widthMs,
		Measure: measure, Baseline: baseline, Direction: direction,
		Ratio: message.GetRatio(), MinCount: uint64(message.GetMinCount()), Floor: message.GetFloor(),
	}
	return Rule{rule, message}, rule.Validate()
}

// Settled returns the rule with the defaults that depend on whether there are values.
func (r Rule) Settled(hasValues bool) Rule {
	r.Message = proto.CloneOf(r.Message)
	byDefault := summaryv1.Measure_MEASURE_COUNT
	if hasValues {
		byDefault = summaryv1.Measure_MEASURE_MEAN
	}
	r.Message.Measure = cmp.Or(r.Message.GetMeasure(), byDefault)
	r.Measure = measures[r.Message.GetMeasure()]
	if r.Measure == outlier.Count && r.Message.Floor == nil {
		r.Floor, r.Message.Floor = 1, new(1.0)
	}
	return r
}

// lengths are those of a rule in milliseconds, or 0 where it has none.
type lengths struct{ window, slide, lookback int64 }

func lengthsOf(rule *summaryv1.OutlierRule) (ms lengths, err error) {
	read := func(name string, length *durationpb.Duration) int64 {
		if length == nil {
			return 0
		}
		ms, cause := Millis(length, maxBucketWidth)
		if cause != nil && err == nil {
			err = fmt.Errorf("%s %w", name, cause)
		}
		return ms
	}
	ms = lengths{read("window", rule.GetWindow()), read("slide", rule.GetSlide()), read("lookback", rule.GetLookback())}
	return ms, err
}

func (l lengths) checkMultiples(widthMs int64) error {
	for _, length := range [...]struct {
		name string
		ms   int64
	}{{"window", l.window}, {"slide", l.slide}, {"lookback", l.lookback}} {
		if length.ms%widthMs != 0 {
			return fmt.Errorf("the %s, %s, is not a multiple of the bucket width, %s; use one that is, or a summary with a bucket of %s",
				length.name, DurationText(length.ms), DurationText(widthMs), DurationText(outlier.CellWidth(l.window, l.slide, l.lookback)))
		}
	}
	return nil
}

// Totals returns what a rule needs of a cell. For a kind that does not answer stats, that is only its weight.
func (s *Spec) Totals(cell Cell) (outlier.Cell, error) {
	if !s.Kind.Has(AnswersStats) {
		return outlier.Cell{At: cell.Bucket, Rows: cell.Count()}, nil
	}
	cell, err := s.Decoded(cell)
	if err != nil {
		return outlier.Cell{}, err
	}
	sketch := StatsOf(cell.Sketch)
	figures, _ := sketch.Figures()
	return outlier.Cell{At: cell.Bucket, Rows: sketch.Count(), Values: sketch.ValueCount(), Sum: figures.Sum}, nil
}
