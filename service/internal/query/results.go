package query

import (
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxResultBytes bounds what the count of results cannot: each repeats labels, quantiles and items.
const maxResultBytes = 64 << 20

// resultSwell is about how much larger a result is in memory than on the wire, that copy included.
const resultSwell = 6

// results gathers an answer, and gives up as soon as it is too large.
type results struct {
	query   *Query
	account *budget.Account
	// expected and advice are for the refusal.
	expected int
	advice   string

	list  []*summaryv1.Result
	bytes int
}

// addGroups gives each group one result.
func (r *results) addGroups(groups []ranked) error {
	if len(groups) > maxTotalPoints {
		return tooManyPoints(int64(len(groups)), maxTotalPoints, "the answer has %d groups, and the limit is %d; select fewer, group by fewer labels, or give a limit")
	}
	r.expected, r.advice = len(groups), "fewer groups, quantiles or items"
	for _, group := range groups {
		if err := r.add(r.query.newResult(group), &group.kept.whole, &group.kept.before().whole); err != nil {
			return err
		}
	}
	return nil
}

// addIntervals gives each group a result for each interval, empty or not.
func (r *results) addIntervals(kept standings) error {
	q, lines := r.query, len(kept.groups)
	if q.versus != 0 {
		lines *= 2
	}
	axis, err := q.interval.axis(q.Selection, kept.span, lines)
	if err != nil {
		return err
	}
	r.expected, r.advice = len(kept.groups)*axis.len(), "a longer interval, a shorter range or fewer groups"
	for _, group := range kept.groups {
		labels, earlier := q.labelMap(group.values), group.kept.before()
		for n, start := range axis.edges[:axis.len()] {
			result := axis.newResult(labels, n)
			result.SortValue = unlessGap(group.score)
			if err := r.add(result, group.kept.intervals.at(start), earlier.intervals.at(start)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *axis) newResult(labels map[string]string, n int) *summaryv1.Result {
	if a.grid.Timed() {
		return &summaryv1.Result{Labels: labels, Start: a.times[n], End: a.times[n+1]}
	}
	return &summaryv1.Result{Labels: labels, BinStart: new(a.grid.BinStart(a.edges[n])), BinEnd: new(a.grid.BinStart(a.edges[n+1]))}
}

func (r *results) add(result *summaryv1.Result, cells, earlier *model.Fold) error {
	if err := r.query.fill(result, cells, earlier); err != nil {
		return err
	}
	size := proto.Size(result)
	r.bytes += size
	if r.bytes > maxResultBytes {
		return tooLarge(r.expected, r.advice)
	}
	r.list = append(r.list, result)
	return r.account.Take(resultBytes + resultSwell*size)
}

func tooLarge(results int, advice string) error {
	return fault.New(fault.LimitExceeded, "the %d results are over the limit of %d MiB; ask for %s", results, maxResultBytes>>20, advice)
}

// fill fills in a result from its cells, and from those that they are compared with.
func (q *Query) fill(result *summaryv1.Result, cells, earlier *model.Fold) error {
	kind := q.Spec.Kind
	sketch, err := cells.Merged(kind)
	if err != nil {
		return err
	}
	if err := kind.Answer(sketch, q.Ask, result); err != nil || q.versus == 0 {
		return err
	}
	before, err := earlier.Merged(kind)
	if err != nil {
		return err
	}
	return q.compare(result, sketch, before)
}
