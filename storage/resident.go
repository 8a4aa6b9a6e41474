package storage

import (
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	maxResident = 16 << 20
	// faultAround is how much Linux maps when one page is touched.
	faultAround   = 64 << 10
	releasePeriod = 2 * time.Millisecond
)

// resident counts the bytes of the memory map that were touched since it was last released.
type resident struct {
	bytes atomic.Int64
}

// add counts one run of bytes.
func (r *resident) add(tx *bolt.Tx, bytes int) {
	if r.bytes.Add(int64(bytes)+faultAround) >= maxResident {
		r.bytes.Store(0)
		release(pagesOf(tx).data)
	}
}

// keepReleasing is for walks that cannot be counted, such as bbolt's own. Call stop before the transaction ends.
func keepReleasing(tx *bolt.Tx) (stop func()) {
	mapped, done := pagesOf(tx).data, make(chan struct{})
	var releaser sync.WaitGroup
	releaser.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(releasePeriod):
				release(mapped)
			}
		}
	})
	return func() {
		close(done)
		releaser.Wait()
		release(mapped)
	}
}
