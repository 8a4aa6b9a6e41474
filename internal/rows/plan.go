// Package rows turns text into fields, and fields into encoded batches. It opens nothing, and its
// errors leave the spelling of options to the caller: see Message.
//
// An input is read in blocks of whole records. Blocks are split into fields in place and encoded
// straight to protobuf wire bytes, several at a time, with no allocation for a row, JSON aside.
package rows

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/kinds"
)

// Options say how to read rows. A column is a header name, a dotted JSON path or, with NoHeader, a number from 1.
type Options struct {
	// Format is "" to take each input's likely one.
	Format Format
	// Delimiter parts the fields of a table. It is 0 to take it from the header.
	Delimiter byte
	NoHeader  bool
	// Encoding is nil for UTF-8. A byte-order mark overrides it.
	Encoding encoding.Encoding
	Decimal  Decimal
	// KeepTotals counts the rows of a table that look like totals.
	KeepTotals bool
	// SkipBad counts and skips a bad row, which otherwise ends the file.
	SkipBad bool
	// HoldBack leaves out a last record with no line end, which may still be being written.
	HoldBack bool

	TimeFormat TimeFormat
	// Zone is that of a time with no offset. Nil is UTC.
	Zone *time.Location

	// Time may be TimeOfArrival.
	Value, Item, Weight, Time, BinBy string
	// LabelFrom maps a label to its column, and Set to a text for all rows.
	LabelFrom, Set map[string]string

	// Times, in Unix milliseconds, and Bins keep only the rows in them. Nil keeps all.
	Times *Range[int64]
	Bins  *Range[float64]
}

// TimeOfArrival is the Options.Time that reads no column, so that the server stamps the rows.
const TimeOfArrival = "now"

// Range is the numbers from From up to, and not including, To.
type Range[T int64 | float64] struct{ From, To T }

func (r *Range[T]) excludes(n T) bool { return r != nil && (n < r.From || n >= r.To) }

// Plan is options that suit a spec.
type Plan struct {
	Options
	// Expires is set for a summary with a retention, which takes no row from over a day ahead.
	Expires bool
	spec    *summaryv1.Spec
	kind    *kinds.Kind
}

// NewPlan checks options against the spec of the summary that will take the rows.
func NewPlan(spec *summaryv1.Spec, options Options) (*Plan, error) {
	kind := kinds.Of(spec)
	if kind == nil {
		return nil, errors.New("the summary is of a kind that this summaryctl does not know; use a newer one")
	}
	p := &Plan{Options: options, Expires: Expires(spec), spec: spec, kind: kind}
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

// role is the part that a field plays in a batch.
type role int

const (
	valueRole role = iota
	itemRole
	weightRole
	timeRole
	binRole
	labelRole
)

func (p *Plan) isNumber(r role) bool {
	return r == valueRole || r == weightRole || r == binRole || r == timeRole && p.TimeFormat.isNumber()
}

// want is a column that the plan reads.
type want struct {
	role role
	// column is "" for a file's only column.
	column string
	// option says how a user names another column for it.
	option error
	label  string
}

// defaults says what a format's rows give when no column is named.
type defaults struct {
	// value is set if a row is a value, even for a kind that needs none.
	value bool
	// time is the column of a row's own time, if the format has one.
	time string
}

// wants lists the columns to read.
func (p *Plan) wants(format defaults) []want {
	var wants []want
	add := func(needed bool, w want) {
		if needed || w.column != "" {
			wants = append(wants, w)
		}
	}
	valueNeeded := !p.kind.Has(kinds.TakesBareRows) || format.value || p.spec.GetBin() != 0 && p.BinBy == ""
	add(p.kind.Has(kinds.TakesValues) && valueNeeded, want{role: valueRole, column: p.Value, option: optionErrorf("{value} COL")})
	add(p.kind.Has(kinds.TakesItems), want{role: itemRole, column: p.Item, option: optionErrorf("{item} COL")})
	add(false, want{role: weightRole, column: p.Weight, option: optionErrorf("{weight} COL")})
	add(false, want{role: binRole, column: p.BinBy, option: optionErrorf("{bin-by} COL")})
	add(p.Times != nil, want{role: timeRole, column: p.timeColumn(format.time), option: optionErrorf("{time} COL")})
	for _, name := range p.spec.GetLabels() {
		if _, set := p.Set[name]; !set {
			option := optionErrorf("{label-from} %s=COL or {set} %[1]s=TEXT", name)
			add(true, want{role: labelRole, column: cmp.Or(p.LabelFrom[name], name), option: option, label: name})
		}
	}
	// A range is checked first, so that the other fields of a row outside it do not matter.
	for i, w := range wants {
		if w.role == timeRole && p.Times != nil || p.placesInBins(w.role) && p.Bins != nil {
			copy(wants[1:], wants[:i])
			wants[0] = w
		}
	}
	return wants
}

func (p *Plan) placesInBins(r role) bool { return r == binRole || r == valueRole && p.BinBy == "" }

// hasTimeBuckets holds for a kind that judges too, whose bucket the server may have yet to fill in.
func (p *Plan) hasTimeBuckets() bool { return p.spec.GetBucket() != nil || p.kind.Has(kinds.Judges) }

func (p *Plan) timeColumn(own string) string {
	switch {
	case p.Time == TimeOfArrival:
		return ""
	// Times decide the last value, even with no buckets.
	case p.Time == "" && (p.kind.Has(kinds.TakesValues) || p.hasTimeBuckets() || p.Times != nil):
		return own
	default:
		return p.Time
	}
}
