package state

import (
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/storage"
)

// Unsaved is what has changed in a machine since it was last saved. No write may be applied while it is in use.
type Unsaved struct {
	requests *Requests
	origins  []unsavedOrigin
}

type unsavedOrigin struct {
	summary *Summary
	model.Changes
}

// Unsaved returns what the next checkpoint must write.
func (m *Machine) Unsaved() Unsaved {
	u := Unsaved{requests: m.Requests}
	for _, s := range m.List() {
		s.Locked(func(data *model.Summary) {
			for _, changes := range data.Unsaved() {
				u.origins = append(u.origins, unsavedOrigin{s, changes})
			}
		})
	}
	return u
}

// Empty reports whether nothing has changed.
func (u Unsaved) Empty() bool { return len(u.origins) == 0 && !u.requests.changed() }

// Put brings the stored tables up to date.
func (u Unsaved) Put(w storage.Writer) error {
	for _, origin := range u.origins {
		if err := PutChanges(w, origin.summary, origin.Changes); err != nil {
			return err
		}
	}
	return u.requests.save(w)
}

// Saved notes that the changes are on disk.
func (u Unsaved) Saved() {
	for _, origin := range u.origins {
		origin.summary.Locked(func(*model.Summary) { origin.Saved() })
	}
	u.requests.saved()
}
