package catalog

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

func (c *Catalog) load() error {
	tables, err := c.config.Store.Tables()
	if err != nil {
		return err
	}
	for _, table := range tables {
		if name, found := strings.CutPrefix(table, tablePrefix); found {
			if c.summaries[name], err = c.loadSummary(name); err != nil {
				return fmt.Errorf("load summary %s: %w", name, err)
			}
		}
	}
	if err := c.config.Store.Scan(requestsTable, c.requests.loadChunk); err != nil {
		return err
	}
	if err := c.replay(); err != nil {
		return err
	}
	for _, s := range c.summaries {
		s.remeasure()
	}
	c.checkpointAt = minLogBytes
	return c.loadNodeID()
}

// storedSummary gathers the entries of a summary's table.
type storedSummary struct {
	header    storev1.SummaryHeader
	spec      *model.Spec
	parts     map[model.Origin]*storedPart
	producers producers
}

type storedPart struct {
	model.Part
	wantCells uint64
}

var (
	errNoHeader = errors.New("its header is missing")
	errStrayKey = errors.New("it has an entry that belongs nowhere")
)

func (c *Catalog) loadSummary(name string) (*Summary, error) {
	stored := storedSummary{parts: map[model.Origin]*storedPart{}, producers: newProducers()}
	if err := c.config.Store.Scan(tablePrefix+name, stored.read); err != nil {
		return nil, err
	}
	data, err := stored.build()
	if err != nil {
		return nil, err
	}
	s := c.newSummary(name, stored.header.GetId(), data)
	s.producers = stored.producers
	s.producers.origin = data.Own().Origin
	return s, nil
}

func (s *storedSummary) read(key, value []byte) (err error) {
	switch {
	case len(key) == 0:
		return errStrayKey
	case key[0] == headerKey:
		if err := proto.Unmarshal(value, &s.header); err != nil {
			return err
		}
		s.spec, err = model.NewSpec(s.header.GetSpec())
		return err
	case s.spec == nil:
		return errNoHeader
	case key[0] == contributionKey:
		return s.readContribution(value)
	case key[0] == cellKey && len(key) > len(model.Origin{}):
		return s.readCell(model.Origin(key[1:]), value)
	case key[0] == producerKey:
		place := &storev1.Producer{}
		s.producers.places[string(key[1:])] = place
		return proto.Unmarshal(value, place)
	default:
		return errStrayKey
	}
}

func (s *storedSummary) readContribution(value []byte) error {
	var message storev1.Contribution
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	history, err := model.HistoryOf(&message)
	s.parts[history.Origin] = &storedPart{Part: model.Part{History: history}, wantCells: message.GetCells()}
	return err
}

func (s *storedSummary) readCell(origin model.Origin, value []byte) error {
	part := s.parts[origin]
	if part == nil {
		return errStrayKey
	}
	var message storev1.Cell
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	cell, err := s.spec.DecodeCell(&message)
	part.Cells = append(part.Cells, cell)
	return err
}

func (s *storedSummary) build() (*model.Summary, error) {
	if s.spec == nil {
		return nil, errNoHeader
	}
	own, err := model.OriginOf(s.header.GetOwnOrigin())
	if err != nil {
		return nil, err
	}
	var contributions []*model.Contribution
	for origin, part := range s.parts {
		if uint64(len(part.Cells)) != part.wantCells {
			return nil, fmt.Errorf("origin %s has %d of its %d cells", origin, len(part.Cells), part.wantCells)
		}
		contribution, err := part.Contribution(s.spec)
		if err != nil {
			return nil, err
		}
		contributions = append(contributions, contribution)
	}
	return model.NewSummary(s.spec, own, contributions...), nil
}
