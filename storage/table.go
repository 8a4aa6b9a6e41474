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
	name    []byte // of the bucket
	bucket  *bolt.Bucket
	changes *changes // nil in a transaction that only reads
}

// tableList returns the table whose keys are the names of all others.
func tableList(tx *bolt.Tx, c *changes) (*table, error) {
	name := []byte(listBucket)
	bucket := tx.Bucket(name)
	if bucket == nil {
		return nil, damaged("the list of tables is missing")
	}
	return &table{name: name, bucket: bucket, changes: c}, nil
}

// findTable returns nil for a table that does not exist.
func findTable(tx *bolt.Tx, name string, c *changes) (*table, error) {
	bucketName := []byte(tablePrefix + name)
	if bucket := tx.Bucket(bucketName); bucket != nil {
		bucket.FillPercent = fillShare
		return &table{name: bucketName, bucket: bucket, changes: c}, nil
	}
	list, err := tableList(tx, c)
	if err != nil {
		return nil, err
	}
	if list.bucket.Get(taggedKey([]byte(name))) != nil {
		return nil, damaged("the table is listed but missing")
	}
	return nil, nil
}

func findOrCreateTable(tx *bolt.Tx, name string, c *changes) (*table, error) {
	if t, err := findTable(tx, name, c); t != nil || err != nil {
		return t, err
	}
	list, err := tableList(tx, c)
	if err != nil {
		return nil, err
	}
	if err := list.put([]byte(name), nil); err != nil {
		return nil, err
	}
	if _, err := tx.CreateBucket([]byte(tablePrefix + name)); err != nil {
		return nil, err
	}
	return findTable(tx, name, c)
}

// dropTable works on a damaged table too, whether its bucket is corrupt or missing.
func dropTable(tx *bolt.Tx, name string, corrupt bool, c *changes) error {
	list, err := tableList(tx, c)
	if err != nil {
		return err
	}
	if err := list.delete([]byte(name)); err != nil {
		return err
	}
	bucketName := []byte(tablePrefix + name)
	t := &table{name: bucketName, bucket: tx.Bucket(bucketName)}
	if t.bucket == nil {
		return nil
	}
	defer keepReleasing(tx)()
	verify := func() error {
		return t.walk(func(p page) (from, to int) { return 0, p.count() }, t.verifyOwner)
	}
	if corrupt || new(guard).run(verify) != nil {
		return quarantine(tx, bucketName)
	}
	return tx.DeleteBucket(bucketName)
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
	holder, err := all.CreateBucket(numberKey(number))
	if err != nil {
		return err
	}
	return tx.MoveBucket(bucketName, nil, holder)
}

// A route chooses the children of a branch to go on with.
type route func(branch page) (from, to int)

// near leads to a key, and to so many neighbours on each side of it.
func near(key []byte, neighbours int) route {
	return func(p page) (from, to int) {
		i := p.search(key)
		return i - neighbours, i + neighbours + 1
	}
}

// walk verifies the committed nodes along a route, and calls visit with each.
func (t *table) walk(along route, visit func(id uint64, p page) error) error {
	if t.bucket.Root() == 0 {
		return nil // It is new, or lies within a page that Open has verified.
	}
	return pagesOf(t.bucket.Tx()).walk(uint64(t.bucket.Root()), nil, 0, func(id uint64, p page) (from, to int, _ error) {
		if p.flags() == branchPage {
			from, to = along(p)
			return from, to, visit(id, p)
		}
		for i := range p.count() {
			if p.isBucket(i) {
				return 0, 0, damaged("page %d is corrupt", id)
			}
		}
		return 0, 0, visit(id, p)
	})
}

// touch verifies the nodes that a change may rewrite, and so free.
func (t *table) touch(along route) error {
	return t.walk(along, func(id uint64, p page) error {
		if t.changes.verified[id] {
			return nil
		}
		t.changes.touch(t.bucket.Tx(), id, p)
		return t.verifyOwner(id, p)
	})
}

// verifyOwner refuses another table's leaf. A checksum covers the table's name, so one that matches is proof.
func (t *table) verifyOwner(id uint64, p page) error {
	if p.flags() == branchPage || p.count() == 0 {
		return nil
	}
	for i := range p.count() {
		if _, err := t.unseal(p.entry(i)); err == nil {
			return nil
		}
	}
	return damaged("no entry of page %d matches its checksum", id)
}

func (t *table) put(key, value []byte) error {
	if len(key) > maxKeySize {
		return fmt.Errorf("a key of %d bytes is over the limit of %d", len(key), maxKeySize)
	}
	key = taggedKey(key)
	if err := t.touch(near(key, 0)); err != nil {
		return err
	}
	if t.bucket.Get(key) == nil {
		if _, err := t.bucket.NextSequence(); err != nil {
			return err
		}
	}
	t.changes.bytes += int64(elementSize + len(key) + len(value) + checksumSize)
	return t.bucket.Put(key, seal(t.name, key, value))
}

func (t *table) delete(key []byte) error {
	key = taggedKey(key)
	// bbolt may merge the leaf with a neighbour.
	if err := t.touch(near(key, 1)); err != nil {
		return err
	}
	if t.bucket.Get(key) == nil {
		return nil
	}
	return t.deleteStored(key)
}

func (t *table) deletePrefix(prefix []byte) error {
	prefix = taggedKey(prefix)
	err := t.touch(func(p page) (from, to int) {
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
