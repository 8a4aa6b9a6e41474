package blocks

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// block is an index's entry for one block.
type block struct {
	id                 uint64
	first              key
	span               model.Span
	stamp              uint64
	bytes, recordBytes int
}

// index is what the blocks of a stretch hold.
type index struct {
	blocks []block
	totals model.Totals
}

func (x *index) ids() []uint64 {
	ids := make([]uint64, len(x.blocks))
	for i, b := range x.blocks {
		ids[i] = b.id
	}
	return ids
}

func (x *index) tally() model.Tally {
	tally := make(model.Tally, len(x.totals))
	for _, total := range x.totals {
		tally[total.Slot] = total.Total
	}
	return tally
}

func (s *Store) index(id uint64) (*index, error) {
	if x := s.cache.get(id).index; x != nil {
		return x, nil
	}
	data, err := s.read(id)
	if err != nil {
		return nil, err
	}
	var message storev1.StretchIndex
	err = proto.Unmarshal(data, &message)
	totals, whole := model.TotalsOf(message.GetBucketSteps(), message.GetCells(), message.GetWeights())
	if err != nil || !whole {
		return nil, errMalformed
	}
	x := &index{blocks: make([]block, len(message.GetBlocks())), totals: totals}
	for i, b := range message.GetBlocks() {
		x.blocks[i] = block{
			id: b.GetId(), first: key{model.CellKey{Labels: model.LabelSet(b.GetLabels()), Bucket: b.GetBucket()}, b.GetPage()},
			span: model.Span{From: b.GetFrom(), To: b.GetTo()}, stamp: b.GetStamp(), bytes: int(b.GetBytes()), recordBytes: int(b.GetRecordBytes()),
		}
	}

	const blockBytes, bucketBytes = 80, 24
	s.cache.put(cached{id: id, index: x, bytes: len(data) + blockBytes*len(x.blocks) + bucketBytes*len(x.totals)})
	return x, nil
}

// putStretch stores the index of some blocks that hold the given cells.
func (w *Writer) putStretch(blocks []block, tally model.Tally) (s stretch, err error) {
	var message storev1.StretchIndex
	for _, b := range blocks {
		message.Blocks = append(message.Blocks, &storev1.Block{
			Id: b.id, Labels: []byte(b.first.Labels), Bucket: b.first.Bucket, Page: b.first.page,
			From: b.span.From, To: b.span.To, Stamp: b.stamp, Bytes: uint64(b.bytes), RecordBytes: uint64(b.recordBytes),
		})
		s.size.DiskBytes += b.bytes
		s.recordBytes += b.recordBytes
		s.stamp = max(s.stamp, b.stamp)
	}
	totals := tally.Totals()
	message.BucketSteps, message.Cells, message.Weights = totals.Columns()
	span, size := totals.Sum()
	s.span, s.size = span, s.size.Plus(size)
	data, err := proto.Marshal(&message)
	if err != nil {
		return s, err
	}
	id, bytes, err := w.put(data)
	s.index = id
	s.size.DiskBytes += bytes
	return s, err
}
