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
	ID   uint64
	Spec *model.Spec
	// Evicts says that its cells may leave memory.
	Evicts bool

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
	s := &Summary{Name: name, ID: id, Spec: data.Spec, Evicts: m.Evicts(data.Spec), data: data, share: share{budget: &m.budget}}
	s.admitted = map[model.Source]*model.Place{}
	s.Remeasure()
	return s
}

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
	own     model.History
	origins []model.Capture
}

// Capture takes the summary as of a time, with the cells that pass a filter.
func (s *Summary) Capture(filter model.Filter, trustedMs int64) Capture {
	s.lock.Lock()
	defer s.lock.Unlock()
	return Capture{Summary: s, own: s.data.Own(), origins: s.data.Capture(filter, trustedMs)}
}

// Parts returns the origins that have been written to.
func (c Capture) Parts() ([]model.Part, error) {
	parts, err := model.PartsOf(c.origins)
	return slices.DeleteFunc(parts, func(part model.Part) bool { return part.Version == 0 }), err
}

// OwnOrigin returns the origin that updates went to.
func (c Capture) OwnOrigin() model.Origin { return c.own.Origin }

// Describe returns the summary's figures and origins.
func (c Capture) Describe() (*summaryv1.Summary, error) {
	parts, err := model.PartsOf(c.origins)
	return c.Spec.Describe(c.Name, parts, c.own.Is), err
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
	parts, _ := s.Capture(model.Filter{}, model.MinTimeMs).Parts() // Only a horizon within a stretch can fail.
	for _, part := range parts {
		size = size.Plus(part.Size)
	}
	return size
}
