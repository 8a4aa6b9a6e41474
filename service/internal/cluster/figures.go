package cluster

import (
	"errors"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// This file has both ends of what a node says of a summary, short of its cells.

func describe(held model.Holding) *peerv1.Pinned {
	pinned := &peerv1.Pinned{Spec: held.Spec.Proto(), Horizon: held.Horizon}
	for _, mark := range held.Marks {
		pinned.Marks = append(pinned.Marks, &peerv1.MarkName{Origin: mark.Origin[:], Id: mark.ID})
	}
	for _, part := range held.Parts {
		origin := &peerv1.PinnedOrigin{
			Contribution: part.Record(), Extents: spanMessages(part.Extents[:part.Levels.Top()+1]), Own: part.Own, Slots: spanMessages(part.Slots),
			Weight: part.Size.Weight, MemoryBytes: uint64(part.Size.Bytes), DiskBytes: uint64(part.Size.DiskBytes),
			ErasedCells: uint64(part.Erased.Cells), ErasedWeight: part.Erased.Weight, Buckets: spanMessage(part.Span),
			Busy: spanMessages(part.Busy),
		}
		origin.Contribution.Copy, origin.Contribution.Stamp = part.State.Copy, part.State.Stamp
		for _, coarse := range part.Coarse {
			origin.Coarse = append(origin.Coarse, &peerv1.Coarse{Buckets: spanMessage(coarse.Buckets), Width: coarse.Width})
		}
		pinned.Origins = append(pinned.Origins, origin)
	}
	return pinned
}

// readFigures reads what describe wrote.
func (h *holder) readFigures(pinned *peerv1.Pinned) (err error) {
	if h.spec, err = model.NewSpec(pinned.GetSpec()); err != nil {
		return err
	}
	h.horizon, h.marks = pinned.GetHorizon(), map[model.MarkName]bool{}
	for _, mark := range pinned.GetMarks() {
		origin, err := model.OriginOf(mark.GetOrigin())
		if err != nil {
			return err
		}
		h.marks[model.MarkName{Origin: origin, ID: mark.GetId()}] = true
	}
	for _, origin := range pinned.GetOrigins() {
		part, err := partOf(origin)
		if err = errors.Join(err, h.spec.CheckLevels(part.Levels)); err != nil {
			return err
		}
		h.parts = append(h.parts, part)
	}
	return nil
}

func partOf(origin *peerv1.PinnedOrigin) (part model.Part, err error) {
	record := origin.GetContribution()
	if part.History, err = model.HistoryOf(record); err != nil {
		return part, err
	}
	part.First, part.Own, part.Slots = model.FirstOf(record), origin.GetOwn(), spansOf(origin.GetSlots())
	part.Size = model.Size{Cells: int(record.GetCells()), Weight: origin.GetWeight(), Bytes: int(origin.GetMemoryBytes()), DiskBytes: int(origin.GetDiskBytes())}
	part.Erased = model.Size{Cells: int(origin.GetErasedCells()), Weight: origin.GetErasedWeight()}
	part.State = model.Receipt{Copy: record.GetCopy(), Stamp: record.GetStamp(), Version: part.Version}
	part.Span = spanOf(origin.GetBuckets())
	part.Busy = spansOf(origin.GetBusy())
	copy(part.Extents[:], spansOf(origin.GetExtents()))
	for _, coarse := range origin.GetCoarse() {
		part.Coarse = append(part.Coarse, model.Coarse{Buckets: spanOf(coarse.GetBuckets()), Width: coarse.GetWidth()})
	}
	return part, nil
}

func spanMessage(span model.Span) *peerv1.Span { return &peerv1.Span{From: span.From, To: span.To} }

func spanOf(message *peerv1.Span) model.Span {
	return model.Span{From: message.GetFrom(), To: message.GetTo()}
}

func spanMessages(spans []model.Span) (messages []*peerv1.Span) {
	for _, span := range spans {
		messages = append(messages, spanMessage(span))
	}
	return messages
}

func spansOf(messages []*peerv1.Span) (spans []model.Span) {
	for _, message := range messages {
		spans = append(spans, spanOf(message))
	}
	return spans
}

// weigh asks for the totals of some of the holder's copies.
func (h *holder) weigh(copies []*copyOf) error {
	if len(copies) == 0 {
		return nil
	}
	weigh := &peerv1.Weigh{}
	for _, c := range copies {
		weigh.Origins = append(weigh.Origins, c.Origin[:])
	}
	return h.call([]*peerv1.ReadRequest{{Step: &peerv1.ReadRequest_Weigh{Weigh: weigh}}}, func(_ int, response *peerv1.ReadResponse) error {
		origins := response.GetWeighed().GetOrigins()
		if len(origins) != len(copies) {
			return errOutOfTurn
		}
		for i, totals := range origins {
			read, whole := model.TotalsOf(totals.GetSteps(), totals.GetCells(), totals.GetWeights())
			if !whole {
				return errOutOfTurn
			}
			copies[i].totals = read
		}
		return nil
	})
}

func (p *pinnedView) weigh(request *peerv1.Weigh) (*peerv1.Weighed, error) {
	weighed := &peerv1.Weighed{}
	for _, origin := range request.GetOrigins() {
		part, err := p.part(origin)
		if err != nil {
			return nil, err
		}
		totals, err := part.AllTotals(p.filter.Span)
		if err != nil {
			return nil, err
		}
		steps, cells, weights := totals.Columns()
		weighed.Origins = append(weighed.Origins, &peerv1.Totals{Steps: steps, Cells: cells, Weights: weights})
	}
	return weighed, nil
}
