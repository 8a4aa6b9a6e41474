package catalog

import (
	"errors"
	"fmt"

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
		if name, found := summaryName(table); found {
			stored := newStoredSummary()
			err := c.config.Store.Scan(table, stored.read)
			if err == nil {
				err = c.adopt(name, stored)
			}
			if err != nil {
				c.setAside(name, err)
			}
		}
	}
	if err := c.config.Store.Scan(requestsTable, c.requests.loadChunk); err != nil {
		return err
	}
	if err := c.config.Store.Scan(nodeTable, c.readNodeID); err != nil {
		return err
	}
	if err := c.replay(); err != nil {
		return err
	}
	for _, s := range c.summaries {
		s.remeasure()
	}
	return nil
}

// setAside keeps a damaged summary from being read or written, so that the others can be.
func (c *Catalog) setAside(name string, cause error) {
	c.config.Logger.Error("a summary is damaged, and is set aside", "summary", name, "error", cause)
	c.damaged[name] = cause
}

// storedSummary gathers the entries of a summary's table.
type storedSummary struct {
	header    storev1.SummaryHeader
	spec      *model.Spec
	parts     map[model.Origin]*storedPart
	producers producers
	// last is the cell that the next pages belong to.
	last *model.CellReader
}

type storedPart struct {
	model.History
	cells     []*model.CellReader
	wantCells uint64
}

var (
	errNoHeader = errors.New("its header is missing")
	errStrayKey = errors.New("it has an entry that belongs nowhere")
)

func newStoredSummary() *storedSummary {
	return &storedSummary{parts: map[model.Origin]*storedPart{}, producers: newProducers()}
}

// adopt adds a summary whose entries have all been read.
func (c *Catalog) adopt(name string, stored *storedSummary) error {
	data, err := stored.build()
	if err != nil {
		return err
	}
	s := c.newSummary(name, stored.header.GetId(), data)
	s.producers = stored.producers
	s.producers.origin = data.Own().Origin
	c.publish(s)
	return nil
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
	case key[0] == cellKey && len(key) == cellKeyBytes:
		return s.readCell(model.Origin(key[1:]), value)
	case key[0] == cellKey && s.last != nil:
		var page storev1.Page
		if err := proto.Unmarshal(value, &page); err != nil {
			return err
		}
		return s.last.AddPage(&page)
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
	s.parts[history.Origin] = &storedPart{History: history, wantCells: message.GetCells()}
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
	part.cells, s.last = append(part.cells, cell), cell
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
	for _, part := range s.parts {
		contribution, err := part.build(s.spec)
		if err != nil {
			return nil, err
		}
		contributions = append(contributions, contribution)
	}
	data := model.NewSummary(s.spec, own, contributions...)
	if data.Size().Weight > s.spec.Kind.MaxWeight || data.WrittenOrigins() > model.MaxOrigins {
		return nil, errors.New("it holds more than a summary can")
	}
	return data, nil
}

func (p *storedPart) build(spec *model.Spec) (_ *model.Contribution, err error) {
	if uint64(len(p.cells)) != p.wantCells {
		return nil, fmt.Errorf("origin %s has %d of its %d cells", p.Origin, len(p.cells), p.wantCells)
	}
	part := model.Part{History: p.History, Cells: make([]model.Cell, len(p.cells))}
	for i, cell := range p.cells {
		if part.Cells[i], err = cell.Cell(); err != nil {
			return nil, err
		}
	}
	return part.Contribution(spec)
}
