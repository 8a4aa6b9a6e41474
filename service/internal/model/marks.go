package model

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
)

// maxMarkedSets keeps a mark within one message of NATS.
const maxMarkedSets = 1 << 15

// MarkName tells a mark from all others.
type MarkName struct {
	Origin Origin
	ID     uint64
}

// Compare keeps the marks of one origin together.
func (n MarkName) Compare(other MarkName) int {
	return cmp.Or(n.Origin.Compare(other.Origin), cmp.Compare(n.ID, other.ID))
}

// Mark says which cells of an origin have been erased. It never changes.
type Mark struct {
	MarkName
	buckets Span
	// labelSets has the hash of each, in order. With none it stands for all.
	labelSets []uint64
}

func newMark(origin Origin, buckets Span, labelSets []uint64) *Mark {
	content := binary.LittleEndian.AppendUint64(slices.Clone(origin[:]), uint64(buckets.From))
	content = binary.LittleEndian.AppendUint64(content, uint64(buckets.To))
	for _, hash := range labelSets {
		content = binary.LittleEndian.AppendUint64(content, hash)
	}
	return &Mark{MarkName{origin, xxh3.Hash(content)}, buckets, labelSets}
}

// MarksOn returns marks on some buckets of an origin, for the label sets with the given hashes or, with none, for all.
func MarksOn(origin Origin, buckets Span, labelSets []uint64) (marks Marks) {
	if len(labelSets) == 0 {
		return Marks{newMark(origin, buckets, nil)}
	}
	slices.Sort(labelSets)
	for some := range slices.Chunk(labelSets, maxMarkedSets) {
		marks = append(marks, newMark(origin, buckets, some))
	}
	return marks.With(nil)
}

// HashOf returns what the origin's marks know a label set by.
func (o Origin) HashOf(labels LabelSet) uint64 {
	return xxh3.HashStringSeed(string(labels), binary.LittleEndian.Uint64(o[:]))
}

// Proto returns the mark's stored form.
func (m *Mark) Proto() *storev1.Mark {
	return &storev1.Mark{Origin: m.Origin[:], From: m.buckets.From, To: m.buckets.To, LabelSets: m.labelSets}
}

// MarksOf reads the stored form of some marks.
func MarksOf(messages ...*storev1.Mark) (marks Marks, err error) {
	for _, message := range messages {
		origin, err := OriginOf(message.GetOrigin())
		buckets, hashes := Span{message.GetFrom(), message.GetTo()}, message.GetLabelSets()
		if err != nil || buckets.Empty() || len(hashes) > maxMarkedSets || !slices.IsSorted(hashes) {
			return nil, errors.New("it has a mark that no erase can leave")
		}
		marks = append(marks, newMark(origin, buckets, hashes))
	}
	return marks.With(nil), nil
}

// Marks is ordered by name, and has each at most once. It never changes.
type Marks []*Mark

// With returns the marks and some more, which may be in any order.
func (m Marks) With(more Marks) Marks {
	all := slices.Concat(m, more)
	slices.SortFunc(all, func(a, b *Mark) int { return a.Compare(b.MarkName) })
	return slices.CompactFunc(all, func(a, b *Mark) bool { return a.MarkName == b.MarkName })
}

// Without returns those marks that are not among some others.
func (m Marks) Without(others Marks) Marks {
	return slices.DeleteFunc(slices.Clone(m), func(mark *Mark) bool {
		_, found := slices.BinarySearchFunc(others, mark.MarkName, (*Mark).Compare)
		return found
	})
}

// On returns the marks on one origin.
func (m Marks) On(origin Origin) Marks {
	first, _ := slices.BinarySearchFunc(m, MarkName{Origin: origin}, (*Mark).Compare)
	m = m[first:]
	return m[:sort.Search(len(m), func(i int) bool { return m[i].Origin != origin })]
}

// Protos returns the stored form of each.
func (m Marks) Protos() (messages []*storev1.Mark) {
	for _, mark := range m {
		messages = append(messages, mark.Proto())
	}
	return messages
}

// Bytes returns about how much memory the marks take.
func (m Marks) Bytes() (bytes int) {
	const markOverhead = 96
	for _, mark := range m {
		bytes += markOverhead + 8*len(mark.labelSets)
	}
	return bytes
}

// Eraser is the marks on one origin, with its levels.
type Eraser struct {
	marks  Marks
	levels Levels
}

// Eraser returns the marks on an origin.
func (m Marks) Eraser(h History) Eraser { return Eraser{m.On(h.Origin), h.Levels} }

// Buckets covers all that the marks name.
func (e Eraser) Buckets() (buckets Span) {
	for _, mark := range e.marks {
		buckets = buckets.Union(mark.buckets)
	}
	return buckets
}

// Touches is false if no cell is erased in some slots of one level.
func (e Eraser) Touches(slots Span) bool {
	buckets := e.levels.Buckets(slots)
	return slices.ContainsFunc(e.marks, func(mark *Mark) bool { return !mark.buckets.Intersect(buckets).Empty() })
}

// Erases reports whether a cell is erased.
func (e Eraser) Erases(key CellKey) bool {
	if len(e.marks) == 0 {
		return false
	}
	buckets, hash := e.levels.Buckets(BucketSpan(key.Bucket)), e.marks[0].Origin.HashOf(key.Labels)
	return slices.ContainsFunc(e.marks, func(mark *Mark) bool {
		_, named := slices.BinarySearch(mark.labelSets, hash)
		return (named || len(mark.labelSets) == 0) && !mark.buckets.Intersect(buckets).Empty()
	})
}
