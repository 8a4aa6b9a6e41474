package catalog

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// load reads the store, and returns what its summaries of format 1 lack. It writes nothing.
func (c *Catalog) load() (upgrades []upgrade, err error) {
	tables, err := c.config.Store.Tables()
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		name, found := summaryName(table)
		if !found {
			continue
		}
		stored := newStoredSummary()
		err := c.config.Store.Scan(table, stored.read)
		if err == nil {
			err = c.adopt(name, stored, stored.home)
		}
		if err != nil {
			c.setAside(name, err)
		} else if stored.outdated {
			upgrades = append(upgrades, upgradeOf(c.summaries[name]))
		}
	}
	if err := c.config.Store.Scan(requestsTable, c.requests.loadChunk); err != nil {
		return nil, err
	}
	if err := c.config.Store.Scan(nodeTable, c.readNodeEntry); err != nil {
		return nil, err
	}
	if err := c.replay(); err != nil {
		return nil, err
	}
	for _, s := range c.summaries {
		s.remeasure()
	}
	return upgrades, nil
}

// setAside keeps a damaged summary from being read or written, so that the others can be.
func (c *Catalog) setAside(name string, cause error) {
	c.config.Logger.Error("a summary is damaged, and is set aside", "summary", name, "error", cause)
	c.damaged[name] = cause
}

// storedSummary gathers the entries of a summary's table.
type storedSummary struct {
	id     uint64
	spec   *model.Spec
	own    model.Origin
	home   model.Home
	parts  map[model.Origin]*storedPart
	places map[model.Origin]model.Places
	// outdated is set if some of the entries are of format 1.
	outdated bool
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
	return &storedSummary{parts: map[model.Origin]*storedPart{}, places: map[model.Origin]model.Places{}}
}

// adopt adds a summary whose entries have all been read.
func (c *Catalog) adopt(name string, stored *storedSummary, home model.Home) error {
	data, err := stored.build(model.NewWriter(home, name))
	if err == nil {
		c.publish(c.newSummary(name, stored.id, data))
	}
	return err
}

func (s *storedSummary) read(key, value []byte) error {
	switch {
	case len(key) == 0:
		return errStrayKey
	case key[0] == headerKey:
		return s.readHeader(value)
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
		return s.readProducer(string(key[1:]), value)
	case key[0] == placeKey && len(key) > len(model.Origin{}):
		return s.readPlace(model.Origin(key[1:]), value)
	default:
		return errStrayKey
	}
}

func (s *storedSummary) readHeader(value []byte) (err error) {
	var header storev1.SummaryHeader
	if err := proto.Unmarshal(value, &header); err != nil {
		return err
	}
	s.id = header.GetId()
	s.outdated = len(header.GetHome()) == 0
	if s.own, err = model.OriginOf(header.GetOwnOrigin()); err != nil {
		return err
	}
	if s.home, err = model.OriginOf(homeOf(&header)); err != nil {
		return err
	}
	s.spec, err = model.NewSpec(header.GetSpec())
	return err
}

func homeOf(header *storev1.SummaryHeader) []byte {
	if len(header.GetHome()) == 0 {
		return header.GetOwnOrigin()
	}
	return header.GetHome()
}

func (s *storedSummary) readPlace(origin model.Origin, value []byte) error {
	var message storev1.Place
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	place, err := model.PlaceOf(&message)
	s.places[origin] = append(s.places[origin], place)
	return err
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

func (s *storedSummary) build(writer model.Writer) (*model.Summary, error) {
	if s.spec == nil {
		return nil, errNoHeader
	}
	if s.parts[s.own] == nil {
		s.parts[s.own] = &storedPart{History: model.History{Origin: s.own}}
	}
	var contributions []*model.Contribution
	for origin, part := range s.parts {
		if len(s.places[origin]) > 0 && part.Writer == (model.Writer{}) {
			part.Writer = writer
		}
		contribution, err := part.build(s.spec, s.places[origin])
		if err != nil {
			return nil, err
		}
		contributions = append(contributions, contribution)
	}
	data := model.NewSummary(s.spec, s.own, writer, contributions...)
	if data.Size().Weight > s.spec.Kind.MaxWeight || data.WrittenOrigins() > model.MaxOrigins {
		return nil, errors.New("it holds more than a summary can")
	}
	return data, nil
}

func (p *storedPart) build(spec *model.Spec, places model.Places) (_ *model.Contribution, err error) {
	if uint64(len(p.cells)) != p.wantCells {
		return nil, fmt.Errorf("origin %s has %d of its %d cells", p.Origin, len(p.cells), p.wantCells)
	}
	places.Sort()
	part := model.Part{History: p.History, Places: places, Cells: make([]model.Cell, len(p.cells))}
	for i, cell := range p.cells {
		if part.Cells[i], err = cell.Cell(); err != nil {
			return nil, err
		}
	}
	return part.Contribution(spec)
}
