package counters

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The hashes collide in part and in full, which real ones do too seldom to be tested.
func TestTableAgreesWithAListUnderCollidingHashes(t *testing.T) {
	for capacity := 1; capacity <= 20; capacity++ {
		random := rand.New(rand.NewPCG(uint64(capacity), 0))
		table, list := New(capacity), []Entry{}
		for range 2000 {
			key := random.IntN(40)
			e := Entry{Exactly(random.Uint64N(3)), strings.Repeat(strconv.Itoa(key)+" ", key), uint64(key%3)<<32 | uint64(key%4)<<24 | uint64(key%2+255)}
			at := slices.IndexFunc(list, func(other Entry) bool { return other.Item == e.Item })
			c := table.Find(e.Item, e.Hash)
			switch {
			case (c != nil) != (at >= 0):
				t.Fatalf("capacity %d: found %v for %q, which is at %d in the list", capacity, c, e.Item, at)
			case c != nil:
				c.Add(1)
				list[at].Add(1)
			case !table.Full():
				table.Insert(e.Item, e.Hash, e.Counts)
				list = append(list, e)
			default:
				slices.SortFunc(list, evictionOrder)
				if got := table.Smallest(); string(table.item(got)) != list[0].Item || got.Counts != list[0].Counts {
					t.Fatalf("capacity %d: smallest is %+v, want %+v", capacity, got, list[0])
				}
				e.Add(list[0].High)
				table.ReplaceSmallest(e.Item, e.Hash, e.Counts)
				list[0] = e
			}
		}
	}
}

func evictionOrder(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.High, b.High), cmp.Compare(a.Hash>>32, b.Hash>>32), cmp.Compare(a.Item, b.Item))
}

func TestItemsWithOneHashThatDifferInOneByteAreKeptApart(t *testing.T) {
	for length := 1; length <= 2*inlineBytes; length++ {
		table, plain := New(length+1), strings.Repeat("a", length)
		table.Insert(plain+"a", 0, Exactly(0))
		for at := range length {
			table.Insert(plain[:at]+"b"+plain[at+1:], 0, Exactly(uint64(at+1)))
		}
		for at := range length {
			if c := table.Find(plain[:at]+"b"+plain[at+1:], 0); c == nil || c.Low != uint64(at+1) {
				t.Errorf("length %d, byte %d: found %+v", length, at, c)
			}
		}
		if c := table.Find(plain, 0); c != nil {
			t.Errorf("length %d: found %+v for an absent item", length, c)
		}
	}
}

func TestAbandonedTextIsReclaimed(t *testing.T) {
	table := New(1)
	table.Insert("", 0, Exactly(1))
	for length := 1; length <= MaxItemBytes; length++ {
		table.Smallest()
		table.ReplaceSmallest(strings.Repeat("x", length), 0, Exactly(1))
	}
	if got := table.HeapBytes(); got > 3*MaxItemBytes {
		t.Errorf("one counter holds %d bytes", got)
	}
}
