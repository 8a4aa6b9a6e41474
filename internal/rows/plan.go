// Package rows turns files of rows into encoded batches.
//
// A file is read in blocks of whole records. Blocks are split into fields in place and encoded
// straight to protobuf wire bytes, several at a time, with no allocation for a row, JSON aside.
package rows

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Options say how to read rows. A column is a header name, a dotted JSON path or, with NoHeader, a number from 1.
type Options struct {
	// Format is "" to follow each file's extension.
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
	spec  *summaryv1.Spec
	takes intake
}

// intake is what a kind takes from a row.
type intake struct {
	values, items, weights bool
	// bareRows is set where a row needs no value.
	bareRows bool
}

func intakeOf(spec *summaryv1.Spec) (intake, bool) {
	switch spec.GetKind().(type) {
	case *summaryv1.Spec_Median, *summaryv1.Spec_Exact:
		return intake{values: true}, true
	case *summaryv1.Spec_Quantile:
		return intake{values: true, weights: true}, true
	case *summaryv1.Spec_Cms, *summaryv1.Spec_Spacesaving, *summaryv1.Spec_Hybrid:
		return intake{items: true, weights: true}, true
	case *summaryv1.Spec_Distinct:
		return intake{items: true}, true
	case *summaryv1.Spec_Stats, *summaryv1.Spec_Outlier:
		return intake{values: true, bareRows: true}, true
	default:
		return intake{}, false
	}
}

// NewPlan checks options against the spec of the summary that will take the rows.
func NewPlan(spec *summaryv1.Spec, options Options) (*Plan, error) {
	takes, known := intakeOf(spec)
	if !known {
		return nil, errors.New("the summary is of a kind that this summaryctl does not know; use a newer one")
	}
	p := &Plan{Options: options, spec: spec, takes: takes}
	if err := p.checkColumns(); err != nil {
		return nil, err
	}
	if err := p.checkLabels(); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plan) kindName() string {
	spec := p.spec.ProtoReflect()
	return string(spec.WhichOneof(spec.Descriptor().Oneofs().ByName("kind")).Name())
}

func (p *Plan) checkColumns() error {
	switch {
	case p.Value != "" && !p.takes.values:
		return fmt.Errorf("kind %s takes items, not values; use --item in place of --value", p.kindName())
	case p.Item != "" && !p.takes.items:
		return fmt.Errorf("kind %s takes values, not items; use --value in place of --item", p.kindName())
	case p.Weight != "" && !p.takes.weights:
		return fmt.Errorf("kind %s takes no weights; leave out --weight", p.kindName())
	case p.BinBy != "" && p.spec.GetBin() == 0:
		return errors.New("--bin-by needs a summary with bins; create it with --bin WIDTH")
	case p.BinBy == "" && p.spec.GetBin() != 0 && !p.takes.values:
		return errors.New("the summary has bins; name the column that places a row in one with --bin-by")
	case p.Times != nil && p.Time == TimeOfArrival:
		return errors.New("a range keeps rows by their own times; give --time COL in place of --time now")
	}
	return nil
}

func (p *Plan) checkLabels() error {
	for _, name := range slices.Sorted(maps.Keys(p.LabelFrom)) {
		if err := p.checkLabel("--label-from", name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if err := p.checkLabel("--set", name); err != nil {
			return err
		}
		if _, mapped := p.LabelFrom[name]; mapped {
			return fmt.Errorf("label %q has both --label-from and --set; keep one", name)
		}
		if text := p.Set[name]; len(text) > maxText || !utf8.ValidString(text) {
			return fmt.Errorf("--set %s: the text must be UTF-8, up to %d bytes", name, maxText)
		}
	}
	return nil
}

func (p *Plan) checkLabel(flag, name string) error {
	switch labels := p.spec.GetLabels(); {
	case slices.Contains(labels, name):
		return nil
	case len(labels) == 0:
		return fmt.Errorf("%s: unknown label %q; the summary has no labels, which --label gives it at creation", flag, name)
	default:
		return fmt.Errorf("%s: unknown label %q; the summary has %s", flag, name, strings.Join(labels, ", "))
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
	// flag is how a user names another column for it.
	flag  string
	label string
}

// wants lists the columns to read from a file of the given format.
func (p *Plan) wants(format Format) []want {
	var wants []want
	add := func(needed bool, w want) {
		if needed || w.column != "" {
			wants = append(wants, w)
		}
	}
	valueNeeded := !p.takes.bareRows || format == Lines || p.spec.GetBin() != 0 && p.BinBy == ""
	add(p.takes.values && valueNeeded, want{role: valueRole, column: p.Value, flag: "--value COL"})
	add(p.takes.items, want{role: itemRole, column: p.Item, flag: "--item COL"})
	add(false, want{role: weightRole, column: p.Weight, flag: "--weight COL"})
	add(false, want{role: binRole, column: p.BinBy, flag: "--bin-by COL"})
	add(p.Times != nil, want{role: timeRole, column: p.timeColumn(format), flag: "--time COL"})
	for _, name := range p.spec.GetLabels() {
		if _, set := p.Set[name]; !set {
			flag := fmt.Sprintf("--label-from %s=COL or --set %[1]s=TEXT", name)
			add(true, want{role: labelRole, column: cmp.Or(p.LabelFrom[name], name), flag: flag, label: name})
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

// hasTimeBuckets holds for an outlier spec too, whose bucket the server may have yet to fill in.
func (p *Plan) hasTimeBuckets() bool { return p.spec.GetBucket() != nil || p.spec.GetOutlier() != nil }

func (p *Plan) timeColumn(format Format) string {
	switch {
	case p.Time == TimeOfArrival:
		return ""
	// Times decide the last value, even with no buckets.
	case p.Time == "" && format == AccessLog && (p.takes.values || p.hasTimeBuckets() || p.Times != nil):
		return "time"
	default:
		return p.Time
	}
}
