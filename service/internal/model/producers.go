package model

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/summaryd/summaryd/service/internal/fault"
)

// Home names the node where producers began. A restore keeps it, so the same producer goes on in the
// restored node's new origins. In format 1 each summary was a home, named by its own origin.
type Home = Origin

// Writer is the summary that an origin was written in. It is zero for an origin that was last written
// in format 1, whose places did not travel with it.
type Writer struct {
	Home Home
	// Name is the hash of the summary's name.
	Name uint64
}

// NewWriter returns the Writer of a summary.
func NewWriter(home Home, name string) Writer { return Writer{Home: home, Name: xxh3.HashString(name)} }

// Home returns where an origin's producers began.
func (h History) Home() Home { return cmp.Or(h.Writer.Home, h.Origin) }

// shares reports whether a source means the same rows in two summaries of one home. A file does.
// Programs often give one producer's name to the different rows that they send to each summary.
func (w Writer) shares(source Source, other Writer) bool {
	return source.File != "" || w.Name == other.Name
}

// Ledger is the places of one origin.
type Ledger struct {
	History
	Places Places
}

// Lineage is the origins that tell where the producers of a summary left off: its own, and the others
// that began on its node.
type Lineage struct {
	// Own has the summary's Writer, even if it has no places.
	Own     Ledger
	Earlier []Ledger
}

// Lineage returns the summary's own ledger, and those of the origins of some homes. It is valid until
// the summary changes.
func (s *Summary) Lineage(homes map[Home]bool) Lineage {
	lineage := Lineage{Own: Ledger{s.own.History, s.own.ledger.places}}
	for home := range homes {
		for _, c := range s.byHome[home] {
			if len(c.ledger.places) > 0 {
				lineage.Earlier = append(lineage.Earlier, Ledger{c.History, c.ledger.places})
			}
		}
	}
	slices.SortFunc(lineage.Earlier, func(a, b Ledger) int { return a.Origin.Compare(b.Origin) })
	return lineage
}

// Position is where a source left off.
type Position struct {
	// Place is nil if it has sent nothing.
	*Place
	// Origin holds its last rows. Inherited says that this is not the summary's own.
	Origin    Origin
	Inherited bool
}

// Find returns a source's furthest place.
func (l Lineage) Find(source Source, nowMs int64) (furthest Position) {
	if own := l.Own.Places.Find(source); own != nil && !own.Idle(nowMs) {
		furthest = Position{Place: own, Origin: l.Own.Origin}
	}
	for _, earlier := range l.Earlier {
		place := earlier.Places.Find(source)
		if place != nil && !place.Idle(nowMs) && l.Own.Writer.shares(source, earlier.Writer) {
			furthest = furthest.Or(Position{Place: place, Origin: earlier.Origin, Inherited: true})
		}
	}
	return furthest
}

// Or returns the position from which a source goes on, given another that it has in an earlier origin.
func (p Position) Or(earlier Position) Position {
	switch {
	case earlier.Place == nil:
		return p
	case p.Place == nil:
		return earlier
	case p.StartsWith(earlier.FirstRow):
		if earlier.Offset > p.Offset {
			return earlier
		}
	case p.Inherited && earlier.SeenMs > p.SeenMs:
		return earlier // It started over, with other rows.
	}
	return p
}

// Of returns the positions of a producer and its files, in order.
func (l Lineage) Of(producer string, nowMs int64) (positions []Position) {
	all := slices.Clone(l.Own.Places.Of(producer))
	for _, earlier := range l.Earlier {
		all = append(all, earlier.Places.Of(producer)...)
	}
	all.Sort()
	for _, place := range slices.CompactFunc(all, func(a, b *Place) bool { return a.Source == b.Source }) {
		if position := l.Find(place.Source, nowMs); position.Place != nil {
			positions = append(positions, position)
		}
	}
	return positions
}

// Check refuses to go on from a place that may be behind its origin's rows.
func (p Position) Check(summary string) error {
	if p.Place == nil || !p.Unsure {
		return nil
	}
	return fault.New(fault.ProducerRestored, "origin %s may hold rows of producer %q past the %d that are on record, as it was restored or "+
		"merged from the first release's format; run `summaryctl forget %s %[1]s` here and on each node that has merged it, then load "+
		"that origin's input again; or send only new rows, under a new producer name", p.Origin, p.Producer, p.Offset, summary)
}

// Advance records a place in the summary's own origin.
func (s *Summary) Advance(place Place) {
	place.Version = s.own.Version
	s.own.ledger.put(&place)
}

// Producers counts the own origin's places that are not those of files.
func (s *Summary) Producers() int { return len(s.own.ledger.places) - s.own.ledger.files }

// DropIdleProducers forgets the own origin's producers that have sent nothing for a long time.
func (s *Summary) DropIdleProducers(nowMs int64) { s.own.ledger.dropIdle(nowMs) }

// succeeding returns the places of an origin, once a copy takes the place of the one that is held.
func (l Ledger) succeeding(held Ledger) Ledger {
	if l.Writer != (Writer{}) || held.Writer == (Writer{}) {
		return l
	}
	// The copy has more rows, and does not say whose.
	l.Writer = held.Writer
	for _, place := range held.Places {
		unsure := *place
		unsure.Unsure, unsure.Version = true, l.Version
		l.Places = append(l.Places, &unsure)
	}
	return l
}

// updated returns the places with the changed ones of a later ledger, less those that its writer has forgotten since.
func (p Places) updated(later Ledger) Places {
	l := newLedger(p)
	for _, place := range later.Places {
		l.put(place)
	}
	l.dropIdle(later.ChangedMs)
	return l.places
}

// Since returns the places that are not among some earlier ones, and the sources that have none any more.
func (p Places) Since(earlier Places) (changed Places, forgotten []Source) {
	for _, place := range p {
		if len(earlier) > 0 && earlier[0] == place {
			earlier = earlier[1:]
			continue
		}
		for ; len(earlier) > 0 && earlier[0].Compare(place.Source) <= 0; earlier = earlier[1:] {
			if earlier[0].Source != place.Source {
				forgotten = append(forgotten, earlier[0].Source)
			}
		}
		changed = append(changed, place)
	}
	for _, place := range earlier {
		forgotten = append(forgotten, place.Source)
	}
	return changed, forgotten
}
