package service_test

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// This file is the model test's oracle: lists of rows, and the rules for which of them a node holds.

type modelLabels struct{ route, class string }

type modelRow struct {
	at time.Time
	modelLabels
	// value is a whole number, so that sums are exact. As text it is the row's item.
	value int
}

// timeRange excludes its end.
type timeRange struct{ from, to time.Time }

var allTime = timeRange{time.Unix(0, 0), time.Unix(1<<32, 0)}

func bucketAt(t time.Time, width time.Duration) timeRange {
	return timeRange{t.Truncate(width), t.Truncate(width).Add(width)}
}

func (r timeRange) holds(t time.Time) bool { return !t.Before(r.from) && t.Before(r.to) }

func (r timeRange) meets(other timeRange) bool { return r.holds(other.from) || other.holds(r.from) }

func (r timeRange) union(other timeRange) timeRange {
	return timeRange{earlier(r.from, other.from), slices.MaxFunc([]time.Time{r.to, other.to}, time.Time.Compare)}
}

func (r timeRange) length() time.Duration { return r.to.Sub(r.from) }

// widen returns the whole buckets that the range meets. An open end stays open.
func (r timeRange) widen(width time.Duration) timeRange {
	if r.to.Before(allTime.to) {
		r.to = bucketAt(r.to.Add(-1), width).to
	}
	return timeRange{r.from.Truncate(width), r.to}
}

func (r timeRange) String() string {
	return fmt.Sprintf("[%s, %s)", r.from.UTC().Format(time.DateTime), r.to.UTC().Format(time.DateTime))
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func passing[T any](all []T, passes func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !passes(item) })
}

type modelOrigin struct {
	id string
	// widths are those of its levels, finest first.
	widths []time.Duration
}

// heldRow is a row as one level of its origin has it.
type heldRow struct {
	modelRow
	// serial numbers all the rows of a world.
	serial int
	origin *modelOrigin
	level  int
}

func (r heldRow) bucket() timeRange { return bucketAt(r.at, r.origin.widths[r.level]) }

// counts is true of one level for each row, since the coarsest has them all.
func (r heldRow) counts() bool { return r.level == len(r.origin.widths)-1 }

// modelSize is what describe, alter and erase report of some rows.
type modelSize struct{ Count, Cells uint64 }

func sizeOf(rows []heldRow) modelSize {
	cells := map[heldRow]bool{}
	for _, r := range rows {
		cells[heldRow{modelRow: modelRow{at: r.bucket().from, modelLabels: r.modelLabels}, origin: r.origin, level: r.level}] = true
	}
	return modelSize{uint64(len(passing(rows, heldRow.counts))), uint64(len(cells))}
}

type modelMark struct {
	origin *modelOrigin
	timeRange
	// labelSets is empty for all.
	labelSets []modelLabels
}

func (m modelMark) erases(r heldRow) bool {
	return r.origin == m.origin && m.holds(r.at) && (len(m.labelSets) == 0 || slices.Contains(m.labelSets, r.modelLabels))
}

// holdings are what a node or a snapshot holds. The slices never change.
type holdings struct {
	rows  []heldRow
	marks []*modelMark
}

func (h holdings) erases(r heldRow) bool {
	return slices.ContainsFunc(h.marks, func(m *modelMark) bool { return m.erases(r) })
}

// with returns every row that either has, and that neither has erased.
func (h holdings) with(other holdings) holdings {
	compare := func(a, b heldRow) int { return cmp.Or(a.serial-b.serial, a.level-b.level) }
	h.marks = slices.Concat(h.marks, passing(other.marks, func(m *modelMark) bool { return !slices.Contains(h.marks, m) }))
	h.rows = slices.Concat(h.rows, other.rows)
	slices.SortFunc(h.rows, compare)
	h.rows = slices.DeleteFunc(slices.CompactFunc(h.rows, func(a, b heldRow) bool { return compare(a, b) == 0 }), h.erases)
	return h
}

// counted returns each row once.
func (h holdings) counted() (rows []modelRow) {
	for _, r := range h.rows {
		if r.counts() {
			rows = append(rows, r.modelRow)
		}
	}
	return rows
}

// coarse returns the buckets that cannot be split, since the level below lacks some of their rows.
func (h holdings) coarse() (buckets []timeRange) {
	type bucket struct {
		origin *modelOrigin
		level  int
		from   int64
	}
	of := func(r heldRow, level int) bucket {
		return bucket{r.origin, level, r.at.Truncate(r.origin.widths[level]).Unix()}
	}
	lacking := map[bucket]int{}
	for _, r := range h.rows {
		lacking[of(r, r.level)]++
		if !r.counts() {
			lacking[of(r, r.level+1)]--
		}
	}
	for _, r := range passing(h.rows, heldRow.counts) {
		for r.level > 0 && lacking[of(r, r.level)] == 0 {
			r.level--
		}
		if r.level > 0 && !slices.Contains(buckets, r.bucket()) {
			buckets = append(buckets, r.bucket())
		}
	}
	return buckets
}

