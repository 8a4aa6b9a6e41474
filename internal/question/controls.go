package question

import (
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
	"github.com/summaryd/summaryd/internal/printable"
)

// Group is a part of a form.
type Group int

// The groups are in the order of the form.
const (
	Show Group = iota
	GroupBy
	Only
	Range
	Peers
)

// Control is an option's field in a form. With neither Label nor EachLabel, it does not suit the
// summary and is left out.
type Control struct {
	Group              Group
	Label, Placeholder string
	Suggestions        []string
	Menu               []Choice
	// Long is for a text that needs more room.
	Long bool
	// EachLabel gives each of the summary's labels a field.
	EachLabel bool
	// Negated is for a Switch that is false when its box is ticked.
	Negated bool
}

// Choice is a line of a menu. Its label defaults to its value.
type Choice struct{ Value, Label string }

func always(c Control) func(*summaryv1.Spec) Control {
	return func(*summaryv1.Spec) Control { return c }
}

func forKinds(feature kinds.Feature, c Control) func(*summaryv1.Spec) Control {
	return func(spec *summaryv1.Spec) Control {
		if !kinds.Of(spec).Has(feature) {
			return Control{}
		}
		return c
	}
}

// onlyInURL gives an option a parameter, and no field.
func onlyInURL(*summaryv1.Spec) Control { return Control{} }

func ifLabelled(c Control) func(*summaryv1.Spec) Control {
	return func(spec *summaryv1.Spec) Control {
		if len(spec.GetLabels()) == 0 {
			return Control{}
		}
		return c
	}
}

func sortControl(spec *summaryv1.Spec) Control {
	return ifLabelled(Control{Group: GroupBy, Label: "Sort by", Placeholder: Metrics(spec)[0], Suggestions: Metrics(spec)})(spec)
}

func versusControl(spec *summaryv1.Spec) Control {
	return ifTimed(spec, Control{Group: Range, Label: "Versus", Placeholder: "e.g. 1d"})
}

func counterMaxControl(spec *summaryv1.Spec) Control {
	return ifTimed(spec, forKinds(kinds.TakesBareRows, Control{Label: "Wraps at", Placeholder: "never"})(spec))
}

func metricControl(spec *summaryv1.Spec) Control {
	return Control{Label: "Metric", Placeholder: "auto", Suggestions: Metrics(spec)}
}

// Metrics suggests metrics that a kind has, the most telling first.
func Metrics(spec *summaryv1.Spec) []string {
	switch kind := kinds.Of(spec); {
	case kind.Has(kinds.AnswersQuantiles):
		return []string{"p99", "median", "p90", "p99.9", "count", "mean", "sum", "min", "max", "last"}
	case kind.Has(kinds.AnswersDistinct):
		return []string{"distinct", "count", "count/distinct"}
	case kind.Has(kinds.AnswersMedian):
		return []string{"median", "count"}
	case kind.Has(kinds.AnswersStats):
		return []string{"mean", "count", "sum", "min", "max", "last"}
	default:
		return []string{"count"}
	}
}

func intervalControl(spec *summaryv1.Spec) Control {
	c := Control{Label: "Interval", Placeholder: "auto"}
	if spec.GetBucket() != nil {
		c.Suggestions = calendarUnits
	}
	return c
}

// ruleControl is a field of an outlier rule. Left blank, it takes the stored rule's value.
func ruleControl(label string, suggestions ...string) func(*summaryv1.Spec) Control {
	return func(spec *summaryv1.Spec) Control {
		c := Control{Label: label, Placeholder: "auto", Suggestions: suggestions}
		if spec.GetOutlier() != nil {
			c.Placeholder = "stored"
		}
		return c
	}
}

func matchControl(spec *summaryv1.Spec) Control {
	if len(spec.GetLabels()) == 0 {
		return Control{}
	}
	return Control{Group: Only, Label: "Match", Placeholder: "e.g. " + spec.GetLabels()[0] + `=~"a|b"`, Long: true}
}

func boundControl(label, bin string) func(*summaryv1.Spec) Control {
	return func(spec *summaryv1.Spec) Control {
		if spec.GetBin() != 0 {
			return Control{Group: Range, Label: label + " bin", Placeholder: bin}
		}
		return ifTimed(spec, Control{Group: Range, Label: label, Placeholder: "yyyy-mm-dd hh:mm", Long: true})
	}
}

// lastControl suggests the usual ranges up to now that are at least a bucket long.
func lastControl(spec *summaryv1.Spec) Control {
	const day = 24 * time.Hour
	c := Control{Group: Range, Label: "Or last", Placeholder: "e.g. 7d"}
	for _, length := range []time.Duration{15 * time.Minute, time.Hour, day, 7 * day, 30 * day} {
		if length >= spec.GetBucket().AsDuration() {
			c.Suggestions = append(c.Suggestions, printable.Duration(length))
		}
	}
	return ifTimed(spec, c)
}

func zoneControl(spec *summaryv1.Spec) Control {
	return ifTimed(spec, Control{Group: Range, Label: "Zone", Placeholder: "UTC"})
}

func ifTimed(spec *summaryv1.Spec, c Control) Control {
	if spec.GetBucket() == nil {
		return Control{}
	}
	return c
}
