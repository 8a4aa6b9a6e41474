package state

import (
	"math"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxProducers does not count those that send only files.
const maxProducers = 10_000

// position returns where a write's source left off, counting the writes that are still waiting.
func (m *Machine) position(w *Write) (at model.Position) {
	s := w.Summary
	if place := s.admitted[w.Source]; place != nil && !place.Idle(w.Rows.TrustedMs) {
		at = model.Position{Place: place, Origin: s.Own.Origin}
	} else {
		s.Locked(func(data *model.Summary) { at = data.Lineage(m.Homes.All).Find(w.Source, w.Rows.TrustedMs) })
	}
	return at.Or(model.Position{Place: w.Inherited, Inherited: true})
}

// passesProducerLimit may be true too often, unless the summary has just been measured.
func (m *Machine) passesProducerLimit(w *Write) bool {
	return w.Summary.producers >= maxProducers && w.addsProducer(m.position(w))
}

func (w *Write) addsProducer(at model.Position) bool {
	return w.Producer != "" && w.File == "" && (at.Place == nil || at.Inherited)
}

// place finds how many of a producer's rows are repeats, and the place that the write leaves.
func (m *Machine) place(w *Write) error {
	s, at := w.Summary, m.position(w)
	rows, firstRow := uint64(w.Rows.Rows), w.Rows.Digest(1)
	if w.addsProducer(at) && s.producers >= maxProducers {
		return fault.New(fault.LimitExceeded, "the summary has %d producers, which is the limit; "+
			"reuse a producer's name, or send request ids instead", maxProducers)
	}
	var place model.Place
	startsOver := at.Inherited && w.Offset == 0 && !at.StartsWith(firstRow)
	if at.Place != nil && !startsOver {
		place = *at.Place
	}
	stored := place.Offset
	switch {
	case place.Unsure:
		return at.Check(s.Name)
	case w.Offset > stored || w.Offset > math.MaxUint64-rows:
		return fault.New(fault.OffsetGap, "%s sent offset %d, but the next expected is %d; send the rows from there on",
			w.Source, w.Offset, stored).With("expected_offset", stored)
	case w.Offset < stored && w.Run != 0 && w.Run != place.Run:
		return fault.New(fault.ProducerBusy, "another run has sent rows of %s up to offset %d; let it end, and run again",
			w.Source, stored).With("expected_offset", stored)
	}
	w.repeated = int(min(stored-w.Offset, rows))
	w.offset = max(stored, w.Offset+rows)
	if w.Offset+rows < stored {
		return nil
	}
	if at.Inherited {
		place.Start = stored
	}
	if stored == 0 {
		place.FirstRow = firstRow
	}
	place.Source, place.Run = w.Source, w.Run
	place.Offset, place.Cursor, place.SeenMs = w.offset, w.Cursor, w.Rows.NowMs
	w.place, w.newProducer = &place, w.addsProducer(at)
	return nil
}

// admitPlace lets later writes see a write's place, and returns a function that takes that back.
func (s *Summary) admitPlace(w *Write) (undo func()) {
	if w.newProducer {
		s.producers++
	}
	before := s.admitted[w.Source]
	s.admitted[w.Source] = w.place
	return func() { s.admitted[w.Source] = before }
}

// DescribeProducer returns the reply for the positions of one producer in the summary of a name.
func DescribeProducer(name string, positions []model.Position) (*summaryv1.GetProducerResponse, error) {
	response := &summaryv1.GetProducerResponse{}
	for _, at := range positions {
		if err := at.Check(name); err != nil {
			return nil, err
		}
		if at.File == "" {
			response.Offset, response.Cursor = at.Offset, at.Cursor
		} else {
			response.Files = append(response.Files, &summaryv1.FilePlace{File: at.File, Offset: at.Offset, Cursor: at.Cursor, SeenUnixMs: at.SeenMs})
		}
	}
	return response, nil
}