// modelLevel keeps its rows for ever if retain is 0.
type modelLevel struct{ width, retain time.Duration }

// modelPolicy is a spec's levels, finest first.
type modelPolicy []modelLevel

func (p modelPolicy) widths() (widths []time.Duration) {
	for _, level := range p {
		widths = append(widths, level.width)
	}
	return widths
}

// oldest returns the time before which the policy drops one level of an origin that has the given widths.
func (p modelPolicy) oldest(widths []time.Duration, level int, now time.Time) time.Time {
	applying, unit := p, widths[level]
	if level+1 < len(widths) {
		applying = passing(p, func(l modelLevel) bool { return l.width <= widths[level] })
		unit = widths[level+1]
	}
	if retain := applying[len(applying)-1].retain; retain > 0 {
		return now.Add(-retain).Truncate(unit)
	}
	return allTime.from
}

// formerPolicy is one that was altered. First lies in the oldest bucket that the summary had held.
type formerPolicy struct {
	modelPolicy
	until, first time.Time
}

func (f formerPolicy) closed(widths []time.Duration, level int, at time.Time) bool {
	oldest := f.oldest(widths, level, f.until)
	return f.first.Before(oldest) && at.Before(oldest)
}

// modelSummary is all that a node should know of its summary.
type modelSummary struct {
	holdings
	policy modelPolicy
	former []formerPolicy
	// own is nil until the origin that takes the writes has a row.
	own *modelOrigin
	// firsts has the oldest rows that were ever held, but for erased and forgotten ones. EverFirst counts those too.
	firsts    []heldRow
	everFirst time.Time
}

func (s *modelSummary) keepsLevel(widths []time.Duration, level int, at time.Time) bool {
	return !at.Before(s.policy.oldest(widths, level, time.Now())) &&
		!slices.ContainsFunc(s.former, func(f formerPolicy) bool { return f.closed(widths, level, at) })
}

func (s *modelSummary) keeps(r heldRow) bool { return s.keepsLevel(r.origin.widths, r.level, r.at) }

// accepts reports whether a write of a row counts.
func (s *modelSummary) accepts(r modelRow) bool {
	return s.keepsLevel(s.policy.widths(), len(s.policy)-1, r.at) &&
		!slices.ContainsFunc(s.former, func(f formerPolicy) bool { return f.closed(f.widths(), len(f.modelPolicy)-1, r.at) })
}

func (s *modelSummary) expire() { s.rows = passing(s.rows, s.keeps) }

// take adds the marks, and those of the rows that the summary keeps.
func (s *modelSummary) take(offered holdings) {
	offered.rows = passing(offered.rows, s.keeps)
	for _, r := range offered.rows {
		s.everFirst = earlier(s.everFirst, r.bucket().to.Add(-1))
	}
	s.holdings = s.with(offered)
	firsts := slices.DeleteFunc(slices.Concat(s.firsts, s.rows), s.erases)
	slices.SortStableFunc(firsts, func(a, b heldRow) int { return a.bucket().to.Compare(b.bucket().to) })
	s.firsts = firsts[:min(len(firsts), 100)]
	if slices.ContainsFunc(s.marks, func(m *modelMark) bool { return m.origin == s.own }) {
		s.own = nil
	}
}

func (s *modelSummary) forget(origin *modelOrigin) {
	other := func(r heldRow) bool { return r.origin != origin }
	s.rows = passing(s.rows, other)
	s.firsts = passing(s.firsts, other)
}

// canAlter is false if what an alter closes depends on erased or forgotten rows, which is left open.
func (s *modelSummary) canAlter() bool {
	undecided := timeRange{s.everFirst, allTime.to}
	if len(s.firsts) > 0 {
		undecided.to = s.firsts[0].bucket().to.Add(-1)
	}
	for _, level := range s.policy {
		for _, width := range modelWidths {
			if level.retain > 0 && undecided.holds(time.Now().Add(-level.retain).Truncate(width).Add(-1)) {
				return false
			}
		}
	}
	return true
}

func (s *modelSummary) alter(policy modelPolicy) {
	if !slices.Equal(policy.widths(), s.policy.widths()) {
		s.own = nil
	}
	if !slices.Equal(policy, s.policy) {
		s.former = slices.Concat(s.former, []formerPolicy{{s.policy, time.Now(), s.everFirst}})
	}
	s.policy = policy
	s.expire()
}
