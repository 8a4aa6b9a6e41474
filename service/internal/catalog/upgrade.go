package catalog

import (
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Format 1 kept a summary's producers apart from its origins, and had no homes.

// readProducer gives a producer of format 1 its place in the origin that it wrote to.
func (s *storedSummary) readProducer(name string, value []byte) error {
	var message storev1.Producer
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	origin, err := model.OriginOf(message.GetOrigin())
	if err != nil {
		return err
	}
	s.outdated = true
	s.places[origin] = append(s.places[origin], &model.Place{
		Source: model.Source{Producer: name}, Offset: message.GetOffset(), Cursor: message.GetCursor(), SeenMs: message.GetSeenUnixMs(),
		// Once the summary had moved on, a merge could add rows to that origin and leave the producer as it was.
		Unsure: origin != s.home,
	})
	return nil
}

// upgrade is what the table of a summary of format 1 lacks, as of its checkpoint.
type upgrade struct {
	summary *Summary
	origins []model.Changes
}

func upgradeOf(s *Summary) upgrade {
	u := upgrade{summary: s}
	for _, part := range wholeParts(s.data) {
		u.origins = append(u.origins, model.Changes{History: part.History, CellCount: len(part.Cells), Places: part.Places})
	}
	return u
}

func (u upgrade) put(w storage.Writer) error {
	s := u.summary
	for _, origin := range u.origins {
		if err := putChanges(w, s, origin); err != nil {
			return err
		}
	}
	if err := w.DeletePrefix(s.table(), []byte{producerKey}); err != nil {
		return err
	}
	return putHeader(w, s, s.own)
}
