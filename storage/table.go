package storage

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"
)

// fillShare is how full pages are left. New keys mostly come last, so bbolt's half would stay empty.
const fillShare = 0.9

// A table is a bucket of counted, checksummed entries, within one transaction.
type table struct {
	name   []byte // of the bucket
	bucket *bolt.Bucket
}

// tableList returns the table whose keys are the names of all others.
func tableList(tx *bolt.Tx) (*table, error) {
	name := []byte(listBucket)
	bucket := tx.Bucket(name)
	if bucket == nil {
		return nil, damaged("the list of tables is missing")
	}
	return &table{name: name, bucket: bucket}, nil
}

// findTable returns nil for a table that does not exist.
func findTable(tx *bolt.Tx, name string) (*table, error) {
	bucketName := []byte(tablePrefix + name)
	if bucket := tx.Bucket(bucketName); bucket != nil {
		bucket.FillPercent = fillShare
		return &table{name: bucketName, bucket: bucket}, nil
	}
	list, err := tableList(tx)
	if err != nil {
		return nil, err
	}
	if list.bucket.Get(taggedKey([]byte(name))) != nil {
		return nil, damaged("the table is listed but missing")
	}
	return nil, nil
}

func createTable(tx *bolt.Tx, name string, arena *arena) (*table, error) {
	list, err := tableList(tx)
	if err != nil {
		return nil, err
	}
	if err := list.put([]byte(name), nil, arena); err != nil {
		return nil, err
	}
	bucketName := []byte(tablePrefix + name)
	bucket, err := tx.CreateBucket(bucketName)
	return &table{name: bucketName, bucket: bucket}, err
}

// dropTable works on a damaged table too, whether its bucket is corrupt or missing.
func dropTable(tx *bolt.Tx, name string, corrupt bool) error {
	list, err := tableList(tx)
	if err != nil {
		return err
	}
	if err := list.delete([]byte(name)); err != nil {
		return err
	}
	bucketName := []byte(tablePrefix + name)
	t := &table{name: bucketName, bucket: tx.Bucket(bucketName)}
	switch {
	case t.bucket == nil:
		return nil
	case corrupt || new(guard).run(t.verifyAll) != nil:
		return quarantine(tx, bucketName)
	default:
		return tx.DeleteBucket(bucketName)
	}
}

// quarantine moves a bucket out of the way without reading it. Deleting it could free another's pages.
func quarantine(tx *bolt.Tx, bucketName []byte) error {
	all, err := tx.CreateBucketIfNotExists([]byte(quarantineBucket))
	if err != nil {
		return err
	}
	number, err := all.NextSequence()
	if err != nil {
		return err
	}
	holder, err := all.CreateBucket(logKey(number))
	if err != nil {
		return err
	}
	return tx.MoveBucket(bucketName, nil, holder)
}

// verify checks the nodes under the children that pick chooses in each branch.
func (t *table) verify(pick func(branch page) (from, to int)) error {
	if t.bucket.Root() == 0 {
		return nil // It is new, or lies within a page that Open has verified.
	}
	return pagesOf(t.bucket.Tx()).walk(uint64(t.bucket.Root()), nil, 0, func(id uint64, p page) (from, to int, err error) {
		if p.flags() == branchPage {
			from, to = pick(p)
		} else if !t.owns(p) {
			err = damaged("page %d does not match its checksums", id)
		}
		return from, to, err
	})
}

func (t *table) verifyAll() error {
	return t.verify(func(p page) (from, to int) { return 0, p.count() })
}

// verifyNear checks the path to a key, and so many neighbours on each side of it.
func (t *table) verifyNear(key []byte, neighbours int) error {
	return t.verify(func(p page) (from, to int) {
		i := p.search(key)
		return i - neighbours, i + neighbours + 1
	})
}

// owns reports whether a leaf is the table's. A checksum covers the table's name, so one that matches shows it.
func (t *table) owns(leaf page) bool {
	owned := leaf.count() == 0
	for i := range leaf.count() {
		if leaf.isBucket(i) {
			return false
		}
		if !owned {
			key, stored := leaf.entry(i)
			_, owned = unseal(t.name, key, stored)
		}
	}
	return owned
}

func (t *table) put(key, value []byte, arena *arena) error {
	if len(key) > maxKeySize {
		return fmt.Errorf("a key of %d bytes is over the limit of %d", len(key), maxKeySize)
	}
	key = taggedKey(key)
	if err := t.verifyNear(key, 0); err != nil {
		return err
	}
	if t.bucket.Get(key) == nil {
		if _, err := t.bucket.NextSequence(); err != nil {
			return err
		}
	}
	return t.bucket.Put(key, seal(t.name, key, arena.join(value)))
}

func (t *table) delete(key []byte) error {
	key = taggedKey(key)
	// bbolt may merge the leaf with a neighbour.
	if err := t.verifyNear(key, 1); err != nil {
		return err
	}
	if t.bucket.Get(key) == nil {
		return nil
	}
	return t.deleteStored(key)
}

func (t *table) deletePrefix(prefix []byte) error {
	prefix = taggedKey(prefix)
	err := t.verify(func(p page) (from, to int) {
		last := sort.Search(p.count(), func(i int) bool {
			return bytes.Compare(p.key(i), prefix) > 0 && !bytes.HasPrefix(p.key(i), prefix)
		})
		return p.search(prefix) - 1, last + 1
	})
	if err != nil {
		return err
	}
	// Deleting under a cursor makes it skip entries.
	var keys [][]byte
	cursor := t.bucket.Cursor()
	for key, _ := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, _ = cursor.Next() {
		keys = append(keys, key)
	}
	for _, key := range slices.Backward(keys) {
		if err := t.deleteStored(key); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) deleteStored(key []byte) error {
	if err := t.bucket.Delete(key); err != nil {
		return err
	}
	return t.bucket.SetSequence(t.bucket.Sequence() - 1)
}

func (t *table) scan(fn func(key, value []byte) error) error {
	if err := t.verifyAll(); err != nil {
		return err
	}
	var count uint64
	var previous []byte
	cursor := t.bucket.Cursor()
	for key, stored := cursor.First(); key != nil; key, stored = cursor.Next() {
		count++
		value, ok := unseal(t.name, key, stored)
		if !ok {
			return damaged("entry %d does not match its checksum", count)
		}
		if bytes.Compare(previous, key) >= 0 {
			return damaged("entry %d is out of order", count)
		}
		if err := fn(key[1:], value); err != nil {
			return err
		}
		previous = key
	}
	return checkCount(t.bucket, count)
}

func checkCount(bucket *bolt.Bucket, found uint64) error {
	if written := bucket.Sequence(); found != written {
		return damaged("%d entries were written but %d found", written, found)
	}
	return nil
}
