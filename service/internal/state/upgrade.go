package state

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Format 1 kept a summary's producers apart from its origins, and had no homes.

// readProducer gives a producer of format 1 its place in the origin that it wrote to.
func (s *Stored) readProducer(name string, value []byte) error {
	var message storev1.Producer
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	origin, err := model.OriginOf(message.GetOrigin())
	if err != nil {
		return err
	}
	s.Outdated = true
	s.places[origin] = append(s.places[origin], &model.Place{
		Source: model.Source{Producer: name}, Offset: message.GetOffset(), Cursor: message.GetCursor(), SeenMs: message.GetSeenUnixMs(),
		// Once the summary had moved on, a merge could add rows to that origin and leave the producer as it was.
		Unsure: origin != s.Home,
	})
	return nil
}

// Upgrade is what the table of a summary of format 1 lacks, as of its checkpoint.
type Upgrade struct {
	summary *Summary
	origins []model.Changes
}

// UpgradeOf returns the upgrade of a summary that has just been adopted.
func UpgradeOf(s *Summary) Upgrade {
	u := Upgrade{summary: s}
	parts, _ := s.AllParts(model.Filter{}, model.MinTimeMs)
	for _, part := range parts {
		u.origins = append(u.origins, model.Changes{History: part.History, CellCount: part.Size.Cells, Places: part.Places})
	}
	return u
}

// Put brings the table up to date.
func (u Upgrade) Put(w storage.Writer) error {
	s := u.summary
	for _, origin := range u.origins {
		if err := PutChanges(w, s, origin); err != nil {
			return err
		}
	}
	if err := w.DeletePrefix(s.table(), []byte{producerKey}); err != nil {
		return err
	}
	return PutHeader(w, s, s.Own)
}
