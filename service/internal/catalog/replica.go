package catalog

import (
	"io"
	"log/slog"
	"sync"
	"time"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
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
}

// ReplicaConfig must be the same for all replicas of a log.
type ReplicaConfig struct {
	MaxCells int
	Run      uint64
	// Origin gives the origin that the log's updates to a summary go to.
	Origin func(summaryID uint64) model.Origin
}

// NewReplica returns the replica of an empty log.
func NewReplica(config ReplicaConfig) *Replica {
	c := newCatalog(Config{
		Store: Discard, MaxCells: config.MaxCells, Logger: slog.New(slog.DiscardHandler), Clock: func() time.Time { return time.UnixMilli(0) },
	})
	c.run = config.Run
	return &Replica{config: config, catalog: c}
}

// LoadReplica reads an encoded image of a replica.
func LoadReplica(config ReplicaConfig, image io.Reader) (*Replica, error) {
	r, stored := NewReplica(config), map[string]*storedSummary{}
	nowMs, err := readImage(image, func(entry *storev1.Entry) error {
		name, ofSummary := summaryName(entry.GetTable())
		if !ofSummary {
			return r.catalog.requests.loadChunk(entry.GetKey(), entry.GetValue())
		}
		if stored[name] == nil {
			stored[name] = newStoredSummary()
		}
		return stored[name].read(entry.GetKey(), entry.GetValue())
	})
	if err != nil {
		return nil, err
	}
	r.catalog.latestMs.Store(nowMs)
	for name, summary := range stored {
		if err := r.catalog.adopt(name, summary); err != nil {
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
	c.latestMs.Store(max(c.NowMs(), record.GetNowUnixMs()))
	c.requests.trim(c.NowMs())
	if err := r.open(record); err != nil {
		return nil, err
	}
	for _, u := range record.GetUpdates() {
		w, err := c.prepare(Update{
			Name: record.GetName(), Batch: u.GetBatch(), RequestID: u.GetRequestId(), Producer: u.GetProducer(), Offset: u.GetOffset(), Cursor: u.GetCursor(),
		})
		if err == nil {
			err = c.admit(w)
		}
		if err != nil {
			return receipts, err
		}
		w.apply(c.run)
		receipts = append(receipts, w.receipt)
	}
	return receipts, nil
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
	s := c.newSummary(name, id, model.NewSummary(spec, r.config.Origin(id)))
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

// Producer returns a producer's place, which is nil if it has none.
func (r *Replica) Producer(name string, id uint64, producer string) (*storev1.Producer, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	s, err := r.find(name, id)
	if s == nil {
		return nil, err
	}
	return s.producers.find(producer, r.catalog.NowMs())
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
