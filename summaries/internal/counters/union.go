package counters

// Union sums entries by item. The zero value is empty.
type Union struct {
	Entries []Entry
	// places is probed linearly by the hash that an entry already has. Each holds the hash's upper
	// half and then the entry's index + 1, or 0 where it is free. It is at most half full.
	places []uint64
}

const firstPlaces = 16

// Add adds the counts of e to those of its item. The sums wrap, so a count may be a negative
// correction to something that is added later.
func (u *Union) Add(e Entry) {
	if 2*len(u.Entries) >= len(u.places) {
		u.grow()
	}
	place := u.find(&e)
	if *place == 0 {
		u.Entries = append(u.Entries, e)
		*place = e.Hash>>32<<32 | uint64(len(u.Entries))
		return
	}
	sum := &u.Entries[uint32(*place)-1]
	sum.Low += e.Low
	sum.Estimate += e.Estimate
	sum.High += e.High
}

// find returns the place of the entry's item, or the free one that it would take.
func (u *Union) find(e *Entry) *uint64 {
	mask := uint64(len(u.places) - 1)
	for at := e.Hash & mask; ; at = (at + 1) & mask {
		place := &u.places[at]
		if *place == 0 || *place>>32 == e.Hash>>32 && u.Entries[uint32(*place)-1].Item == e.Item {
			return place
		}
	}
}

func (u *Union) grow() {
	u.places = make([]uint64, max(firstPlaces, 2*len(u.places)))
	u.Entries = append(make([]Entry, 0, len(u.places)/2), u.Entries...)
	for i := range u.Entries {
		e := &u.Entries[i]
		*u.find(e) = e.Hash>>32<<32 | uint64(i+1)
	}
}
