package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/blocks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// maxCacheBytes bounds the blocks and indexes that are kept in memory.
const maxCacheBytes = 16 << 20

// load reads the store. If it may write, it moves the cells of format 1 into blocks as it goes.
func (c *Catalog) load(mayWrite bool) (err error) {
	if c.blocks, err = blocks.Open(c.db(), maxCacheBytes); err != nil {
		return err
	}
	place, err := c.readNodeTable()
	if err != nil {
		return err
	}
	tables, err := c.store.Tables()
	if err != nil {
		return err
	}
	migration := c.newImport()
	defer migration.close()
	for _, table := range tables {
		if name, found := state.SummaryName(table); found {
			if err := c.loadSummary(name, migration, mayWrite); err != nil {
				return err
			}
		}
	}
	if err := migration.commit(); err != nil {
		return err
	}
	if err := c.store.Scan(state.RequestsTable, c.Requests.LoadChunk); err != nil {
		return err
	}
	if err := c.replay(place, mayWrite); err != nil {
		return err
	}
	for _, s := range c.summaries {
		s.Remeasure()
	}
	return nil
}

// loadSummary sets a summary aside if it cannot be read. It fails only if the disk cannot be written.
func (c *Catalog) loadSummary(name string, migration *importer, mayWrite bool) error {
	t := &table{loader: state.NewLoader(name), stretches: map[model.Origin][]*storev1.Stretch{}}
	if mayWrite {
		migration.begin(t.loader)
	}
	var s *state.Summary
	contributions, err := c.readTable(t)
	switch {
	case err != nil:
	case t.loader.Outdated && mayWrite:
		s, err = migration.finish(t.loader, contributions)
	default:
		s, err = c.Adopt(t.loader, contributions)
	}
	switch {
	case err == nil:
		c.publish(s).stored.Store(true)
	case fault.ReasonOf(err) == fault.StorageFailed:
		return err
	default:
		migration.abandon()
		c.setAside(name, damage{cause: err, runs: slices.Collect(maps.Values(t.runs))})
	}
	return nil
}

// table is what has been read of a summary's table.
type table struct {
	loader    *state.Loader
	stretches map[model.Origin][]*storev1.Stretch
	runs      map[model.Origin]*blocks.Run
}

func (t *table) read(key, value []byte) error {
	if len(key) <= len(model.Origin{}) || key[0] != state.StretchKey {
		return t.loader.Read(key, value)
	}
	origin, stretch := model.Origin(key[1:]), &storev1.Stretch{}
	t.stretches[origin] = append(t.stretches[origin], stretch)
	return proto.Unmarshal(value, stretch)
}

// readTable returns the summary's origins, with their stored cells.
func (c *Catalog) readTable(t *table) (contributions []*model.Contribution, err error) {
	l := t.loader
	err = c.store.Scan(state.TablePrefix+l.Name, t.read)
	t.runs = map[model.Origin]*blocks.Run{}
	for origin, stretches := range t.stretches {
		run, invalid := c.blocks.NewRun(blocks.Owner{Summary: l.Name, Spec: l.Spec, Origin: origin, Levels: l.Levels(origin)}, stretches...)
		t.runs[origin] = run
		err = errors.Join(err, invalid)
	}
	if err != nil {
		return nil, err
	}
	if contributions, err = l.Contributions(); err != nil {
		return nil, err
	}
	for _, contribution := range contributions {
		run := t.runs[contribution.Origin]
		if run == nil {
			continue
		}
		contribution.Open(run, contribution.Stamp)
		if !c.Evicts(l.Spec) {
			if err := contribution.RecallAll(context.Background(), l.Spec); err != nil {
				return nil, err
			}
		}
	}
	return contributions, nil
}

// publish adds a summary that is on disk to a catalog that is being loaded.
func (c *Catalog) publish(loaded *state.Summary) *summary {
	s := newSummary(loaded)
	s.durable.Store(true)
	s.Locked(func(data *model.Summary) { s.flights.cold = data.OwnContribution().Cold() })
	c.finishMaking(s)
	return s
}

// setAside keeps a damaged summary from being read or written, so that the others can be.
func (c *Catalog) setAside(name string, d damage) {
	c.config.Logger.Error("a summary is damaged, and is set aside", "summary", name, "error", d.cause)
	c.damaged[name] = d
}
