package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/service/internal/model"
)

// ranking says which groups an answer has, and in what order. The zero ranking has all, by their labels.
type ranking struct {
	// metric is nil for the order of the labels. With change, its earlier value is taken from it.
	metric *metric
	ask    model.Ask
	change bool

	ascending, others bool
	// limit is 0 for none.
	limit int
}

// rankedRequest is a query or a request for series.
type rankedRequest interface {
	GetSort() string
	GetAscending() bool
	GetLimit() uint32
	GetOthers() bool
}

func newRanking(spec *model.Spec, request rankedRequest, compares bool) (ranking, error) {
	r := ranking{ascending: request.GetAscending(), others: request.GetOthers(), limit: int(min(request.GetLimit(), math.MaxInt32))}
	switch {
	case r.others && r.limit == 0:
		return r, invalid("others merges the groups past the limit; give a limit too, such as 10")
	case request.GetSort() == "" && !r.ascending && r.limit == 0:
		return r, nil
	}
	given, change, err := notation.Sort(cmp.Or(request.GetSort(), countMetric.name))
	switch {
	case err != nil:
		return r, invalid("sort %.220q: %w", request.GetSort(), err)
	case change && !compares:
		return r, invalid("sort %s needs an earlier range to compare with; ask a query with versus, such as 1d", request.GetSort())
	}
	m, err := newMetric(spec, given, &r.ask)
	if err != nil {
		return r, invalid("sort: %w", err)
	}
	r.metric, r.change = &m, change
	return r, nil
}

// ranked is a group and its value for the ranking's metric, which is NaN if it has none.
type ranked struct {
	*group[gathered]
	score float64
}

func (r ranking) compare(a, b ranked) int {
	// NaN is the least of all to cmp, so it comes last in both orders.
	order := cmp.Compare(b.score, a.score)
	if r.ascending {
		order = cmp.Compare(-b.score, -a.score)
	}
	if order != 0 {
		return order
	}
	return slices.Compare(a.values, b.values)
}

// standings are the groups of an answer.
type standings struct {
	groups []ranked
	// span covers the cells of all groups, kept or not. found counts those groups if there is a limit.
	span  model.Span
	found *uint32
}

// read reads a view once. Where its cells come group by group, it holds only about twice the limit.
func (r ranking) read(ctx context.Context, view *model.View, cells *gatherer, keep func(*gathered, model.Cell) error) (standings, error) {
	cells.keepsAll = r.limit == 0
	cells.whole = cells.whole || r.metric != nil && !r.metric.weightOnly
	c := contest{ranking: r, cells: cells}
	c.seconds, c.secondsBefore = cells.secondsCovered(view, 0), cells.secondsCovered(view, cells.versus)
	leading := 0
	if r.limit > 0 {
		leading, c.found = cells.leadingLabels(view), new(uint32)
	}
	if err := eachGroup(ctx, cells.Selection, view, leading, keep, c.enter); err != nil {
		return standings{}, err
	}
	if err := c.cut(); err != nil || c.rest == nil {
		return c.standings, err
	}
	rest, err := c.rank(c.rest)
	c.groups = append(c.groups, rest)
	return c.standings, err
}

// contest keeps the best of the groups that enter it.
type contest struct {
	ranking
	standings
	cells *gatherer
	// seconds and secondsBefore are the lengths of the range and of the earlier one, for a rate.
	seconds, secondsBefore float64
	// full is set once groups starts with the best so far, in order, up to the limit.
	full bool
	rest *group[gathered]
	// result is reused for each score.
	result summaryv1.Result
}

// enter reports whether it holds on to the group.
func (c *contest) enter(g *group[gathered]) (held bool, err error) {
	c.span = c.span.Union(g.span)
	if c.limit > 0 {
		*c.found++
	}
	if c.isRest(g) || c.cannotWin(&g.kept) {
		return false, c.drop(g)
	}
	entrant, err := c.rank(g)
	if err != nil {
		return false, err
	}
	if c.full && c.compare(entrant, c.groups[c.limit-1]) > 0 {
		return false, c.drop(g)
	}
	c.groups = append(c.groups, entrant)
	if c.limit > 0 && len(c.groups)/2 >= c.limit {
		return true, c.cut()
	}
	return true, nil
}

// isRest reports whether a group has the labels of the rest, from which it could not be told.
func (c *contest) isRest(g *group[gathered]) bool {
	return c.others && len(g.values) > 0 && !slices.ContainsFunc(g.values, func(value string) bool { return value != notation.Other })
}

// cannotWin spares most groups the search for a quantile, which lies between their least and greatest value.
// It spares none that keep their values: a cluster must learn in one try which quantiles of those it needs.
func (c *contest) cannotWin(cells *gathered) bool {
	if !c.full || c.change || !c.metric.quantile || c.cells.Spec.Kind.Has(model.KeepsValues) {
		return false
	}
	least, greatest := cells.whole.Extremes()
	if c.ascending {
		return least > c.groups[c.limit-1].score
	}
	return greatest < c.groups[c.limit-1].score
}

// cut orders the groups, and drops those past the limit.
func (c *contest) cut() error {
	slices.SortFunc(c.groups, c.compare)
	if c.limit == 0 || len(c.groups) <= c.limit {
		return nil
	}
	for _, loser := range c.groups[c.limit:] {
		if err := c.drop(loser.group); err != nil {
			return err
		}
	}
	c.groups, c.full = slices.Delete(c.groups, c.limit, len(c.groups)), true
	return nil
}

func (c *contest) drop(g *group[gathered]) error {
	c.cells.account.Give(g.bytes + g.kept.bytes())
	if !c.others {
		return nil
	}
	if c.rest == nil {
		c.rest = &group[gathered]{values: slices.Repeat([]string{notation.Other}, len(g.values))}
	}
	c.rest.span = c.rest.span.Union(g.span)
	return c.cells.absorb(&c.rest.kept, &g.kept)
}

func (c *contest) rank(g *group[gathered]) (ranked, error) {
	if c.metric == nil {
		return ranked{g, math.NaN()}, nil
	}
	score, err := c.measure(&g.kept, c.seconds)
	if err != nil || !c.change {
		return ranked{g, score}, err
	}
	before, err := c.measure(g.kept.before(), c.secondsBefore)
	return ranked{g, score - before}, err
}

func (c *contest) measure(cells *gathered, seconds float64) (float64, error) {
	c.result.Reset()
	c.result.Count = cells.weight
	if !c.metric.weightOnly {
		if err := cells.whole.Answer(c.cells.Spec.Kind, c.ask, &c.result); err != nil {
			return 0, err
		}
	}
	// A group that comes or goes has changed by all of its sum.
	if c.change && c.metric.amount && cells.weight == 0 {
		return 0, nil
	}
	return c.metric.read(sample{&c.result, seconds}), nil
}
