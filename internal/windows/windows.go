// Package windows describes a read of many spans of time at once, which may overlap. The service
// answers it, and the Prometheus API is built on it.
package windows

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Max is the most windows that a request may have.
const Max = 100_000

// Reader reads summaries for one caller, whose memory counts as that of one read. It is not safe for
// concurrent use.
type Reader interface {
	Read(ctx context.Context, request Request) (*Answer, error)
	// Reserve counts memory that the caller is about to use. It waits for room, and refuses too much.
	Reserve(bytes int) error
}

// Window is the Unix milliseconds from From up to, and not including, To.
type Window struct{ From, To int64 }

// Length is in milliseconds.
func (w Window) Length() int64 { return w.To - w.From }

// Intersect returns the time that lies in both. Its length is not positive if there is none.
func (w Window) Intersect(other Window) Window {
	return Window{max(w.From, other.From), min(w.To, other.To)}
}

// Request asks for one of Metric, Top and Histogram in each window. With none it only finds the groups
// that have rows from the first window to the last.
type Request struct {
	Name string
	// Selection has no range.
	Selection *summaryv1.Selection
	// Windows has at least one. Neither edge of a window lies before that of the one before it.
	Windows []Window
	// Width is a multiple of the bucket width. Every edge moves down to a multiple of it, and further to
	// that of a rollup where the finer cells are gone. It may be 0 for a single window, which is then cut
	// as finely as it can be.
	Width int64
	// Stretch makes a window that has shrunk to nothing cover the cell before it.
	Stretch bool

	Metric *summaryv1.Metric
	// Top is a number of items.
	Top       int
	Histogram bool
	// Schema is that of the histograms.
	Schema int32
}

// Answer has the groups with rows in the time that the windows span.
type Answer struct {
	// Windows are those that were answered, one for each that was asked.
	Windows []Answered
	// Known is the time that has not expired, up to the clock or the last bucket with rows.
	Known  Window
	Groups []Group
	// Unreachable are the peers that a partial answer leaves out.
	Unreachable []string
}

// Answered is a window whose edges have moved to those of cells.
type Answered struct {
	Window
	// Coarse is the width of the rollup to which an edge had to move, or 0.
	Coarse int64
}

// Group has one of its lists, with an entry for each window.
type Group struct {
	Labels map[string]string
	// Values has NaN where a window lacks the metric.
	Values []float64
	Tops   [][]Item
	// Histograms has nil where a window has no rows. Several windows may share one.
	Histograms []*Histogram
}

// Item is an entry of a top list.
type Item struct {
	Name     string
	Estimate uint64
}
