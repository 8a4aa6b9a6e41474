package storage

import (
	"bytes"

	bolt "go.etcd.io/bbolt"
)

// A log is the bucket of records, within one transaction.
//
// bbolt rewrites a whole leaf to add to it, and a leaf holds several values however large they are.
// So each record has a bucket of its own: a small one is kept inside the leaf, and a large one gets
// pages that no later append touches.
type log struct {
	bucket *bolt.Bucket
}

func findLog(tx *bolt.Tx) (log, error) {
	bucket := tx.Bucket([]byte(logBucket))
	if bucket == nil {
		return log{}, damaged("the log is missing")
	}
	bucket.FillPercent = 1 // nothing is ever inserted between two records
	return log{bucket: bucket}, nil
}

func (l log) append(record []byte) error {
	number, err := l.bucket.NextSequence()
	if err != nil {
		return err
	}
	key := logKey(number)
	holder, err := l.bucket.CreateBucket(key)
	if err != nil {
		return err
	}
	return holder.Put([]byte(recordKey), seal([]byte(logBucket), key, record))
}

// clear deletes the records one by one. Asked to delete the whole bucket, bbolt would skip some
// that share a leaf with an append of this transaction, and never free their pages.
func (l log) clear() error {
	for number := l.bucket.Sequence(); number > 0; number-- {
		if err := l.bucket.DeleteBucket(logKey(number)); err != nil {
			return damaged("record %d cannot be deleted (%v)", number, err)
		}
	}
	return l.bucket.SetSequence(0)
}

func (l log) scan(fn func(record []byte) error) error {
	var count uint64
	cursor := l.bucket.Cursor()
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		count++
		holder := l.bucket.Bucket(key)
		if holder == nil || !bytes.Equal(key, logKey(count)) {
			return damaged("record %d is missing", count)
		}
		record, ok := unseal([]byte(logBucket), key, holder.Get([]byte(recordKey)))
		if !ok {
			return damaged("record %d does not match its checksum", count)
		}
		if err := fn(record); err != nil {
			return err
		}
	}
	return checkCount(l.bucket, count)
}
