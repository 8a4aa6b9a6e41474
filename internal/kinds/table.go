package kinds

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/summaryd/summaryd/summaries/cms"
	"github.com/summaryd/summaryd/summaries/hybrid"
	"github.com/summaryd/summaryd/summaries/quantile"
	"github.com/summaryd/summaryd/summaries/spacesaving"
)

// All is the table of kinds, in the order in which help lists them.
var All = []*Kind{
	{
		Name: "quantile", Help: "any quantile of the values, within a relative error",
		Features: TakesValues | TakesWeights | AnswersQuantiles | AnswersStats,
		Options:  []Option{number("accuracy", "the largest relative error", quantile.DefaultOptions().Accuracy)},
	},
	{
		Name: "exact", Help: "any quantile, exactly; it keeps every value",
		Features: TakesValues | AnswersQuantiles | AnswersStats | KeepsValues,
	},
	{
		Name: "stats", Help: "count, sum, min, max, mean, variance and last value",
		Features: TakesValues | TakesBareRows | AnswersStats,
	},
	{
		Name: "median", Help: "the median, within 1%; with --learning-rate, a running estimate that promises nothing",
		Features: TakesValues | AnswersMedian,
		Options: []Option{
			{Name: "learning-rate", Help: "keep a running estimate with this step, which promises nothing (default: a sketch, within 1%)"},
		},
	},
	{
		Name: "hybrid", Help: "the most frequent items, by exact counters in front of a Count-Min sketch",
		Features: TakesItems | TakesWeights | AnswersTop,
		Options: []Option{
			counters(hybrid.DefaultOptions().Counters),
			count("width", "the width of its sketch", hybrid.DefaultOptions().Width),
			count("depth", "the depth of its sketch", hybrid.DefaultOptions().Depth),
		},
	},
	{
		Name: "cms", Help: "the most frequent items, by a Count-Min sketch",
		Features: TakesItems | TakesWeights | AnswersTop,
		Options: []Option{
			counters(cms.DefaultOptions().Counters),
			number("error", "the overestimate, as a share of the total weight", cms.DefaultOptions().Error),
			number("confidence", "the chance of staying within that error", cms.DefaultOptions().Confidence),
		},
	},
	{
		Name: "spacesaving", Help: "the most frequent items, by SpaceSaving",
		Features: TakesItems | TakesWeights | AnswersTop,
		Options:  []Option{counters(spacesaving.DefaultOptions().Counters)},
	},
	{
		Name: "distinct", Help: "how many different items there are, to about 1%",
		Features: TakesItems | AnswersDistinct,
	},
	{
		Name: "outlier", Help: "the figures of stats over time, and a rule for the outliers command; needs --window",
		Features: TakesValues | TakesBareRows | AnswersStats | Judges,
	},
}

func number(name, help string, byDefault float64) Option {
	return Option{name, help, protoreflect.ValueOfFloat64(byDefault)}
}

func count(name, help string, byDefault int) Option {
	return Option{name, help, protoreflect.ValueOfUint32(uint32(byDefault))}
}

func counters(byDefault int) Option {
	return count("counters", "how many items are tracked", byDefault)
}
