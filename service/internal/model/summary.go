package model

import "slices"

// originOverhead is the memory of an origin that has no cell there.
const originOverhead = 1024

// Summary is a set of contributions under one spec. It is not safe for concurrent use; its views are.
// A write costs the same however many origins it has.
type Summary struct {
	Spec *Spec
	// Marks have been applied to the contributions. AddMarks changes them.
	Marks Marks
	// Dropped covers the first buckets of the origins that were dropped once they had no cells.
	Dropped Span
	// Hold is nil unless the summary is sent to an upstream.
	Hold *Hold

	own *Contribution
	// all is ordered by origin, and includes own. reaches has an entry for each, as of era.
	all     []*Contribution
	reaches []reach
	era     era
	eraMs   int64
	// load and byHome are those of the others.
	load   Size
	byHome map[Home][]*Contribution

	markBytes              int
	changes, expiredChange uint64
}

// NewSummary returns a summary of the given contributions whose updates go to the origin own.
func NewSummary(spec *Spec, own Origin, writer Writer, contributions ...*Contribution) *Summary {
	s := &Summary{Spec: spec, byHome: map[Home][]*Contribution{}}
	for _, c := range contributions {
		if c.Origin == own {
			s.own = c
		}
		s.Put(c)
	}
	if s.own == nil {
		s.own = NewContribution(Ledger{History: History{Origin: own}})
		s.Put(s.own)
	}
	s.own.Writer, s.own.Levels = writer, spec.Levels
	return s
}

// Own returns the history of the origin that the summary's updates go to.
func (s *Summary) Own() History { return s.own.History }

// Successor returns the contribution in which the summary would go on, under a spec, if it were sealed.
// The sealed origin tells where producers left off, unless it has no rows and so is not kept.
func (s *Summary) Successor(origin Origin, spec *Spec) *Contribution {
	next := Ledger{History: History{Origin: origin, Writer: s.own.Writer, Levels: spec.Levels}}
	if s.own.Version == 0 {
		next.Places = s.own.ledger.view()
	}
	return NewContribution(next)
}

// Seal sends later updates to a successor.
func (s *Summary) Seal(successor *Contribution) {
	sealed := s.own
	sealed.endBacklog() // Its load must not change once it is counted.
	s.Forget(sealed.Origin)
	s.own = successor
	s.Put(successor)
	if sealed.Version > 0 {
		s.Put(sealed)
	}
}

func (s *Summary) search(origin Origin) (int, bool) {
	return slices.BinarySearchFunc(s.all, origin, func(c *Contribution, o Origin) int { return c.Origin.Compare(o) })
}

// Find returns an origin's contribution, or nil.
func (s *Summary) Find(origin Origin) *Contribution {
	if i, found := s.search(origin); found {
		return s.all[i]
	}
	return nil
}

// Put takes over a contribution, in place of any of the same origin.
func (s *Summary) Put(c *Contribution) {
	if i, found := s.search(c.Origin); found {
		s.uncount(s.all[i])
		s.all[i], s.reaches[i] = c, unknownReach
	} else {
		s.all = slices.Insert(s.all, i, c)
		s.reaches = slices.Insert(s.reaches, i, unknownReach)
	}
	s.count(c)
	s.changes++
}

// AddMarks notes marks that have been applied.
func (s *Summary) AddMarks(marks Marks) {
	if len(marks) > 0 {
		s.Marks = s.Marks.With(marks)
		s.markBytes = s.Marks.Bytes()
		s.changes++
	}
}

// Forget drops the contributions of some origins.
func (s *Summary) Forget(origins ...Origin) {
	gone := map[Origin]bool{}
	for _, origin := range origins {
		gone[origin] = true
	}
	kept := 0
	for i, c := range s.all {
		if gone[c.Origin] {
			s.uncount(c)
			continue
		}
		s.all[kept], s.reaches[kept] = c, s.reaches[i]
		kept++
	}
	s.all, s.reaches = slices.Delete(s.all, kept, len(s.all)), s.reaches[:kept]
}

// SetStored gives an origin what is left of its stored cells after expiry.
func (s *Summary) SetStored(c *Contribution, stored Stored) {
	s.uncount(c)
	c.SetStored(stored)
	s.count(c)
}

func (s *Summary) count(c *Contribution) {
	if c != s.own {
		s.load = s.load.Plus(c.Load())
		s.byHome[c.Home()] = append(s.byHome[c.Home()], c)
	}
}

