package state

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// The lengths of a cell's key in an image, and in format 1. A page's key is longer than its cell's.
const (
	cellKeyBytes    = 17
	oldCellKeyBytes = 41
)

var (
	errNoHeader = errors.New("its header is missing")
	errStrayKey = errors.New("it has an entry that belongs nowhere")
)

// Loader builds a summary from the entries of its table, other than stretches.
type Loader struct {
	Name string
	Spec *model.Spec
	// Own is the origin that the summary's updates go to, and Home is its home.
	Own  model.Origin
	Home model.Home
	// Outdated is set if the entries are not as a data file should have them.
	Outdated bool
	// Grown, if set, is called after each cell. It may move cells to disk.
	Grown func(*model.Contribution) error

	id      uint64
	marks   model.Marks
	dropped model.Span
	origins map[model.Origin]*loadedOrigin
	// cell is the one that the next pages belong to, and into is its origin.
	cell *model.CellReader
	into *loadedOrigin
}

type loadedOrigin struct {
	*model.Contribution
	places           model.Places
	cells, wantCells uint64
}

// NewLoader returns a Loader that has read nothing.
func NewLoader(name string) *Loader {
	return &Loader{Name: name, origins: map[model.Origin]*loadedOrigin{}}
}

// Read takes the table's next entry.
func (l *Loader) Read(key, value []byte) error {
	switch {
	case len(key) == 0:
		return errStrayKey
	case l.cell != nil && key[0] == cellKey:
		return l.readPage(value)
	case l.cell != nil:
		return errors.New("a cell lacks some of its values")
	case key[0] == HeaderKey && l.Spec == nil:
		var header storev1.SummaryHeader
		if err := proto.Unmarshal(value, &header); err != nil {
			return err
		}
		return l.SetHeader(&header)
	case l.Spec == nil:
		return errNoHeader
	case key[0] == ContributionKey:
		return l.readContribution(value)
	case key[0] == cellKey && (len(key) == cellKeyBytes || len(key) == oldCellKeyBytes):
		return l.readCell(model.Origin(key[1:]), value)
	case key[0] == producerKey:
		return l.readProducer(string(key[1:]), value)
	case key[0] == PlaceKey && len(key) > len(model.Origin{}):
		return l.readPlace(model.Origin(key[1:]), value)
	case key[0] == markKey:
		return l.readMark(value)
	case key[0] == droppedKey:
		var dropped storev1.Dropped
		err := proto.Unmarshal(value, &dropped)
		l.dropped = model.BucketSpan(dropped.GetFirstBucket())
		return err
	default:
		return errStrayKey
	}
}

// SetHeader takes the summary's header.
func (l *Loader) SetHeader(header *storev1.SummaryHeader) (err error) {
	l.id = header.GetId()
	if l.Own, err = model.OriginOf(header.GetOwnOrigin()); err != nil {
		return err
	}
	if len(header.GetHome()) == 0 {
		l.Home, l.Outdated = l.Own, true
	} else if l.Home, err = model.OriginOf(header.GetHome()); err != nil {
		return err
	}
	if l.Spec, err = model.StoredSpec(header.GetSpec(), header.GetFormer()); err != nil {
		return err
	}
	l.origins[l.Own] = &loadedOrigin{Contribution: model.NewContribution(model.Ledger{History: model.History{Origin: l.Own, Levels: l.Spec.Levels}})}
	return nil
}

func (l *Loader) readMark(value []byte) error {
	var message storev1.Mark
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	mark, err := model.MarksOf(&message)
	l.marks = append(l.marks, mark...)
	return err
}

func (l *Loader) readContribution(value []byte) error {
	var message storev1.Contribution
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	history, err := model.HistoryOf(&message)
	if held := l.origins[history.Origin]; held != nil && (held.Version > 0 || held.Levels != history.Levels) {
		return errStrayKey
	}
	contribution := model.NewContribution(model.Ledger{History: history})
	contribution.Stamp, contribution.Copy = message.GetStamp(), cmp.Or(message.GetCopy(), contribution.Copy)
	contribution.Receipts = model.ReceiptsOf(message.GetReceipts())
	// Where nothing can have expired, the cells that follow show the first bucket.
	if message.FirstBucket != nil || message.GetCells() == 0 || l.Spec.Horizon(0) != model.AllBuckets.From {
		contribution.First = model.FirstOf(&message)
	}
	l.origins[history.Origin] = &loadedOrigin{Contribution: contribution, wantCells: message.GetCells()}
	return cmp.Or(err, l.Spec.CheckLevels(history.Levels))
}

