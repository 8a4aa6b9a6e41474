// Package rows turns text into fields, and fields into encoded batches. It opens nothing, and its
// errors leave the spelling of options to the caller: see Message.
//
// An input is read in blocks of whole records. Blocks are split into fields in place and encoded
// straight to protobuf wire bytes, several at a time, with no allocation for a row, JSON aside.
package rows

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
)

// Plan is options that suit a spec.
type Plan struct {
	Options
	// Expires is set for a summary with a retention, which takes no row from over a day ahead.
	Expires bool
	spec    *summaryv1.Spec
	kind    *kinds.Kind
	// parts is nil but in a plan that Together made.
	parts []*Plan
}

// Together returns a plan that splits each record once for all the given plans, of which there must
// be one at least. Its batches have Parts. It skips bad rows, and has the Shared options of the first.
func Together(plans ...*Plan) *Plan {
	together := *plans[0]
	together.parts = plans
	together.SkipBad = true
	return &together
}

// each returns the plans that get rows.
func (p *Plan) each() []*Plan {
	if p.parts == nil {
		return []*Plan{p}
	}
	return p.parts
}

// Columns returns the columns that the plan names, each once.
func (p *Plan) Columns() []string {
	var names []string
	for _, w := range p.wants(new(layout)) {
		if w.column != "" && !slices.Contains(names, w.column) {
			names = append(names, w.column)
		}
	}
	return names
}

// NewPlan checks options against the spec of the summary that will take the rows.
func NewPlan(spec *summaryv1.Spec, options Options) (*Plan, error) {
	kind := kinds.Of(spec)
	if kind == nil {
		return nil, errors.New("the summary is of a kind that this summaryctl does not know; use a newer one")
	}
	p := &Plan{Options: options, Expires: Expires(spec), spec: spec, kind: kind}
	if err := p.check(); err != nil {
		return nil, err
	}
	if err := p.checkColumns(); err != nil {
		return nil, err
	}
	if err := p.checkLabels(); err != nil {
		return nil, err
	}
	return p, nil
}

// Expires reports whether a spec has a retention at any level.
func Expires(spec *summaryv1.Spec) bool {
	return spec.GetRetain() != nil || slices.ContainsFunc(spec.GetRollups(), func(r *summaryv1.Rollup) bool { return r.GetRetain() != nil })
}

func (p *Plan) checkColumns() error {
	switch {
	case p.Value != "" && !p.kind.Has(kinds.TakesValues):
		return optionErrorf("kind %s takes items, not values; use {item} in place of {value}", p.kind.Name)
	case p.Item != "" && !p.kind.Has(kinds.TakesItems):
		return optionErrorf("kind %s takes values, not items; use {value} in place of {item}", p.kind.Name)
	case p.Weight != "" && !p.kind.Has(kinds.TakesWeights):
		return optionErrorf("kind %s takes no weights; leave out {weight}", p.kind.Name)
	case p.BinBy != "" && p.spec.GetBin() == 0:
		return optionErrorf("{bin-by} needs a summary with bins; create it with {bin} WIDTH")
	case p.BinBy == "" && p.spec.GetBin() != 0 && !p.kind.Has(kinds.TakesValues):
		return optionErrorf("the summary has bins; name the column that places a row in one with {bin-by}")
	case p.Times != nil && p.Time == TimeOfArrival:
		return optionErrorf("a range keeps rows by their own times; give {time} COL in place of {time} now")
	}
	return nil
}

// CheckRange refuses a range that is not along the summary's buckets or bins.
func (p *Plan) CheckRange() error {
	switch {
	case p.Times != nil && !p.hasTimeBuckets():
		return optionErrorf("{from} and {to} are times, and the summary has no time buckets")
	case p.Bins != nil && p.spec.GetBin() == 0:
		return optionErrorf("{from} and {to} are numbers, and the summary has no bins; give a time such as 2024-05-17")
	}
	return nil
}

func (p *Plan) checkLabels() error {
	for _, name := range slices.Sorted(maps.Keys(p.LabelFrom)) {
		if err := p.checkLabel("{label-from}", name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if err := p.checkLabel("{set}", name); err != nil {
			return err
		}
		if _, mapped := p.LabelFrom[name]; mapped {
			return optionErrorf("label %q has both {label-from} and {set}; keep one", name)
		}
		if text := p.Set[name]; len(text) > maxText || !utf8.ValidString(text) {
			return optionErrorf("{set} %s: the text must be UTF-8, up to %d bytes", name, maxText)
		}
	}
	return nil
}

func (p *Plan) checkLabel(option, name string) error {
	switch labels := p.spec.GetLabels(); {
	case slices.Contains(labels, name):
		return nil
	case len(labels) == 0:
		return optionErrorf(option+": unknown label %q; the summary has no labels, which {label} gives it at creation", name)
	default:
		return optionErrorf(option+": unknown label %q; the summary has %s", name, strings.Join(labels, ", "))
	}
}