func (s *Summary) uncount(c *Contribution) {
	if c == s.own {
		return
	}
	s.load = s.load.Minus(c.Load())
	home := c.Home()
	s.byHome[home] = slices.DeleteFunc(s.byHome[home], func(other *Contribution) bool { return other == c })
	if len(s.byHome[home]) == 0 {
		delete(s.byHome, home)
	}
}

// Load is the sum of its contributions'.
func (s *Summary) Load() Size {
	return s.load.Plus(s.own.Load()).Plus(Size{Bytes: s.markBytes + originOverhead*(len(s.all)-1)})
}

// WrittenOrigins counts the origins that have been written to.
func (s *Summary) WrittenOrigins() int {
	if s.own.Version == 0 {
		return len(s.all) - 1
	}
	return len(s.all)
}

// Apply adds an admitted batch's rows from the given one on, and returns how many had expired. Run and
// node say who writes.
func (s *Summary) Apply(batch *Batch, from int, run uint64, node string) (expired int) {
	own, version := s.own, s.own.Version
	own.expire(s.Spec.Held(own.Levels, s.HeldAsOf(batch.TrustedMs)))
	expired = own.apply(batch, from, run)
	if own.Version > version {
		own.Node, own.ChangedMs = node, batch.NowMs
		s.changes++
	}
	return expired
}

// OwnContribution returns the one that the summary's updates go to.
func (s *Summary) OwnContribution() *Contribution { return s.own }

// Contributions returns them all, by origin. It is valid until the summary changes.
func (s *Summary) Contributions() []*Contribution { return s.all }

// Expire frees the cells in memory that neither retention nor the hold keeps. It changes no version.
func (s *Summary) Expire(nowMs int64) {
	for _, c := range s.all {
		if c.head.Cells > 0 {
			s.uncount(c)
			c.expire(s.Spec.Held(c.Levels, s.HeldAsOf(nowMs)))
			s.count(c)
		}
	}
}

// Capture takes the origins, with those cells that a spec keeps at a time and that pass a filter. The own
// one may have no rows. The filter of a question leaves out origins that it cannot need.
func (s *Summary) Capture(spec *Spec, filter Filter, nowMs int64) []Capture {
	picks := filter.Fits != nil && !filter.FindsBusy && len(filter.Marks) == 0 && spec == s.Spec && spec.Grid.Timed() && s.ageReaches(nowMs)
	if !picks {
		return s.capture(s.all, spec, filter, nowMs)
	}
	origins := s.inRange(filter)
	captures := s.capture(origins, spec, filter, nowMs)
	for i, c := range origins {
		if at, _ := s.search(c.Origin); c != s.own && s.reaches[at] == unknownReach {
			captures[i].unlearned, captures[i].era = c, s.era
		}
	}
	return captures
}

// CaptureKin is Capture for the own origin, some others, and those that share a home with some ledgers.
// It also returns the load and the number of the rest.
func (s *Summary) CaptureKin(origins []Origin, ledgers []Ledger, filter Filter, nowMs int64) (_ []Capture, rest Size, others int) {
	kin, homes := []*Contribution{s.own}, map[Home]bool{}
	for _, origin := range origins {
		kin = append(kin, s.Find(origin))
	}
	for _, ledger := range ledgers {
		if kin = append(kin, s.Find(ledger.Origin)); !homes[ledger.Home()] {
			homes[ledger.Home()] = true
			kin = append(kin, s.byHome[ledger.Home()]...)
		}
	}
	kin = slices.DeleteFunc(kin, func(c *Contribution) bool { return c == nil })
	slices.SortFunc(kin, compareContributions)
	kin = slices.Compact(kin)
	rest = s.load.Plus(s.own.Load())
	for _, c := range kin {
		rest = rest.Minus(c.Load())
	}
	return s.capture(kin, s.Spec, filter, nowMs), rest, len(s.all) - len(kin)
}

func compareContributions(a, b *Contribution) int { return a.Origin.Compare(b.Origin) }

func (s *Summary) capture(origins []*Contribution, spec *Spec, filter Filter, nowMs int64) []Capture {
	filter = filter.seeking(spec).Applying(filter.Marks.Without(s.Marks))
	captures := make([]Capture, len(origins))
	for i, c := range origins {
		captures[i] = c.Capture(filter, spec.Horizons(c.Levels, nowMs))
		captures[i].part.Own = c == s.own
	}
	return captures
}
