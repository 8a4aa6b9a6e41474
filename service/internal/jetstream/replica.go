package jetstream

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// replica is the state machine of one partition, whose log is the stream. Its changes need the partition's turn.
type replica struct {
	*state.Machine
	partition *partition
	// now is the time of the last record.
	now clock.Time

	// namesLock lets reads find a summary while a record is applied.
	namesLock sync.RWMutex
	summaries map[string]*state.Summary
}

func (p *partition) newReplica() *replica {
	settings := p.node.settings
	r := &replica{Machine: state.New(state.Config{MaxCells: int(settings.GetMaxCells()), Run: settings.GetIncarnation()}), partition: p}
	r.summaries = map[string]*state.Summary{}
	r.Homes.New = p.node.home()
	r.Homes.All[r.Homes.New] = true
	return r
}

// loadReplica reads a checkpoint.
func (p *partition) loadReplica(image io.Reader) (*replica, error) {
	r, stored := p.newReplica(), map[string]*state.Loader{}
	nowMs, err := state.ReadImage(image, func(entry *storev1.Entry) error {
		if entry.GetTable() == state.RequestsTable {
			return r.Requests.LoadChunk(entry.GetKey(), entry.GetValue())
		}
		name, ofSummary := state.SummaryName(entry.GetTable())
		if !ofSummary {
			return nil
		}
		if stored[name] == nil {
			stored[name] = state.NewLoader(name)
		}
		return stored[name].Read(entry.GetKey(), entry.GetValue())
	})
	if err != nil {
		return nil, err
	}
	r.now = clock.At(nowMs, 0)
	for name, loader := range stored {
		loader.Home = r.Homes.New
		contributions, err := loader.Contributions()
		if err != nil {
			return nil, err
		}
		if r.summaries[name], err = r.Adopt(loader, contributions); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// take applies the stream's next record. It returns a reply for each update up to the first that it
// refuses, and why it refused that one.
func (r *replica) take(record *storev1.PartitionRecord) (replies []*summaryv1.UpdateResponse, refusal error) {
	r.now = clock.At(record.GetNowUnixMs(), record.GetDoubtedMs()).After(r.now)
	r.Requests.Trim(r.now.TrustedMs)
	s, err := r.open(record)
	if s == nil {
		return nil, err
	}
	if err := cmp.Or(alter(s, record), r.erase(s, record)); err != nil {
		return nil, err
	}
	// Replicas take their checkpoints at different times, so no decision may depend on what those free.
	s.Locked(func(data *model.Summary) { data.Expire(r.now.TrustedMs) })
	for _, update := range record.GetUpdates() {
		w, err := r.prepare(s, update)
		if err != nil {
			return replies, err
		}
		r.Unreserve(w) // No other write is waiting.
		if err := r.Admit(w, func() {}); err != nil {
			return replies, err
		}
		replies = append(replies, r.Apply(w))
	}
	return replies, nil
}

// foresee returns how many of a record's updates are sure to be taken, if it is the next. It changes nothing.
func (r *replica) foresee(record *storev1.PartitionRecord) (taken int) {
	s, err := r.find(record.GetName(), record.GetSummary())
	if err != nil || (s != nil && len(record.GetFormer()) != s.Spec().Alterations()) {
		return 0
	}
	if s == nil {
		if s, err = r.make(record); err != nil {
			return 0
		}
		defer s.Release()
	}
	defer s.Remeasure()
	for _, update := range record.GetUpdates() {
		w, err := r.prepare(s, update)
		if err != nil {
			break
		}
		defer r.Unreserve(w)
		if r.NearLimit(w) || r.Admit(w, func() {}) != nil {
			break
		}
		defer w.TakeBack()
		taken++
	}
	return taken
}

// prepare returns a write that has been reserved.
func (r *replica) prepare(s *state.Summary, u *storev1.PartitionUpdate) (w *state.Write, err error) {
	update := state.Update{
		Name: s.Name, Batch: u.GetBatch(), RequestID: u.GetRequestId(),
		Source: model.Source{Producer: u.GetProducer(), File: u.GetFile()}, Offset: u.GetOffset(), Cursor: u.GetCursor(), Run: u.GetRun(),
	}
	if u.GetInherited() != nil {
		if update.Inherited, err = model.PlaceOf(u.GetInherited()); err != nil {
			return nil, err
		}
	}
	if w, err = update.Prepare(s.Spec()); err != nil {
		return nil, err
	}
	w.Summary = s
	w.Rows.Time = r.now
	if shortage := r.Reserve(w); shortage != nil {
		w.NoRoom = shortage.Refusal
	}
	return w, nil
}

// open returns the record's summary, which takes the place of any earlier one of its name. It returns
// nil for a record that drops it, which only the first release wrote.
func (r *replica) open(record *storev1.PartitionRecord) (*state.Summary, error) {
	name, id := record.GetName(), record.GetSummary()
	held, err := r.find(name, id)
	if err != nil || (held != nil && !record.GetDrop()) {
		return held, err
	}
	r.drop(name, id)
	if record.GetDrop() {
		return nil, nil
	}
	if held, err = r.make(record); err != nil {
		return nil, err
	}
	r.namesLock.Lock()
	defer r.namesLock.Unlock()
	r.summaries[name] = held
	return held, nil
}

func (r *replica) make(record *storev1.PartitionRecord) (*state.Summary, error) {
	spec, err := model.StoredSpec(record.GetSpec(), record.GetFormer())
	if err = cmp.Or(err, model.CheckName(record.GetName())); err != nil {
		return nil, err
	}
	return r.Make(record.GetName(), record.GetSummary(), spec, r.partition.node.originOf(record.GetSummary(), r.partition.number)), nil
}

// drop frees the summary of a name, unless it is later than the given one.
func (r *replica) drop(name string, id uint64) (dropped bool) {
	r.namesLock.Lock()
	defer r.namesLock.Unlock()
	held := r.summaries[name]
	if held == nil || held.ID > id {
		return false
	}
	held.Release()
	delete(r.summaries, name)
	return true
}

// list returns the summaries, in no order.
func (r *replica) list() []*state.Summary {
	r.namesLock.RLock()
	defer r.namesLock.RUnlock()
	return slices.Collect(maps.Values(r.summaries))
}

// find returns nil if the stream has had nothing for the summary.
func (r *replica) find(name string, id uint64) (*state.Summary, error) {
	r.namesLock.RLock()
	defer r.namesLock.RUnlock()
	switch held := r.summaries[name]; {
	case held == nil || held.ID < id:
		return nil, nil
	case held.ID > id:
		return nil, deletedMeanwhile(name)
	default:
		return held, nil
	}
}

func deletedMeanwhile(name string) error {
	return fault.New(fault.SummaryNotFound, "summary %s was deleted during the call; if it has been made again, try again", name)
}

// checkpoint returns the replica's image, and frees what has expired and its notes of what has changed.
func (r *replica) checkpoint() *state.Image {
	image := r.Image(r.now.TrustedMs)
	for _, s := range r.list() {
		s.Expire(r.now.TrustedMs)
		s.ForgetChanges()
		image.Summaries = append(image.Summaries, s.Capture(model.Everything, r.now.TrustedMs))
	}
	return image
}
