package model

// reach is the buckets that an origin's rows lie in, as a read has last found them. With it a read passes
// over the origins outside its range.
type reach struct {
	// wide is fine in whole cells of the coarsest level.
	fine, wide Span
}

var unknownReach = reach{AllBuckets, AllBuckets}

// era is the same at two times if a spec keeps the same cells at both.
type era struct {
	spec   *Spec
	oldest [MaxLevels]int64
}

func eraOf(spec *Spec, nowMs int64) era {
	e := era{spec: spec}
	for level, ms := range spec.retainMs {
		if ms != forever {
			e.oldest[level] = spec.Grid.BucketAt(nowMs - ms)
		}
	}
	return e
}

// ageReaches forgets those that expiry has changed. It reports false for a time that is already past.
func (s *Summary) ageReaches(nowMs int64) bool {
	now := eraOf(s.Spec, nowMs)
	if now == s.era {
		return true
	}
	if now.spec == s.era.spec && nowMs < s.eraMs {
		return false
	}
	for i, c := range s.all {
		if now.spec != s.era.spec || s.expiresWithin(s.reaches[i].wide, c.Levels, nowMs) {
			s.reaches[i] = unknownReach
		}
	}
	s.era, s.eraMs = now, nowMs
	return true
}

func (s *Summary) expiresWithin(buckets Span, levels Levels, nowMs int64) bool {
	before, after := s.Spec.Horizons(levels, s.eraMs), s.Spec.Horizons(levels, nowMs)
	for level := range levels.Top() + 1 {
		if !levels.Slots(level, buckets).Intersect(Span{before[level], after[level]}).Empty() {
			return true
		}
	}
	return false
}

// inRange returns the origins that may have rows in a filter's range, and those of the first and the last row.
func (s *Summary) inRange(filter Filter) (origins []*Contribution) {
	first, last, all := -1, -1, Span{AllBuckets.To, AllBuckets.From}
	for i, r := range s.reaches {
		if r == unknownReach || r.fine.Empty() {
			continue
		}
		if r.fine.From < all.From {
			first, all.From = i, r.fine.From
		}
		if r.fine.To > all.To {
			last, all.To = i, r.fine.To
		}
	}
	for i, r := range s.reaches {
		span := r.fine
		if filter.AmongCopies {
			span = r.wide
		}
		if (span.From < filter.Span.To && span.To > filter.Span.From) || i == first || i == last {
			origins = append(origins, s.all[i])
		}
	}
	return origins
}

// Learn notes the reach of the origins whose parts were made from some captures.
func (s *Summary) Learn(captures []Capture, parts []Part) {
	for i, capture := range captures {
		if capture.unlearned == nil || capture.era != s.era {
			continue
		}
		if at, found := s.search(parts[i].Origin); found && s.all[at] == capture.unlearned {
			s.reaches[at] = reach{parts[i].Span, parts[i].Levels.Widen(parts[i].Span)}
		}
	}
}

// Unlearned reports whether Learn would note anything of the capture.
func (c Capture) Unlearned() bool { return c.unlearned != nil }
