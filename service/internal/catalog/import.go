package catalog

import (
	"cmp"
	"context"

	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

// importAtOnce is how many summaries one transaction stores.
const importAtOnce = 256

// importer stores summaries whose cells come as entries: those of a backup, and of a data file of
// format 1. Each summary's table is replaced in one transaction, so a kill leaves the old or the new.
type importer struct {
	c      *Catalog
	writer *blocks.Writer
	stage  *stage
	// waiting has the summaries that are in blocks, and that no table refers to yet.
	waiting map[*state.Summary][]*model.Contribution
}

func (c *Catalog) newImport() *importer {
	return &importer{c: c, writer: c.blocks.NewWriter(), stage: &stage{}, waiting: map[*state.Summary][]*model.Contribution{}}
}

// begin has a loader's cells go to disk as they come.
func (m *importer) begin(l *state.Loader) {
	m.stage = m.c.newStage(context.Background(), m.writer, l.Name, nil)
	var last *model.Contribution
	l.Grown = func(contribution *model.Contribution) error {
		m.stage.spec = l.Spec
		if last != nil && last != contribution {
			if err := m.stage.Whole(last); err != nil {
				return err
			}
		}
		last = contribution
		return m.stage.Grown(contribution)
	}
}

// finish returns the summary that a loader has read. A later commit stores it, if this does not.
func (m *importer) finish(l *state.Loader, contributions []*model.Contribution) (*state.Summary, error) {
	m.stage.spec = l.Spec
	for _, contribution := range contributions {
		if err := m.stage.Whole(contribution); err != nil {
			return nil, err
		}
	}
	s, err := m.c.Adopt(l, contributions)
	if err != nil {
		return nil, err
	}
	m.waiting[s] = contributions
	if len(m.waiting) < importAtOnce {
		return s, nil
	}
	return s, m.commit()
}

// abandon drops what has been written of a summary that will not be finished.
func (m *importer) abandon() {
	for _, run := range m.stage.staged {
		m.writer.Drop(run)
	}
}

func (m *importer) commit() error {
	if len(m.waiting) == 0 {
		return nil
	}
	err := m.writer.Commit(func(w storage.Writer) error {
		for s, contributions := range m.waiting {
			if err := m.put(w, s, contributions); err != nil {
				return err
			}
		}
		return nil
	})
	m.close()
	m.writer = m.c.blocks.NewWriter()
	clear(m.waiting)
	return err
}

func (m *importer) put(w storage.Writer, s *state.Summary, contributions []*model.Contribution) error {
	if err := w.DropTable(s.Table()); err != nil {
		return err
	}
	for _, contribution := range contributions {
		if err := m.c.putOrigin(w, s, nil, contribution); err != nil {
			return err
		}
	}
	var dropped model.Span
	s.Locked(func(data *model.Summary) { dropped = data.Dropped })
	return cmp.Or(s.PutMarks(w, s.Marks()), s.PutDropped(w, dropped), s.PutHeader(w, s.Spec(), s.Own))
}

func (m *importer) close() { m.writer.Close() }
