package model

// Hold keeps cells past their retention, out of sight, until they have been sent. They expire as if the
// clock stood at SentMs. The zero Hold keeps all.
type Hold struct {
	// Sent is the summary's count of changes when all of it was last sent, at SentMs.
	Sent   uint64
	SentMs int64
	// FloorMs is the time up to which cells expire even if they have not been sent.
	FloorMs int64
}

// Changes counts what has changed the summary's cells or marks, since it was made or loaded.
func (s *Summary) Changes() uint64 { return s.changes }

// NoteExpired says that the last change brought cells that had expired. All are kept until it has been sent.
func (s *Summary) NoteExpired() { s.expiredChange = s.changes }

// HeldAsOf returns the time by which cells are freed.
func (s *Summary) HeldAsOf(nowMs int64) int64 {
	switch {
	case s.Hold == nil:
		return nowMs
	case s.expiredChange > s.Hold.Sent:
		return min(nowMs, s.Hold.FloorMs)
	default:
		return min(nowMs, max(s.Hold.FloorMs, s.Hold.SentMs))
	}
}

// Held is Horizons for cells that are held as of an earlier time. An alter since then has closed only what had expired.
func (s *Spec) Held(levels Levels, asOfMs int64) Horizons { return s.horizons(levels, asOfMs, asOfMs) }

// Oldest returns a bucket before which no level keeps anything, but in a wider cell that reaches to it.
func (s *Spec) Oldest(asOfMs int64) int64 { return s.oldest(s.Grid, Levels{}, 0, asOfMs) }

// KeepsLike reports whether two specs of one summary drop the same cells.
func (s *Spec) KeepsLike(other *Spec) bool {
	return s.retention == other.retention && len(s.former) == len(other.former)
}

// ForUpstream returns the spec with no retention on its coarsest level.
func (s *Spec) ForUpstream() *Spec {
	kept := *s
	kept.message, kept.former = s.Proto(), nil
	top := s.Levels.Top()
	kept.retainMs[top] = forever
	if top == 0 {
		kept.message.Retain = nil
	} else {
		kept.message.Rollups[top-1].Retain = nil
	}
	return &kept
}
