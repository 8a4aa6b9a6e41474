package storage

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/fnv"
	"os"
	"sync"

	bolt "go.etcd.io/bbolt"
)

const (
	headerPages = 2
	// headerSize is the part of a header page that follows the page's own header, checksum included.
	headerSize       = 64
	bucketHeaderSize = 16
)

// A verifier checks, at opening, what no later operation could: that the last commit is whole, and that
// no live page is on the free list, where bbolt would overwrite it. Of the tables it reads the branches,
// about a hundredth of the file at most, and hardly any leaves.
type verifier struct {
	pages
	free, used []bool
	// corrupt has the cause for each table that must not be used.
	corrupt *sync.Map
}

func verify(tx *bolt.Tx, corrupt *sync.Map) error {
	info, err := os.Stat(tx.DB().Path())
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return damaged("the file is cut short, at %d of %d bytes", info.Size(), tx.Size())
	}
	defer keepReleasing(tx)()
	v := verifier{pages: pagesOf(tx), corrupt: corrupt}
	v.free, v.used = make([]bool, v.count()), make([]bool, v.count())
	freeList, err := v.headers(tx.ID())
	if err != nil {
		return err
	}
	if !v.readFreeList(freeList) {
		return damaged("the list of free pages is corrupt")
	}
	if err := v.walk(uint64(tx.Cursor().Bucket().Root()), nil, 0, v.shared); err != nil {
		return err
	}
	return v.overflows()
}

// headers needs both whole, where bbolt would quietly use the other and so lose a commit. A crash
// tears neither: a header lies within one sector, which a disk writes whole or not at all.
func (f pages) headers(commit int) (freeList uint64, _ error) {
	for id := range uint64(headerPages) {
		header := f.data[id*f.size+pageHeaderSize:][:headerSize]
		sum := fnv.New64a()
		_, _ = sum.Write(header[:headerSize-8])
		if sum.Sum64() != native.Uint64(header[headerSize-8:]) {
			return 0, damaged("header page %d does not match its checksum, so the last commit may be lost", id)
		}
		if native.Uint64(header[48:]) == uint64(commit) {
			freeList = native.Uint64(header[32:])
		}
	}
	return freeList, nil
}

// readFreeList counts the list's own pages as free too, as the next commit frees them.
func (v *verifier) readFreeList(id uint64) bool {
	p := v.at(id)
	if p == nil || p.flags() != freeListPage {
		return false
	}
	list, count := p.freeList()
	for i := range v.span(p) {
		v.free[id+i] = true
	}
	for i := range count {
		free := native.Uint64(list[8*i:])
		if free < headerPages || free >= v.count() || v.free[free] {
			return false
		}
		v.free[free] = true
	}
	return uint64(len(list))/8 <= count+v.size/8+v.span(p)+1
}

func (v *verifier) use(id uint64) error {
	if v.free[id] {
		return usedAndFree(id)
	}
	v.used[id] = true
	return nil
}

func usedAndFree(id uint64) error { return damaged("page %d is both used and free", id) }

// shared visits every node that belongs to no table.
func (v *verifier) shared(id uint64, p page) (from, to int, err error) {
	err = v.use(id)
	for i := 0; err == nil && p.flags() == leafPage && i < p.count(); i++ {
		key, value := p.entry(i)
		if !p.isBucket(i) || string(key) == quarantineBucket {
			continue
		}
		name, isTable := bytes.CutPrefix(key, []byte(tablePrefix))
		root, malformed := rootOf(value)
		switch {
		case isTable:
			if cause := cmp.Or(malformed, v.branches(root, nil)); cause != nil {
				v.corrupt.Store(string(name), cause)
			}
		case malformed != nil:
			err = malformed
		case root != 0 && v.used[root]:
			err = damaged("page %d is used twice", root)
		case root != 0:
			err = v.walk(root, nil, 0, v.shared)
		}
	}
	return 0, p.count(), err
}

// rootOf returns the root page of a bucket, or 0 if its value holds its only leaf.
func rootOf(value []byte) (uint64, error) {
	root, inline := native.Uint64(value), page(value[bucketHeaderSize:])
	if (root != 0 && len(inline) == 0) || (root == 0 && inline.isNode(1) && inline.flags() == leafPage) {
		return root, nil
	}
	return 0, damaged("the head of a bucket is corrupt")
}

// branches marks the nodes of a table as used. A corrupt node fails only the operations that reach it.
func (v *verifier) branches(id uint64, firstKey []byte) error {
	if id == 0 || id >= v.count() || v.used[id] {
		return nil
	}
	err := v.use(id)
	p := v.node(id, firstKey)
	if p == nil || p.flags() == leafPage {
		return err
	}
	first := v.node(p.child(0), p.key(0))
	overLeaves := first != nil && first.flags() == leafPage
	for i := 0; err == nil && i < p.count(); i++ {
		if overLeaves && p.child(i) < v.count() {
			err = v.use(p.child(i))
		} else {
			err = v.branches(p.child(i), p.key(i))
		}
	}
	return err
}

// overflows checks that the node before each run of free pages does not reach into it.
func (v *verifier) overflows() error {
	var last uint64
	for id := range v.count() {
		switch {
		case v.used[id]:
			last = id
		case v.free[id] && last != 0:
			if last+1 < id && last+v.span(v.node(last, nil)) > id {
				return usedAndFree(id)
			}
			last = 0
		}
	}
	return nil
}

// Check reads the whole file, and returns ErrDamaged unless every entry and every page is sound.
// No write may run meanwhile.
func (db *DB) Check() error {
	names, err := db.Tables()
	for _, name := range names {
		err = cmp.Or(err, db.Scan(name, func(_, _ []byte) error { return nil }))
	}
	if err := cmp.Or(err, db.ScanOldLog(func([]byte) error { return nil })); err != nil {
		return err
	}
	// Tx.Check comes last, and never sees a quarantined table: a fault in its goroutine would be fatal.
	return db.view(func(tx *bolt.Tx, _ *guard) (err error) {
		if tx.Bucket([]byte(quarantineBucket)) != nil {
			return nil
		}
		defer keepReleasing(tx)()
		for problem := range tx.Check() {
			err = cmp.Or(err, fmt.Errorf("check pages: %w", damaged("%v", problem)))
		}
		return err
	})
}
