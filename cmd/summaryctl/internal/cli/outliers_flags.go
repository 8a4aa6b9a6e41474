package cli

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// ruleFlags are the flags of an outlier rule, in a spec or in place of its parts.
type ruleFlags struct {
	all                *pflag.FlagSet
	window, slide      durationFlag
	measure, direction enumFlag
	baseline           baselineFlag
	ratio, floor       float64
	minCount           uint32
}

// addRuleFlags adds the RULE flags to a set, each with a prefix to its usage.
func addRuleFlags(to *pflag.FlagSet, prefix string) *ruleFlags {
	f := &ruleFlags{
		all:       pflag.NewFlagSet("rule", pflag.ContinueOnError),
		measure:   enumFlag{prefix: "MEASURE_", numbers: summaryv1.Measure_value, choices: "count, sum or mean"},
		direction: enumFlag{prefix: "DIRECTION_", numbers: summaryv1.Direction_value, choices: "up, down or both"},
		baseline: baselineFlag{enumFlag: enumFlag{
			prefix: "BASELINE_", numbers: summaryv1.Baseline_value, choices: "overall, previous, ago:D or trailing:D",
		}},
	}
	f.all.SortFlags = false
	f.all.Var(&f.window, "window", prefix+"the length of a window, such as 1h")
	f.all.Var(&f.slide, "slide", prefix+"the time between the starts of windows (default: the window)")
	f.all.Var(&f.measure, "measure", prefix+f.measure.choices+" (default: mean if there are values, else count)")
	f.all.Var(&f.baseline, "baseline", prefix+f.baseline.choices+" (default overall)")
	f.all.Float64Var(&f.ratio, "ratio", 0, prefix+"by more than what factor the measure must differ (default 3)")
	f.all.Var(&f.direction, "direction", prefix+f.direction.choices+" (default up)")
	f.all.Uint32Var(&f.minCount, "min-count", 0, prefix+"the fewest rows that a window needs; 0 judges empty ones too (default 1)")
	f.all.Float64Var(&f.floor, "floor", 0, prefix+"the least that a baseline counts for, going up (default: 1 for count)")
	to.AddFlagSet(f.all)
	return f
}

// build returns a rule with only the parts that were given.
func (f *ruleFlags) build() *summaryv1.OutlierRule {
	rule := &summaryv1.OutlierRule{
		Window: f.window.value, Slide: f.slide.value,
		Measure: summaryv1.Measure(f.measure.number), Direction: summaryv1.Direction(f.direction.number),
		Baseline: summaryv1.Baseline(f.baseline.number), Lookback: f.baseline.lookback.value,
	}
	if f.all.Changed("ratio") {
		rule.Ratio = &f.ratio
	}
	if f.all.Changed("min-count") {
		rule.MinCount = &f.minCount
	}
	if f.all.Changed("floor") {
		rule.Floor = &f.floor
	}
	return rule
}

// enumFlag is the value of a flag that names a value of a protobuf enum, without the prefix.
type enumFlag struct {
	prefix, choices string
	numbers         map[string]int32

	text   string
	number int32
}

func (f *enumFlag) Type() string { return "NAME" }

func (f *enumFlag) String() string { return f.text }

func (f *enumFlag) Set(text string) error {
	if f.text, f.number = text, f.numbers[f.prefix+strings.ToUpper(text)]; f.number == 0 {
		return errors.New("use " + f.choices)
	}
	return nil
}

// baselineFlag is the value of --baseline: a name and, for some, a colon and a duration.
type baselineFlag struct {
	enumFlag
	lookback durationFlag
}

func (f *baselineFlag) Set(text string) error {
	name, lookback, hasLookback := strings.Cut(text, ":")
	if err := f.enumFlag.Set(name); err != nil {
		return err
	}
	f.lookback = durationFlag{}
	baseline := summaryv1.Baseline(f.number)
	switch looksBack := baseline == summaryv1.Baseline_BASELINE_AGO || baseline == summaryv1.Baseline_BASELINE_TRAILING; {
	case looksBack && hasLookback:
		return f.lookback.Set(lookback)
	case looksBack:
		return errors.New("say how far back, such as " + name + ":24h")
	case hasLookback:
		return errors.New(name + " takes no duration")
	}
	return nil
}
