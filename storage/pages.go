package storage

import (
	"bytes"
	"encoding/binary"
	"sort"
	"unsafe"

	bolt "go.etcd.io/bbolt"
)

// bbolt trusts its pages. It follows a cycle until the stack overflows, and frees as many pages as a
// damaged leaf claims to span; no recover helps with either. So each operation first verifies the pages
// that it will use. That happens under a guard, which turns an index out of range into ErrDamaged.
const (
	pageHeaderSize = 16
	elementSize    = 16
	maxDepth       = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freeListPage = 0x10
)

var native = binary.NativeEndian

// A page is one of bbolt's, with those that it overflows into.
type page []byte

func (p page) flags() uint16 { return native.Uint16(p[8:]) }
func (p page) count() int    { return int(native.Uint16(p[10:])) }
func (p page) field(i, n int) uint64 {
	return uint64(native.Uint32(p[pageHeaderSize+i*elementSize+4*n:]))
}
func (p page) child(i int) uint64  { return native.Uint64(p[pageHeaderSize+i*elementSize+8:]) }
func (p page) isBucket(i int) bool { return p.field(i, 0)&1 != 0 }

// bounds returns where the key of element i starts, where its value starts, and where that ends.
func (p page) bounds(i int) (key, value, end uint64) {
	at := uint64(pageHeaderSize + i*elementSize)
	if p.flags() == branchPage {
		key = at + p.field(i, 0)
		return key, key + p.field(i, 1), key + p.field(i, 1)
	}
	key = at + p.field(i, 1)
	return key, key + p.field(i, 2), key + p.field(i, 2) + p.field(i, 3)
}

func (p page) entry(i int) (key, value []byte) {
	start, middle, end := p.bounds(i)
	return p[start:middle], p[middle:end]
}

func (p page) key(i int) []byte {
	key, _ := p.entry(i)
	return key
}

// search returns the child of a branch under which a key belongs.
func (p page) search(key []byte) int {
	return max(0, sort.Search(p.count(), func(i int) bool { return bytes.Compare(p.key(i), key) > 0 })-1)
}

// isNode reports whether p is a branch or a leaf whose entries lie end to end, with less than slack to spare.
func (p page) isNode(slack uint64) bool {
	if len(p) < pageHeaderSize || len(p) < pageHeaderSize+p.count()*elementSize {
		return false
	}
	size := uint64(pageHeaderSize + p.count()*elementSize)
	for i := range p.count() {
		start, _, end := p.bounds(i)
		if start != size {
			return false
		}
		size = end
	}
	return uint64(len(p))-size < slack && (p.flags() == leafPage || (p.flags() == branchPage && p.count() > 0))
}

// freeList returns the page numbers on a list of free pages, 8 bytes each, and their count.
func (p page) freeList() (list []byte, count uint64) {
	list = p[pageHeaderSize:]
	if p.count() == 0xffff { // The real count comes first.
		return list[8:], native.Uint64(list)
	}
	return list, uint64(p.count())
}

// pages is bbolt's memory map, valid until a transaction ends or begins to commit.
type pages struct {
	data []byte
	size uint64 // of one page
}

func pagesOf(tx *bolt.Tx) pages {
	info := tx.DB().Info()
	return pages{data: unsafe.Slice((*byte)(unsafe.Add(nil, info.Data)), tx.Size()), size: uint64(info.PageSize)}
}

func (f pages) count() uint64      { return uint64(len(f.data)) / f.size }
func (f pages) span(p page) uint64 { return uint64(len(p)) / f.size }

// at returns nil unless a page with that number starts there, and ends within the file.
func (f pages) at(id uint64) page {
	if id >= f.count() || native.Uint64(f.data[id*f.size:]) != id {
		return nil
	}
	end := id + 1 + uint64(native.Uint32(f.data[id*f.size+12:]))
	if end > f.count() {
		return nil
	}
	return f.data[id*f.size : end*f.size : end*f.size]
}

// node is at for a branch or a leaf, whose first key its parent may give.
func (f pages) node(id uint64, firstKey []byte) page {
	p := f.at(id)
	if !p.isNode(f.size) || (firstKey != nil && (p.count() == 0 || !bytes.Equal(p.key(0), firstKey))) {
		return nil
	}
	return p
}

// A visitor sees a verified node. For a branch it returns the range of children to go on with.
type visitor func(id uint64, p page) (from, to int, err error)

func (f pages) walk(id uint64, firstKey []byte, depth int, visit visitor) error {
	p := f.node(id, firstKey)
	if p == nil || depth > maxDepth {
		return damaged("page %d is corrupt", id)
	}
	from, to, err := visit(id, p)
	for i := max(from, 0); err == nil && p.flags() == branchPage && i < min(to, p.count()); i++ {
		err = f.walk(p.child(i), p.key(i), depth+1, visit)
	}
	return err
}
