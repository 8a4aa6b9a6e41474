package catalog

import (
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Replica is a catalog whose log is kept elsewhere. Its only clock is the records' stamps, so replicas
// that are given the same records admit the same updates and hold the same bytes.
type Replica struct {
	config ReplicaConfig
	// lock stands in for the committer.
	lock    sync.Mutex
	catalog *Catalog
	now     atomic.Pointer[clock.Time]
}

// ReplicaConfig must be the same for all replicas of a log.
type ReplicaConfig struct {
	MaxCells int
	Run      uint64
	Home     model.Home
	// Origin gives the origin that the log's updates to a summary go to.
	Origin func(summaryID uint64) model.Origin
}

// NewReplica returns the replica of an empty log.
func NewReplica(config ReplicaConfig) *Replica {
	c := newCatalog(Config{Store: Discard, MaxCells: config.MaxCells, Logger: slog.New(slog.DiscardHandler), Clock: clock.System})
	r := &Replica{config: config, catalog: c}
	r.now.Store(&clock.Time{})
	c.now = func() clock.Time { return *r.now.Load() }
	c.run, c.home = config.Run, config.Home
	return r
}

// LoadReplica reads an encoded image of a replica.
func LoadReplica(config ReplicaConfig, image io.Reader) (*Replica, error) {
	r, stored := NewReplica(config), map[string]*storedSummary{}
	nowMs, err := readImage(image, func(entry *storev1.Entry) error {
		name, ofSummary := summaryName(entry.GetTable())
		if entry.GetTable() == requestsTable {
			return r.catalog.requests.loadChunk(entry.GetKey(), entry.GetValue())
		}
		if !ofSummary {
			return nil
		}
		if stored[name] == nil {
			stored[name] = newStoredSummary()
		}
		return stored[name].read(entry.GetKey(), entry.GetValue())
	})
	if err != nil {
		return nil, err
	}
	r.now.Store(new(clock.At(nowMs, 0)))
	for name, summary := range stored {
		if err := r.catalog.adopt(name, summary, config.Home); err != nil {
			return nil, err
		}
		r.catalog.summaries[name].remeasure()
	}
	return r, nil
}

// Apply takes the log's next record. It returns a receipt for each update up to the first that it
// refuses, and why it refused that one.
func (r *Replica) Apply(record *storev1.PartitionRecord) (receipts []Receipt, refusal error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	c := r.catalog
	r.now.Store(new(clock.At(record.GetNowUnixMs(), record.GetDoubtedMs()).After(c.now())))
	c.requests.trim(c.now().TrustedMs)
	if err := r.open(record); err != nil {
		return nil, err
	}
	for _, u := range record.GetUpdates() {
		w, err := r.admit(record.GetName(), u)
		if err != nil {
			return receipts, err
		}
		w.apply(c.run)
		// Replicas take their checkpoints at different times, so nothing may wait for one to be cleared.
		clear(w.receipt.Summary.admitted)
		receipts = append(receipts, w.receipt)
	}
	return receipts, nil
}

func (r *Replica) admit(name string, u *storev1.PartitionUpdate) (w *write, err error) {
	update := Update{
		Name: name, Batch: u.GetBatch(), RequestID: u.GetRequestId(),
		Source: model.Source{Producer: u.GetProducer(), File: u.GetFile()}, Offset: u.GetOffset(), Cursor: u.GetCursor(), Run: u.GetRun(),
	}
	if u.GetInherited() != nil {
		if update.inherited, err = model.PlaceOf(u.GetInherited()); err != nil {
			return nil, err
		}
	}
	if w, err = r.catalog.prepare(update); err != nil {
		return nil, err
	}
	return w, r.catalog.admit(w)
}

// open makes the record's summary the one that has its name, or drops it.
func (r *Replica) open(record *storev1.PartitionRecord) error {
	c, name, id := r.catalog, record.GetName(), record.GetSummary()
	held, err := r.find(name, id)
	if err != nil || (held != nil && !record.GetDrop()) {
		return err
	}
	if c.remove(name); record.GetDrop() {
		return nil
	}
	spec, err := model.NewSpec(record.GetSpec())
	if err == nil {
		err = model.CheckName(name)
	}
	if err != nil {
		return err
	}
	s := c.newSummary(name, id, model.NewSummary(spec, r.config.Origin(id), model.NewWriter(c.home, name)))
	s.remeasure()
	c.publish(s)
	return nil
}

// find returns nil if the log has had nothing for the summary.
func (r *Replica) find(name string, id uint64) (*Summary, error) {
	switch held, _ := r.catalog.Find(name); {
	case held == nil || held.id < id:
		return nil, nil
	case held.id > id:
		return nil, fault.New(fault.SummaryNotFound, "summary %s was deleted and made again during the call; try again", name)
	default:
		return held, nil
	}
}

// Parts returns a summary's sorted cells that pass a filter.
func (r *Replica) Parts(name string, id uint64, filter model.Filter) ([]model.Part, error) {
	s, err := r.find(name, id)
	if s == nil {
		return nil, err
	}
	return s.View(filter).Parts, nil
}

// Places returns those of a producer and its files.
func (r *Replica) Places(name string, id uint64, producer string) (places model.Places, err error) {
	s, err := r.find(name, id)
	if s != nil {
		s.with(func(data *model.Summary) { places = data.OwnPlaces().Of(producer) })
	}
	return places, err
}

// IDs returns the id of each summary, by name.
func (r *Replica) IDs() map[string]uint64 {
	ids := map[string]uint64{}
	for _, s := range r.catalog.List() {
		ids[s.Name] = s.id
	}
	return ids
}

// MemoryBytes returns about how much memory the summaries take.
func (r *Replica) MemoryBytes() int64 { return r.catalog.MemoryBytes() }

// Checkpoint returns the replica's image, and frees its notes of what has changed.
func (r *Replica) Checkpoint() *Image {
	r.lock.Lock()
	defer r.lock.Unlock()
	_ = r.catalog.checkpoint() // Its store takes anything.
	return r.catalog.image()
}
