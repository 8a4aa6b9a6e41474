package storage

import (
	"bytes"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

// ScanOldLog calls fn for each record of the log that format 1 kept within the file, in order, under
// the rules of Scan. A file without that log has no records.
func (db *DB) ScanOldLog(fn func(record []byte) error) error {
	for number := uint64(1); ; number++ {
		var record []byte
		err := db.view(func(tx *bolt.Tx, _ *guard) (err error) {
			record, err = oldRecord(tx, number)
			db.resident.add(tx, len(record))
			return err
		})
		if err == nil && record == nil {
			return nil
		}
		if err == nil {
			err = fn(record)
		}
		if err != nil {
			return fmt.Errorf("read log: %w", err)
		}
	}
}

// oldRecord returns a copy of a record, or nil after the last.
func oldRecord(tx *bolt.Tx, number uint64) ([]byte, error) {
	log, key := tx.Bucket([]byte(oldLogBucket)), numberKey(number)
	if log == nil {
		version, err := readVersion(tx)
		if version == 1 || hasRenamedLog(tx) {
			return nil, damaged("the log is missing")
		}
		return nil, err
	}
	holder := log.Bucket(key)
	if number > log.Sequence() {
		if extra, _ := log.Cursor().Seek(key); extra != nil {
			return nil, damaged("the log has more than the %d records that were written", log.Sequence())
		}
		return nil, nil
	}
	if holder == nil {
		return nil, damaged("record %d is missing", number)
	}
	record, ok := unseal([]byte(oldLogBucket), key, holder.Get([]byte(recordKey)))
	if !ok {
		return nil, damaged("record %d does not match its checksum", number)
	}
	return bytes.Clone(record), nil
}

// hasRenamedLog is for a file with no log under its name. One that is being migrated has the new version
// already, and a name has no checksum; but no other bucket has one of that length.
func hasRenamedLog(tx *bolt.Tx) bool {
	cursor := tx.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		if len(name) == len(oldLogBucket) {
			return true
		}
	}
	return false
}

func dropOldLog(tx *bolt.Tx) error {
	if tx.Bucket([]byte(oldLogBucket)) == nil {
		return nil
	}
	return tx.DeleteBucket([]byte(oldLogBucket))
}
