package state

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Stored gathers the entries of a summary's table.
type Stored struct {
	id     uint64
	spec   *model.Spec
	own    model.Origin
	Home   model.Home
	parts  map[model.Origin]*storedPart
	places map[model.Origin]model.Places
	// Outdated is set if some of the entries are of format 1.
	Outdated bool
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

// NewStored returns a Stored that has read nothing.
func NewStored() *Stored {
	return &Stored{parts: map[model.Origin]*storedPart{}, places: map[model.Origin]model.Places{}}
}

// Adopt publishes a summary whose entries have all been read.
func (m *Machine) Adopt(name string, stored *Stored, home model.Home) (*Summary, error) {
	data, err := stored.build(model.NewWriter(home, name))
	if err != nil {
		return nil, err
	}
	s := m.newSummary(name, stored.id, data)
	m.Publish(s)
	return s, nil
}

// Read takes the table's next entry.
func (s *Stored) Read(key, value []byte) error {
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

func (s *Stored) readHeader(value []byte) (err error) {
	var header storev1.SummaryHeader
	if err := proto.Unmarshal(value, &header); err != nil {
		return err
	}
	s.id = header.GetId()
	s.Outdated = len(header.GetHome()) == 0
	if s.own, err = model.OriginOf(header.GetOwnOrigin()); err != nil {
		return err
	}
	if s.Home, err = model.OriginOf(HomeOf(&header)); err != nil {
		return err
	}
	s.spec, err = model.NewSpec(header.GetSpec())
	return err
}

// HomeOf returns the home of the summary that has a header.
func HomeOf(header *storev1.SummaryHeader) []byte {
	if len(header.GetHome()) == 0 {
		return header.GetOwnOrigin()
	}
	return header.GetHome()
}

func (s *Stored) readPlace(origin model.Origin, value []byte) error {
	var message storev1.Place
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	place, err := model.PlaceOf(&message)
	s.places[origin] = append(s.places[origin], place)
	return err
}

func (s *Stored) readContribution(value []byte) error {
	var message storev1.Contribution
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	history, err := model.HistoryOf(&message)
	s.parts[history.Origin] = &storedPart{History: history, wantCells: message.GetCells()}
	return err
}

func (s *Stored) readCell(origin model.Origin, value []byte) error {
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

func (s *Stored) build(writer model.Writer) (*model.Summary, error) {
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

func (p *storedPart) build(spec *model.Spec, places model.Places) (*model.Contribution, error) {
	if uint64(len(p.cells)) != p.wantCells {
		return nil, fmt.Errorf("origin %s has %d of its %d cells", p.Origin, len(p.cells), p.wantCells)
	}
	places.Sort()
	places = slices.CompactFunc(places, func(a, b *model.Place) bool { return a.Source == b.Source })
	contribution := model.NewContribution(model.Ledger{History: p.History, Places: places})
	for _, reader := range p.cells {
		cell, err := reader.Cell()
		if err == nil {
			err = contribution.Insert(spec, cell)
		}
		if err != nil {
			return nil, err
		}
	}
	return contribution, nil
}
