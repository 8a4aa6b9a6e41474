package model

import (
	"errors"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/summaries/exact"
	"github.com/summaryd/summaryd/summaries/quantile"
	"github.com/summaryd/summaryd/summaries/stats"
)

func init() { register("exact", exactKind) }

func exactKind(*summaryv1.Spec) (*Kind, error) {
	return adapter[exact.Sketch, *exact.Sketch]{
		name: "exact", maxWeight: quantile.MaxWeight,
		empty: new(exact.Sketch), merge: exact.Merge, answer: answerQuantiles[*exact.Sketch],
		add: func(s *exact.Sketch, rows []row) (err error) {
			for i := 0; i < len(rows) && err == nil; i++ {
				err = s.AddNumbered(rows[i].value, rows[i].at, rows[i].number)
			}
			return err
		},
	}.kind(), nil
}

// SortedRuns returns the values of a sketch whose kind keeps them.
func SortedRuns(sketch Sketch) [][]float64 { return sketch.(*exact.Sketch).Runs() }

// headOf returns all of an exact sketch but its values.
func headOf(sketch Sketch) *stats.Sketch { return new(sketch.(*exact.Sketch).Stats()) }

// Heads returns the spec of the heads of an exact summary's cells.
func (s *Spec) Heads() *Spec {
	heads := *s
	heads.Kind, heads.message = statsKind("stats"), s.Proto()
	heads.message.Kind = &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}
	return &heads
}

// Head returns a cell of an exact summary without its values.
func (c Cell) Head() Cell { return Cell{CellKey: c.CellKey, Sketch: headOf(c.Sketch)} }

// Location is where a cell's values are: on which node, and in which of the cells that it pinned.
type Location struct{ Node, Cell int }

// Remote stands for exact cells whose values stay on their nodes.
type Remote struct {
	stats.Sketch
	Locations []Location
}

// NewRemote returns the stand-in for the cell that has the given head.
func NewRemote(head Sketch, location Location) *Remote {
	return &Remote{*head.(*stats.Sketch), []Location{location}}
}

// Deferred returns an exact spec whose sketches are Remotes, and which gets their quantiles and shares from find.
func (s *Spec) Deferred(find func(*Remote, Ask) ([]quantile.Estimate, []quantile.Share)) *Spec {
	kind := *s.Kind
	kind.empty, kind.merge = new(Remote), mergeRemotes
	kind.answer = func(sketch Sketch, ask Ask, result *summaryv1.Result) error {
		remote := sketch.(*Remote)
		result.Stats = statsMessage(remote.Sketch)
		if remote.Count() > 0 && len(ask.Quantiles)+len(ask.Below) > 0 {
			estimates, shares := find(remote, ask)
			result.Quantiles, result.Below = quantileMessages(estimates), shareMessages(shares)
		}
		return nil
	}
	deferred := *s
	deferred.Kind = &kind
	return &deferred
}

func mergeRemotes(sketches []Sketch) (_ Sketch, err error) {
	merged := new(Remote)
	for _, sketch := range sketches {
		remote := sketch.(*Remote)
		err = errors.Join(err, merged.Absorb(&remote.Sketch))
		merged.Locations = append(merged.Locations, remote.Locations...)
	}
	return merged, err
}
