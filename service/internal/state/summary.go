package state

import (
	"sync"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Summary is a handle on one summary. It stays readable after the summary is deleted.
type Summary struct {
	Name string
	// ID tells it from an earlier summary of the name.
	ID   uint64
	Spec *model.Spec

	lock sync.Mutex
	data *model.Summary
	// counted is the summary's share of the budget, which is nil unless it is published.
	budget  *budget
	counted int

	admission
}

// admission is what changes are decided by. It includes the writes that are admitted but not applied.
type admission struct {
	// Own is the origin that updates go to. Its version may be behind.
	Own     model.History
	Deleted bool
	// admitted has the places that are newer than the last Remeasure. A nil one was taken back.
	admitted map[model.Source]*model.Place
	// producers and bound are at least the number of those that count toward the limit, and the size.
	producers int
	bound     model.Size
	// originsFull means that the merged origins leave no room for the summary's own.
	originsFull bool
}

func (m *Machine) newSummary(name string, id uint64, data *model.Summary) *Summary {
	s := &Summary{Name: name, ID: id, Spec: data.Spec, data: data}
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

// Parts returns the origins that have been written to, as of a time, with the cells that pass a filter.
func (s *Summary) Parts(filter model.Filter, trustedMs int64) (parts []model.Part) {
	s.Locked(func(data *model.Summary) { parts = data.Parts(filter, trustedMs) })
	return parts
}

// AllParts is Parts with the own origin, even if it has no rows.
func (s *Summary) AllParts(filter model.Filter, trustedMs int64) (parts []model.Part, own model.History) {
	s.Locked(func(data *model.Summary) {
		parts, own = data.AllParts(filter, trustedMs), data.Own()
	})
	return parts, own
}

// Describe returns the summary's figures and origins.
func (s *Summary) Describe(trustedMs int64) *summaryv1.Summary {
	parts, own := s.AllParts(model.Filter{}, trustedMs)
	return s.Spec.Describe(s.Name, parts, own.Is)
}

// Remeasure makes the figures of admission exact. No write may be waiting.
func (s *Summary) Remeasure() {
	s.Locked(func(data *model.Summary) {
		clear(s.admitted)
		s.Own = data.Own()
		s.bound = data.Size()
		s.producers = data.Producers()
		s.originsFull = s.Own.Version == 0 && data.WrittenOrigins() >= model.MaxOrigins
	})
}

func (s *Summary) expire(trustedMs int64) {
	s.Locked(func(data *model.Summary) {
		data.Expire(trustedMs)
		data.DropIdleProducers(trustedMs)
	})
	s.Remeasure()
}
