// Package blocks keeps cells on disk, sorted and compressed.
//
// An origin's cells form a Run of stretches, each of which covers a range of slots that no other does.
// A stretch is an index and some blocks, in the order of labels and buckets. Nothing that is stored ever
// changes: a Writer makes a new Run beside the old, sharing the blocks that it did not touch, and the
// rest are deleted once no reader can need them.
package blocks

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/summaryd/summaryd/storage"
)

const (
	blocksTable  = "blocks"
	garbageTable = "garbage"
	// nextKey, in garbageTable, has a number above every id so far.
	nextKey = "next"

	// maxBlockBytes is above the largest sketch that any spec allows.
	maxBlockBytes = 1 << 30
)

// DB is the file that holds the blocks.
type DB interface {
	Get(table string, key []byte, fn func(value []byte) error) error
	Scan(table string, fn func(key, value []byte) error) error
	Write(func(storage.Writer) error) error
	Free(func(storage.Writer) error) error
}

// The values are checksummed already. Neither constructor fails with these options.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(128<<10), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockBytes))
)

// Store is the blocks of one file. Its methods may be called concurrently.
type Store struct {
	db     DB
	lastID atomic.Uint64
	cache  *cache
	// unwritten has the blocks that wait in a Writer, by id.
	unwritten sync.Map

	collector
}

// Open reads what a store must know of its file. It writes nothing.
func Open(db DB, cacheBytes int) (*Store, error) {
	s := &Store{db: db, cache: newCache(cacheBytes), collector: collector{pins: map[uint64]int{}, collectable: make(chan struct{}, 1)}}
	return s, db.Scan(garbageTable, func(key, value []byte) error {
		if string(key) == nextKey && len(value) == 8 {
			s.lastID.Store(binary.BigEndian.Uint64(value))
			return nil
		}
		return s.readGarbage(key, value)
	})
}

func keyOf(id uint64) []byte { return binary.BigEndian.AppendUint64(nil, id) }

// read returns a block's bytes, which the caller may keep.
func (s *Store) read(id uint64) (data []byte, err error) {
	decompress := func(value []byte) (err error) {
		if data, err = decompressor.DecodeAll(value, nil); err != nil {
			return fmt.Errorf("%w: block %d: %w", storage.ErrDamaged, id, err)
		}
		return nil
	}
	if value, found := s.unwritten.Load(id); found {
		err = decompress(value.([]byte))
	} else {
		err = s.db.Get(blocksTable, keyOf(id), decompress)
	}
	return data, err
}

var errMalformed = errors.New("a block is malformed")
