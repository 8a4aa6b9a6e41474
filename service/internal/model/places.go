package model

import (
	"cmp"
	"slices"
	"sort"
)

// How many files an origin remembers. Past either limit, the one that was sent longest ago goes.
const (
	maxFilesOfProducer = 10_000
	maxFiles           = 1_000_000
)

// Places is ordered by source, and has each at most once.
type Places []*Place

func (p Places) search(source Source) (int, bool) {
	return slices.BinarySearchFunc(p, source, (*Place).Compare)
}

// Find returns a source's place, or nil.
func (p Places) Find(source Source) *Place {
	if i, found := p.search(source); found {
		return p[i]
	}
	return nil
}

// Of returns the places of a producer and its files.
func (p Places) Of(producer string) Places {
	first, _ := p.search(Source{Producer: producer})
	p = p[first:]
	return p[:sort.Search(len(p), func(i int) bool { return p[i].Producer != producer })]
}

// Sort puts places of different sources in order.
func (p Places) Sort() {
	slices.SortFunc(p, func(a, b *Place) int { return a.Compare(b.Source) })
}

// oldestFile returns the file that was sent longest ago, other than spared.
func (p Places) oldestFile(spared *Place) (oldest *Place) {
	for _, place := range p {
		if place.File != "" && place != spared && place.SeenMs <= cmp.Or(oldest, place).SeenMs {
			oldest = place
		}
	}
	return oldest
}

// ledger is the places of one contribution.
type ledger struct {
	places Places
	// shared is set while a view may hold places, which must then be copied before it is changed.
	shared bool
	files  int
	bytes  int
	// unsaved has the sources that the next checkpoint must write or delete.
	unsaved map[Source]bool
}

func newLedger(places Places) ledger {
	l := ledger{places: places, shared: true, unsaved: map[Source]bool{}}
	for _, place := range places {
		l.count(place, 1)
	}
	return l
}

func (l *ledger) count(place *Place, sign int) {
	l.bytes += sign * place.bytes()
	if place.File != "" {
		l.files += sign
	}
}

func (l *ledger) view() Places {
	l.shared = true
	return l.places
}

func (l *ledger) unshare() {
	if l.shared {
		l.places = slices.Clone(l.places)
		l.shared = false
	}
}

// put records a place, and drops the file that it pushes over a limit.
func (l *ledger) put(place *Place) {
	l.unshare()
	l.count(place, 1)
	l.unsaved[place.Source] = true
	i, found := l.places.search(place.Source)
	if found {
		l.count(l.places[i], -1)
		l.places[i] = place
		return
	}
	l.places = slices.Insert(l.places, i, place)
	siblings := l.places.Of(place.Producer)
	if siblings[0].File == "" {
		siblings = siblings[1:]
	}
	switch {
	case len(siblings) > maxFilesOfProducer:
		l.drop(siblings.oldestFile(place))
	case l.files > maxFiles:
		l.drop(l.places.oldestFile(place))
	}
}

func (l *ledger) drop(place *Place) {
	i, _ := l.places.search(place.Source)
	l.places = slices.Delete(l.places, i, i+1)
	l.count(place, -1)
	l.unsaved[place.Source] = true
}

func (l *ledger) dropIdle(nowMs int64) {
	for _, place := range l.view() {
		if place.Idle(nowMs) {
			l.unshare()
			l.drop(place)
		}
	}
}

// changes returns the unsaved places, and the unsaved sources that have none any more.
func (l *ledger) changes() (put Places, dropped []Source) {
	for source := range l.unsaved {
		if place := l.places.Find(source); place != nil {
			put = append(put, place)
		} else {
			dropped = append(dropped, source)
		}
	}
	put.Sort()
	return put, dropped
}

// saved notes that some changes are on disk. What has changed again since stays unsaved.
func (l *ledger) saved(put Places, dropped []Source) {
	for _, place := range put {
		if l.places.Find(place.Source) == place {
			delete(l.unsaved, place.Source)
		}
	}
	for _, source := range dropped {
		if l.places.Find(source) == nil {
			delete(l.unsaved, source)
		}
	}
}
