package storage

import (
	"bytes"
	"encoding/binary"
	"io"
)

// This file reads bbolt's pages without bbolt, which trusts them: it would follow a cycle for ever,
// and overwrite a live page that a damaged free list names.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freeListPage = 0x10
	bucketEntry  = 0x01
)

var native = binary.NativeEndian

// A node is a branch or a leaf.
type node struct {
	branch   bool
	elements []element
}

// An element is a key with, in a branch, a child page, and in a leaf a value.
type element struct {
	key, value []byte
	child      uint64
	bucket     bool
}

// lengths returns where the data of element i starts in its page, and the sizes of its key and value.
func lengths(page []byte, i int) (start, key, value int64) {
	at := pageHeaderSize + i*elementSize
	field := func(n int) int64 { return int64(native.Uint32(page[at+4*n:])) }
	if flagsOf(page) == branchPage {
		return int64(at) + field(0), field(1), 0
	}
	return int64(at) + field(1), field(2), field(3)
}

func flagsOf(page []byte) uint16 { return native.Uint16(page[8:]) }

func countOf(page []byte) int { return int(native.Uint16(page[10:])) }

func spanOf(page []byte) uint64 { return uint64(native.Uint32(page[12:])) + 1 }

func elementsEnd(page []byte) int64 { return int64(pageHeaderSize + countOf(page)*elementSize) }

// nodeSize returns the bytes of a node, given at least its elements. Their data must lie end to end.
func nodeSize(page []byte) (size int64, ok bool) {
	size = elementsEnd(page)
	isNode := flagsOf(page) == leafPage || (flagsOf(page) == branchPage && countOf(page) > 0)
	if !isNode || size > int64(len(page)) {
		return 0, false
	}
	for i := range countOf(page) {
		start, key, value := lengths(page, i)
		if start != size {
			return 0, false
		}
		size += key + value
	}
	return size, true
}

// parseNode reads a page that has all the bytes that nodeSize asks for.
func parseNode(page []byte) node {
	n := node{branch: flagsOf(page) == branchPage, elements: make([]element, countOf(page))}
	for i := range n.elements {
		start, key, value := lengths(page, i)
		fields := page[pageHeaderSize+i*elementSize:]
		n.elements[i] = element{key: page[start : start+key], value: page[start+key : start+key+value]}
		if n.branch {
			n.elements[i].child = native.Uint64(fields[8:])
		} else {
			n.elements[i].bucket = native.Uint32(fields)&bucketEntry != 0
		}
	}
	return n
}

// A pageWalk reads each page of a file at most once.
type pageWalk struct {
	file     io.ReaderAt
	pageSize int64
	taken    []bool
	// recent lists the pages taken since it was last emptied.
	recent []uint64
}

func (w *pageWalk) take(first, count uint64) error {
	for id := first; id-first < count; id++ {
		if id >= uint64(len(w.taken)) {
			return damaged("page %d lies past the end of the file", id)
		}
		if w.taken[id] {
			return damaged("page %d is used twice, or is both used and free", id)
		}
		w.taken[id], w.recent = true, append(w.recent, id)
	}
	return nil
}

// start takes a page with those that it overflows into, and returns the bytes of the first.
func (w *pageWalk) start(id uint64) ([]byte, error) {
	if err := w.take(id, 1); err != nil {
		return nil, err
	}
	page := make([]byte, w.pageSize)
	if _, err := w.file.ReadAt(page, int64(id)*w.pageSize); err != nil {
		return nil, err
	}
	if native.Uint64(page) != id {
		return nil, malformed(id)
	}
	return page, w.take(id+1, spanOf(page)-1)
}

// extend returns at least size bytes of a page that start has begun.
func (w *pageWalk) extend(id uint64, page []byte, size int64) ([]byte, error) {
	if size <= int64(len(page)) {
		return page, nil
	}
	if size > int64(spanOf(page))*w.pageSize {
		return nil, malformed(id)
	}
	page = make([]byte, size)
	_, err := w.file.ReadAt(page, int64(id)*w.pageSize)
	return page, err
}

func malformed(id uint64) error { return damaged("page %d is malformed", id) }

func (w *pageWalk) node(id uint64) (node, error) {
	page, err := w.start(id)
	if err == nil {
		page, err = w.extend(id, page, elementsEnd(page))
	}
	if err != nil {
		return node{}, err
	}
	size, ok := nodeSize(page)
	if !ok || uint64((size+w.pageSize-1)/w.pageSize) != spanOf(page) {
		return node{}, malformed(id)
	}
	if page, err = w.extend(id, page, size); err != nil {
		return node{}, err
	}
	return parseNode(page), nil
}

// tree calls visit with the entries of each leaf under a page, whose first key its parent may give.
func (w *pageWalk) tree(id uint64, firstKey []byte, visit func([]element) error) error {
	n, err := w.node(id)
	switch {
	case err != nil:
		return err
	case firstKey != nil && (len(n.elements) == 0 || !bytes.Equal(n.elements[0].key, firstKey)):
		return damaged("page %d does not start with the key that leads to it", id)
	case !n.branch:
		return visit(n.elements)
	}
	for _, e := range n.elements {
		if err := w.tree(e.child, e.key, visit); err != nil {
			return err
		}
	}
	return nil
}

// bucket is tree for the value of a bucket, which names its root page or holds its only leaf.
func (w *pageWalk) bucket(value []byte, visit func([]element) error) error {
	if len(value) == bucketHeaderSize {
		return w.tree(native.Uint64(value), nil, visit)
	}
	if len(value) >= bucketHeaderSize+pageHeaderSize && native.Uint64(value) == 0 {
		page := value[bucketHeaderSize:]
		if size, ok := nodeSize(page); ok && size == int64(len(page)) && flagsOf(page) == leafPage {
			return visit(parseNode(page).elements)
		}
	}
	return damaged("the head of a bucket is malformed")
}

// nested walks the buckets among some entries, and all within them.
func (w *pageWalk) nested(entries []element) error {
	for _, e := range entries {
		if e.bucket {
			if err := w.bucket(e.value, w.nested); err != nil {
				return err
			}
		}
	}
	return nil
}

// freeList takes the list of free pages, and the pages on it.
func (w *pageWalk) freeList(id uint64) error {
	page, err := w.start(id)
	if err != nil {
		return err
	}
	at, count := int64(pageHeaderSize), uint64(countOf(page))
	if count == 0xffff { // The real count comes first.
		at, count = at+8, native.Uint64(page[at:])
	}
	if flagsOf(page) != freeListPage || count > uint64(len(w.taken)) {
		return malformed(id)
	}
	end := at + 8*int64(count)
	for page, err = w.extend(id, page, end); err == nil && at < end; at += 8 {
		err = w.take(native.Uint64(page[at:]), 1)
	}
	return err
}
