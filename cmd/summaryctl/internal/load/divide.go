package load

import (
	"strconv"

	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/wire"
)

// send gives each node its rows of a batch.
func (r *reader) send(file *openFile, batch *rows.Batch) {
	shares := len(r.Servers())
	hands := []wire.Batch{batch.Encoded}
	if shares > 1 {
		hands = batch.Encoded.Deal(0, batch.Rows, shares)
	}
	// cut returns the rows of the batch from the first on, one in each turn.
	cut := func(first int) *parcel {
		p := r.newParcel()
		p.file, p.batch = file.name, batch
		p.first, p.step = first, shares
		p.rows = wire.Share(first, batch.Rows, shares)
		if first < shares {
			p.Update.Batch = hands[first]
		} else { // The node has counted the start of its share.
			p.Update.Batch = batch.Encoded.Deal(first, batch.Rows, shares)[0]
		}
		return p
	}
	if file.place != nil {
		r.sendShares(file.place, batch, cut)
	} else {
		for first := range min(shares, batch.Rows) {
			p := cut(first)
			p.node = (int(r.turn) + first) % shares
			p.Update.Request.RequestId = r.idPrefix + strconv.Itoa(r.made)
			r.parcels <- p
		}
	}
	r.turn = uint32((int(r.turn) + batch.Rows) % shares)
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
	request := rows.Update.Request
	request.Producer, request.File, request.Run = r.producer.name, p.file(s), r.run
	request.Offset, request.Cursor = s.offset, c.encode()
	rows.node = s.node
	s.offset += uint64(rows.rows)
	s.stored = c
	return rows
}
