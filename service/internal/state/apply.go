package state

import (
	"fmt"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Apply adds an admitted write's rows. It cannot fail, given that their stored cells are in the head.
func (m *Machine) Apply(w *Write) *summaryv1.UpdateResponse {
	expired := w.Summary.apply(w.Rows, w.repeated, w.place, m.Run, m.Node)
	w.Summary.waiting.Add(-1)
	return &summaryv1.UpdateResponse{
		Accepted: uint64(w.Rows.Rows - w.repeated - expired), Repeated: uint64(w.repeated), Expired: uint64(expired), Offset: w.offset,
	}
}

// apply adds a batch's rows from the given one on, and its place unless that is nil. It returns how
// many rows had expired.
func (s *Summary) apply(rows *model.Batch, from int, place *model.Place, run uint64, node string) (expired int) {
	s.Locked(func(data *model.Summary) {
		if place != nil {
			data.Advance(*place)
		}
		expired = data.Apply(rows, from, run, node)
	})
	return expired
}

// LogEntry returns all that Replay needs of an admitted write, but for its batch.
func (m *Machine) LogEntry(w *Write) *storev1.LogEntry {
	entry := &storev1.LogEntry{
		Summary: w.Summary.ID, Run: m.Run, NowUnixMs: w.Rows.NowMs, DoubtedMs: w.Rows.DoubtedMs(), Repeated: uint32(w.repeated),
		RequestId: w.RequestID, Digest: w.digest, Alterations: uint32(w.Rows.Spec.Alterations()), Node: m.Node,
	}
	if p := w.place; p != nil {
		entry.Producer, entry.File, entry.ProducerRun = p.Producer, p.File, p.Run
		entry.Start, entry.Offset, entry.Cursor, entry.Digest = p.Start, p.Offset, p.Cursor, p.FirstRow
	}
	return entry
}

// Replay applies a logged write to its summary, as it was applied before. First it calls recall, to
// bring the stored cells of its rows into the head.
func (m *Machine) Replay(s *Summary, entry *storev1.LogEntry, recall func(*model.Batch) error) error {
	rows, err := model.ReadBatch(entry.GetBatch(), s.Spec().After(int(entry.GetAlterations())))
	if err != nil {
		return fmt.Errorf("summary %s: %w", s.Name, err)
	}
	rows.Time = clock.At(entry.GetNowUnixMs(), entry.GetDoubtedMs())
	if err := recall(rows); err != nil {
		return err
	}
	s.apply(rows, int(entry.GetRepeated()), placeOf(entry), entry.GetRun(), entry.GetNode())
	if id := entry.GetRequestId(); id != "" {
		m.Requests.add(request{digest: digestOf(s.ID, id), rows: entry.GetDigest(), seenMs: rows.TrustedMs})
	}
	return nil
}

// placeOf returns the place that an entry leaves, or nil.
func placeOf(entry *storev1.LogEntry) *model.Place {
	if entry.GetProducer() == "" {
		return nil
	}
	return &model.Place{
		Source: model.Source{Producer: entry.GetProducer(), File: entry.GetFile()}, Run: entry.GetProducerRun(),
		Start: entry.GetStart(), Offset: entry.GetOffset(), Cursor: entry.GetCursor(), FirstRow: entry.GetDigest(), SeenMs: entry.GetNowUnixMs(),
	}
}
