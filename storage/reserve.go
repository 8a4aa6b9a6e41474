package storage

import (
	"errors"
	"fmt"
	"syscall"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// bbolt copies on write, so even a delete needs pages. The file therefore ends in a reserve of
// allocated space. It has room for the list of free pages twice, were every page on it.
const (
	minReserve   = 1 << 20
	reserveShare = 256
	growthStep   = 64 << 10
)

// commitWithRoom commits a transaction that writes about need bytes. If the file cannot grow, the
// transaction must fit in what the file has, and leave the reserve unless it may use that.
func (db *DB) commitWithRoom(tx *bolt.Tx, need int64, useReserve bool) error {
	info, err := db.file.Stat()
	if err != nil {
		return err
	}
	f, used, limit := pagesOf(tx), tx.Size(), fileSizeLimit()
	size := min(info.Size(), limit)
	free := f.freeCount(tx.ID() - 1)
	need += 8 * free // The list of free pages is written anew.
	reserve := min(max(minReserve, used/reserveShare), limit/4)

	// Twice the need allows for pages that are left half empty.
	full := db.grow(used, info.Size(), roundUp(used+2*need+reserve, growthStep), limit)
	switch {
	case full == nil:
		db.bolt.MaxSize = 0
	case useReserve:
		db.bolt.MaxSize = int(size)
	case size-used+free*int64(f.size)-need < reserve:
		// Free pages count towards the reserve, or a few deletes would use it up for good.
		return fmt.Errorf("grow the file: %w", full)
	default:
		// They may lie in runs too short for a large value, so half of it stays in one piece, and the
		// other half can be traded for them.
		db.bolt.MaxSize = int(max(used, size-reserve/2))
	}
	err = db.commit(tx)
	if errors.Is(err, bolterrors.ErrMaxSizeReached) {
		return fmt.Errorf("grow the file: %w", full)
	}
	return err
}

// grow makes sure that the file has disk blocks up to an offset.
func (db *DB) grow(used, size, to, limit int64) error {
	if to > limit {
		return syscall.EFBIG // Even blocks that the file has cannot be written past the limit.
	}
	if to <= db.allocated {
		return nil
	}
	// A file may come with holes in its unused end.
	if err := allocate(db.file, max(used, db.allocated), size, to); err != nil {
		_ = db.file.Truncate(size) // It only gives back what the attempt took.
		return err
	}
	db.allocated = to
	return nil
}

func (f pages) freeCount(commit int) int64 {
	id, _ := f.headers(commit)
	_, count := f.at(id).freeList()
	return int64(count)
}
