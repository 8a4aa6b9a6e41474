package storage

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"strings"
)

const (
	headerPages = 2
	// headerSize is the part of a header page that follows the page's own header, checksum included.
	headerSize = 64
)

// A header is the start of one commit. bbolt keeps the last two.
type header struct {
	root, freeList, pages, commit uint64
}

// survey checks the structure of a file before bbolt relies on it. It returns the damage that lies
// within single tables, by their names. Any other is an error.
func survey(path string) (spoiled map[string]error, err error) {
	// Read-only, bbolt takes the lock and finds the page size, and reads nothing else.
	locked, err := openBolt(path, true)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, locked.Close()) }()
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := &pageWalk{file: file, pageSize: int64(locked.Info().PageSize)}
	newest, err := newestHeader(file, w.pageSize)
	if err != nil {
		return nil, err
	}
	w.taken = make([]bool, newest.pages)
	if err := w.take(0, headerPages); err != nil {
		return nil, err
	}
	if err := w.freeList(newest.freeList); err != nil {
		return nil, fmt.Errorf("read the list of free pages: %w", err)
	}
	return w.buckets(newest.root)
}

// newestHeader needs both headers whole, where bbolt would quietly use the other and so lose a commit.
// A crash spoils neither: a header lies within one sector, which a disk writes whole or not at all.
func newestHeader(file *os.File, pageSize int64) (newest header, _ error) {
	for page := range int64(headerPages) {
		var stored [headerSize]byte
		if _, err := file.ReadAt(stored[:], page*pageSize+pageHeaderSize); err != nil {
			return header{}, err
		}
		field := func(offset int) uint64 { return native.Uint64(stored[offset:]) }
		sum := fnv.New64a()
		_, _ = sum.Write(stored[:headerSize-8])
		if sum.Sum64() != field(headerSize-8) {
			return header{}, damaged("header page %d does not match its checksum, so the last commit may be lost", page)
		}
		if h := (header{root: field(16), freeList: field(32), pages: field(40), commit: field(48)}); h.commit >= newest.commit {
			newest = h
		}
	}
	info, err := file.Stat()
	if err == nil && uint64(info.Size()/pageSize) < newest.pages {
		err = damaged("the file is cut short, at %d of %d bytes", info.Size(), newest.pages*uint64(pageSize))
	}
	return newest, err
}

// buckets walks what all tables share, and then each table.
func (w *pageWalk) buckets(root uint64) (map[string]error, error) {
	var tables []element
	err := w.tree(root, nil, func(entries []element) error {
		for _, e := range entries {
			if strings.HasPrefix(string(e.key), tablePrefix) {
				tables = append(tables, e)
			} else if string(e.key) != spoiledBucket {
				if err := w.nested([]element{e}); err != nil {
					return fmt.Errorf("read bucket %.40q: %w", e.key, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	spoiled := map[string]error{}
	for _, t := range tables {
		if err := w.table(t); err != nil {
			spoiled[string(t.key[len(tablePrefix):])] = err
		}
	}
	return spoiled, nil
}

// table gives back the pages of a damaged table, since they may be another's.
func (w *pageWalk) table(t element) error {
	w.recent = w.recent[:0]
	err := w.bucket(t.value, func(entries []element) error {
		for i, e := range entries {
			if e.bucket {
				return damaged("an entry is marked as a bucket")
			}
			// A checksum covers the table's name, so one shows whose page this is.
			if i == 0 {
				if _, ok := unseal(t.key, e.key, e.value); !ok {
					return damaged("an entry does not match its checksum")
				}
			}
		}
		return nil
	})
	if err != nil {
		for _, id := range w.recent {
			w.taken[id] = false
		}
	}
	return err
}
