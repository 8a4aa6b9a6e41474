// Package question describes the options of a read. The flags of summaryctl, the parameters of URLs
// and the controls of the dashboard all come from its table.
package question

import (
	"fmt"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
)

// Scope is a set of the parts of a question.
type Scope int

// Most options belong to one kind of read. Cells, Groups and Nodes are its selection. A Rule may also be
// stored, while Windows says which it is applied to. Erase picks the cells to drop.
const (
	Query Scope = 1 << iota
	Median
	Series
	Rule
	Windows
	Labels
	Cells
	Groups
	Nodes
	Erase

	Outliers  = Rule | Windows
	Selection = Cells | Groups | Nodes
	All       = ^Scope(0)
)

// Form is how an option takes its values.
type Form int

// The values of a List may be repeated, or separated by commas. A Switch is true or false.
const (
	Single Form = iota
	List
	Repeated
	Switch
)

// Option is one thing that a question may say.
type Option struct {
	// Name is the flag's. A URL has underscores for its dashes.
	Name string
	Of   Scope
	Form Form
	// Usage is the flag's help, with its argument in back quotes. Without it there is no flag.
	Usage string
	// Words are what a shell offers for the flag.
	Words []string
	// Control gives the option's field on a summary's page. Without it there is no URL parameter.
	Control func(*summaryv1.Spec) Control

	set setter
}

// setter takes one value. Its error starts with that value, quoted.
type setter func(q *Question, text string) error

// Options returns those of a scope, in the order in which help and forms show them.
func Options(scope Scope) (options []Option) {
	for _, option := range table {
		if option.Of&scope != 0 {
			options = append(options, option)
		}
	}
	return options
}

// Question is a request of each kind, over one selection. The caller sends the one that it needs.
type Question struct {
	Selection *summaryv1.Selection
	Query     *summaryv1.QueryRequest
	Series    *summaryv1.QuerySeriesRequest
	Outliers  *summaryv1.QueryOutliersRequest
	Labels    *summaryv1.ListLabelValuesRequest
	// Zone is that of times with no offset.
	Zone *time.Location

	// now is what both ends of a range are counted from.
	now time.Time
	// These wait for the zone.
	from, to notation.Bound
}

// Parse reads a question about the named summary. For each option of the scope, given returns what
// the user calls it, and its values. After an error the question is incomplete, but not nil.
func Parse(summary string, scope Scope, given func(Option) (name string, values []string)) (*Question, error) {
	selection := &summaryv1.Selection{}
	q := &Question{
		Selection: selection,
		Query:     &summaryv1.QueryRequest{Name: summary, Selection: selection},
		Series:    &summaryv1.QuerySeriesRequest{Name: summary, Selection: selection, Interval: &summaryv1.Interval{}},
		Outliers:  &summaryv1.QueryOutliersRequest{Name: summary, Selection: selection, Rule: &summaryv1.OutlierRule{}},
		Labels:    &summaryv1.ListLabelValuesRequest{Name: summary, Selection: selection},
		Zone:      time.UTC,
		now:       time.Now().Truncate(time.Millisecond),
	}
	for _, option := range Options(scope) {
		name, values := given(option)
		for _, text := range values {
			if err := option.set(q, notation.Text(text)); err != nil {
				return q, fmt.Errorf("%s %w", name, err)
			}
		}
	}
	selection.From, selection.FromBin = q.from.In(q.Zone), q.from.Bin
	selection.To, selection.ToBin = q.to.In(q.Zone), q.to.Bin
	selection.Relative = q.from.Relative || q.to.Relative
	q.Series.Interval.Zone = q.Zone.String()
	if q.Query.Interval != nil {
		q.Query.Interval.Zone = q.Zone.String()
	}
	return q, nil
}

// ReadUnixTimes takes a number for an end of the range to be a Unix time, as the service does for a summary with no bins.
func (q *Question) ReadUnixTimes() {
	s, read := q.Selection, notation.WithUnixTimes(q.Selection)
	s.From, s.FromBin = read.From, read.FromBin
	s.To, s.ToBin = read.To, read.ToBin
}