func (l *Loader) readPlace(origin model.Origin, value []byte) error {
	var message storev1.Place
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	place, err := model.PlaceOf(&message)
	l.addPlace(origin, place)
	return err
}

// readProducer gives a producer of format 1 its place in the origin that it wrote to.
func (l *Loader) readProducer(name string, value []byte) error {
	var message storev1.Producer
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	origin, err := model.OriginOf(message.GetOrigin())
	if err != nil {
		return err
	}
	// Once the summary had moved on, a merge could add rows to that origin and leave the producer as it was.
	unsure := origin != l.Home
	place, err := model.PlaceOf(&storev1.Place{
		Producer: name, Offset: message.GetOffset(), Cursor: message.GetCursor(), SeenUnixMs: message.GetSeenUnixMs(), Unsure: unsure,
	})
	l.addPlace(origin, place)
	return err
}

// addPlace drops the place of an origin that is not held, since its rows are not either.
func (l *Loader) addPlace(origin model.Origin, place *model.Place) {
	if held := l.origins[origin]; held != nil {
		held.places = append(held.places, place)
	}
}

func (l *Loader) readCell(origin model.Origin, value []byte) (err error) {
	l.Outdated = true
	l.into = l.origins[origin]
	if l.into == nil {
		return errStrayKey
	}
	var message storev1.Cell
	if err := proto.Unmarshal(value, &message); err != nil {
		return err
	}
	if l.cell, err = l.Spec.DecodeCell(&message, l.into.Levels); err != nil {
		return err
	}
	return l.insertIfWhole()
}

func (l *Loader) readPage(value []byte) error {
	var page storev1.Page
	if err := proto.Unmarshal(value, &page); err != nil {
		return err
	}
	if err := l.cell.AddPage(page.GetValues()); err != nil {
		return err
	}
	return l.insertIfWhole()
}

func (l *Loader) insertIfWhole() error {
	if l.cell.WantsPage() {
		return nil
	}
	cell, err := l.cell.Cell()
	if err != nil {
		return err
	}
	l.cell = nil
	l.into.cells++
	if err := l.into.Insert(l.Spec, cell); err != nil || l.Grown == nil {
		return err
	}
	return l.Grown(l.into.Contribution)
}

// Levels returns those of an origin that has been read.
func (l *Loader) Levels(origin model.Origin) (levels model.Levels) {
	if held := l.origins[origin]; held != nil {
		levels = held.Levels
	}
	return levels
}

// Contributions returns the origins, once every entry has been read.
func (l *Loader) Contributions() (all []*model.Contribution, err error) {
	if l.Spec == nil {
		return nil, errNoHeader
	}
	for _, origin := range slices.SortedFunc(maps.Keys(l.origins), model.Origin.Compare) {
		held := l.origins[origin]
		if held.cells != held.wantCells {
			return nil, fmt.Errorf("origin %s has %d of its %d cells", origin, held.cells, held.wantCells)
		}
		held.places.Sort()
		ledger := model.Ledger{History: held.History, Places: slices.CompactFunc(held.places, func(a, b *model.Place) bool { return a.Source == b.Source })}
		if ledger.Writer == (model.Writer{}) && len(ledger.Places) > 0 {
			ledger.Writer = model.NewWriter(l.Home, l.Name)
		}
		held.SetLedger(ledger)
		if held.Version > 0 || origin == l.Own {
			all = append(all, held.Contribution)
		}
	}
	return all, nil
}

// Adopt returns the summary that a loader has read, which has the given contributions.
func (m *Machine) Adopt(l *Loader, contributions []*model.Contribution) (*Summary, error) {
	data := model.NewSummary(l.Spec, l.Own, model.NewWriter(l.Home, l.Name), contributions...)
	data.AddMarks(l.marks)
	data.Dropped = l.dropped
	if data.Load().Weight > l.Spec.Kind.MaxWeight || data.WrittenOrigins() > model.MaxOrigins {
		return nil, errors.New("it holds more than a summary can")
	}
	return m.newSummary(l.Name, l.id, data), nil
}
