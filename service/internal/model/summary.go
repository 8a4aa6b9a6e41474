package model

import "slices"

// Summary is a set of contributions under one spec. It is not safe for concurrent use; its views are.
type Summary struct {
	Spec *Spec
	// Marks have been applied to the contributions.
	Marks Marks
	own   *Contribution
	// all is ordered by origin, and includes own.
	all []*Contribution
}

// NewSummary returns a summary of the given contributions whose updates go to the origin own.
func NewSummary(spec *Spec, own Origin, writer Writer, contributions ...*Contribution) *Summary {
	s := &Summary{Spec: spec}
	for _, c := range contributions {
		s.Put(c)
	}
	s.SetOwn(own, writer)
	return s
}

// Own returns the history of the origin that the summary's updates go to.
func (s *Summary) Own() History { return s.own.History }

// SetOwn sends later updates to another origin.
func (s *Summary) SetOwn(origin Origin, writer Writer) {
	if s.Find(origin) == nil {
		s.Put(NewContribution(Ledger{History: History{Origin: origin}}))
	}
	s.own = s.Find(origin)
	s.own.Writer, s.own.Levels = writer, s.Spec.Levels
}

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
	if s.own.Version == 0 {
		s.Forget(s.own.Origin)
	}
	s.Put(successor)
	s.own = successor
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
		s.all[i] = c
	} else {
		s.all = slices.Insert(s.all, i, c)
	}
}

// Forget drops a merged contribution.
func (s *Summary) Forget(origin Origin) {
	s.all = slices.DeleteFunc(s.all, func(c *Contribution) bool { return c.Origin == origin })
}

// Load is the sum of its contributions'.
func (s *Summary) Load() (size Size) {
	for _, c := range s.all {
		size = size.Plus(c.Load())
	}
	return size.Plus(Size{Bytes: s.Marks.Bytes()})
}

// WrittenOrigins counts the origins that have been written to.
func (s *Summary) WrittenOrigins() int {
	if s.own.Version == 0 {
		return len(s.all) - 1
	}
	return len(s.all)
}

// Apply adds an admitted batch's rows from the given one on, and returns how many had expired.
func (s *Summary) Apply(batch *Batch, from int, run uint64) (expired int) {
	return s.own.apply(batch, from, run)
}

// OwnContribution returns the one that the summary's updates go to.
func (s *Summary) OwnContribution() *Contribution { return s.own }

// Contributions returns them all, by origin. It is valid until the summary changes.
func (s *Summary) Contributions() []*Contribution { return s.all }

// Expire frees the cells that retention no longer keeps. It changes no version.
func (s *Summary) Expire(nowMs int64) {
	for _, c := range s.all {
		if c.head.Cells > 0 {
			c.expire(s.Spec.Horizons(c.Levels, nowMs))
		}
	}
}

// Capture takes every origin, with those cells that a spec keeps at a time and that pass a filter. The
// own one may have no rows.
func (s *Summary) Capture(spec *Spec, filter Filter, nowMs int64) []Capture {
	filter = filter.seeking(spec).Applying(filter.Marks.Without(s.Marks))
	captures := make([]Capture, len(s.all))
	for i, c := range s.all {
		captures[i] = c.Capture(filter, spec.Horizons(c.Levels, nowMs))
		captures[i].part.Own = c == s.own
	}
	return captures
}
