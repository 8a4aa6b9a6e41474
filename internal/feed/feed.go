// Package feed turns one stream of events into the batches of several summaries, as a YAML file says.
// The server reads request bodies with it, and summaryctl reads the plans for files.
package feed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// Source is where a feed's events come from.
type Source string

// The sources.
const (
	HTTP  Source = "http"
	Spans Source = "otlp-spans"
)

// Feed is one entry of the file. It does not change.
type Feed struct {
	Name   string
	Source Source
	// ByBody says that a request with no key is a retry if its body has come before.
	ByBody    bool
	Summaries []*Summary
}

// Summary is one of the summaries that a feed fills.
type Summary struct {
	Name string
	Spec *summaryv1.Spec
	Plan *rows.Plan
	// Place is its file and line, for messages.
	Place string
}

// Named returns the feed of a name, or nil.
func Named(feeds []*Feed, name string) *Feed {
	at := slices.IndexFunc(feeds, func(f *Feed) bool { return f.Name == name })
	if at < 0 {
		return nil
	}
	return feeds[at]
}

// Plan returns the plan that reads rows for all the summaries in one pass.
func (f *Feed) Plan() *rows.Plan {
	var plans []*rows.Plan
	for _, s := range f.Summaries {
		plans = append(plans, s.Plan)
	}
	return rows.Together(plans...)
}

// CheckColumns refuses a column that no body can have, if the format's columns are fixed. With no format a
// body is read as lines, though a file goes by its name.
func (s *Summary) CheckColumns() error {
	_, err := rows.NewReader(context.Background(), "its rows", rows.ReadySource{Text: strings.NewReader("")}, rows.Lines, s.Plan)
	return err
}

// Blame names the summary and its line in an error.
func (s *Summary) Blame(err error) error {
	return fmt.Errorf("%s: summary %s: %w", s.Place, s.Name, err)
}
