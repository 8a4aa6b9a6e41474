package load

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// send gives each node its rows of a batch.
func (r *reader) send(file *openFile, batch *rows.Batch) error {
	shares := len(r.Servers())
	var whole summaryv1.Batch
	if shares > 1 {
		// The reader's batches hold their columns already encoded.
		if err := proto.Unmarshal(batch.Message().ProtoReflect().GetUnknown(), &whole); err != nil {
			return fmt.Errorf("divide the rows of %s: %w", file.name, err)
		}
	}
	// cut returns the rows of the batch from the first on, one in each turn.
	cut := func(first int) *parcel {
		p := r.newParcel()
		p.file, p.batch = file.name, batch
		p.first, p.step = first, shares
		p.rows = max(0, (batch.Rows-first+shares-1)/shares)
		switch {
		case shares == 1:
			p.request.Batch = batch.Message()
		case p.rows > 0:
			p.request.Batch = cutBatch(&whole, p)
		}
		return p
	}
	if file.place != nil {
		r.sendShares(file.place, batch, cut)
	} else {
		for first := range min(shares, batch.Rows) {
			p := cut(first)
			p.node = (int(r.turn) + first) % shares
			p.request.RequestId = r.idPrefix + strconv.Itoa(r.made)
			r.parcels <- p
		}
	}
	r.turn = uint32((int(r.turn) + batch.Rows) % shares)
	return nil
}

// sendShares moves a place over a batch. A share that is ahead gets only the rows that it lacks.
func (r *reader) sendShares(p *place, batch *rows.Batch, cut func(first int) *parcel) {
	before, shares := p.Rows, uint64(p.Deal.Shares)
	p.Rows += uint64(batch.Rows)
	p.Mark, p.Unended = batch.End, batch.Unended
	p.Stopped, p.Counted = false, r.began.UnixNano()
	for _, s := range p.shares {
		if s.stored.Mark.Length >= p.Mark.Length {
			continue
		}
		row := max(before, s.stored.Rows)
		row += (uint64(s.number) + shares - (row+uint64(p.Deal.Turn))%shares) % shares
		r.parcels <- r.stamp(cut(int(row-before)), p, s, p.cursor)
	}
}

// stamp numbers a parcel's rows in a share, and gives it the cursor that holds once they are counted.
func (r *reader) stamp(rows *parcel, p *place, s *share, c cursor) *parcel {
	request := rows.request
	request.Producer, request.File, request.Run = r.producer.name, p.file(s), r.run
	request.Offset, request.Cursor = s.offset, c.encode()
	rows.node = s.node
	s.offset += uint64(rows.rows)
	s.stored = c
	return rows
}

func cutBatch(whole *summaryv1.Batch, p *parcel) *summaryv1.Batch {
	part := &summaryv1.Batch{
		Rows:        uint32(p.rows),
		Values:      cutColumn(whole.GetValues(), p),
		Items:       cutColumn(whole.GetItems(), p),
		Weights:     cutColumn(whole.GetWeights(), p),
		TimesUnixMs: cutColumn(whole.GetTimesUnixMs(), p),
		Bins:        cutColumn(whole.GetBins(), p),
	}
	for _, label := range whole.GetLabels() {
		part.Labels = append(part.Labels, &summaryv1.LabelColumn{Name: label.GetName(), Values: cutColumn(label.GetValues(), p)})
	}
	return part
}

// cutColumn keeps a column that is absent, or whose one element applies to all rows.
func cutColumn[T any](column []T, p *parcel) []T {
	if len(column) <= 1 {
		return column
	}
	part := make([]T, p.rows)
	for row := range part {
		part[row] = column[p.first+row*p.step]
	}
	return part
}
