package state

import (
	"slices"
	"sync"
	"sync/atomic"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Summary is a handle on one summary. It stays readable after the summary is deleted.
type Summary struct {
	Name string
	// ID tells it from an earlier summary of the name.
	ID uint64
	// Evicts says that its cells may leave memory.
	Evicts bool

	spec atomic.Pointer[model.Spec]
	lock sync.Mutex
	data *model.Summary
	share
	// waiting counts the writes that are admitted, and neither applied nor taken back.
	waiting atomic.Int64
	admission
}

// admission is what writes are decided by. It includes those that are waiting.
type admission struct {
	// Own is the origin that updates go to. Its version may be behind.
	Own model.History
	// admitted has the places of waiting writes, and perhaps of others. A nil one was taken back.
	admitted map[model.Source]*model.Place
	// producers and weight are at least the number of those that count toward the limit, and the weight.
	producers int
	weight    uint64
	// originsFull means that the merged origins leave no room for the summary's own.
	originsFull bool
}

func (m *Machine) newSummary(name string, id uint64, data *model.Summary) *Summary {
	s := &Summary{Name: name, ID: id, Evicts: m.Evicts(data.Spec), data: data, share: share{budget: &m.budget}}
	s.spec.Store(data.Spec)
	if m.holds(name) {
		data.Hold = &model.Hold{}
	}
	s.admitted = map[model.Source]*model.Place{}
	s.Remeasure()
	return s
}

// Spec returns the summary's present spec.
func (s *Summary) Spec() *model.Spec { return s.spec.Load() }

// Locked calls fn under the summary's lock.
func (s *Summary) Locked(fn func(*model.Summary)) {
	s.lock.Lock()
	defer s.lock.Unlock()
	fn(s.data)
	s.account()
}

// Capture is a summary as it was at one moment.
type Capture struct {
	*Summary
	held    model.Holding
	own     model.History
	origins []model.Capture
}

// Capture takes the summary as of a time, with the cells that pass a filter.
func (s *Summary) Capture(filter model.Filter, trustedMs int64) Capture {
	return s.CaptureUnder(nil, filter, trustedMs)
}

// CaptureUnder is Capture under a spec that may be a later one than the summary has heard of, or nil.
func (s *Summary) CaptureUnder(spec *model.Spec, filter model.Filter, trustedMs int64) Capture {
	s.lock.Lock()
	defer s.lock.Unlock()
	if spec == nil || spec.Alterations() < s.data.Spec.Alterations() {
		spec = s.data.Spec
	}
	held := model.Holding{Spec: spec, Marks: s.data.Marks, Horizon: spec.Horizon(trustedMs), Dropped: s.data.Dropped}
	return Capture{Summary: s, held: held, own: s.data.Own(), origins: s.data.Capture(spec, filter, trustedMs)}
}

// Holding returns what was captured.
func (c Capture) Holding() (held model.Holding, err error) {
	held = c.held
	held.Parts, err = model.PartsOf(c.origins)
	if err == nil && slices.ContainsFunc(c.origins, model.Capture.Unlearned) {
		c.Locked(func(data *model.Summary) { data.Learn(c.origins, held.Parts) })
	}
	held.Parts = written(held.Parts)
	return held, err
}

func written(parts []model.Part) []model.Part {
	return slices.DeleteFunc(parts, func(part model.Part) bool { return part.Version == 0 })
}

// OwnOrigin returns the origin that updates went to.
func (c Capture) OwnOrigin() model.Origin { return c.own.Origin }

// Describe returns the summary's figures and origins.
func (c Capture) Describe() (*summaryv1.Summary, error) {
	parts, err := model.PartsOf(c.origins)
	return c.held.Spec.Describe(c.Name, parts, len(c.held.Marks), c.own.Is), err
}

// Marks returns the summary's marks.
func (s *Summary) Marks() model.Marks {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.data.Marks
}

// Changes counts what has changed the summary since it was made or loaded.
func (s *Summary) Changes() uint64 {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.data.Changes()
}

// Remeasure makes the figures of admission exact. No write may be waiting or be admitted meanwhile.
func (s *Summary) Remeasure() {
	s.Locked(func(data *model.Summary) {
		clear(s.admitted)
		s.Own = data.Own()
		s.weight = data.Load().Weight
		s.producers = data.Producers()
		s.originsFull = s.Own.Version == 0 && data.WrittenOrigins() >= model.MaxOrigins
	})
}

// Expire frees the cells in memory and the producers that have expired.
func (s *Summary) Expire(trustedMs int64) {
	s.Locked(func(data *model.Summary) {
		data.Expire(trustedMs)
		data.DropIdleProducers(trustedMs)
	})
}

// ForgetChanges frees the notes of what has changed, in a summary that is never saved.
func (s *Summary) ForgetChanges() {
	s.Locked(func(data *model.Summary) {
		for _, contribution := range data.Contributions() {
			contribution.ForgetChanges()
		}
	})
}

// Size returns what the summary holds, expired cells that are not yet freed included. It reads no disk.
func (s *Summary) Size() (size model.Size) {
	s.Locked(func(data *model.Summary) {
		for _, contribution := range data.Contributions() {
			part, _ := contribution.Capture(model.Filter{}, model.NoHorizons).Figures() // Only a horizon within a stretch can fail.
			size = size.Plus(part.Size)
		}
	})
	return size
}
