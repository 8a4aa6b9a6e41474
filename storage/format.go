package storage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	bolt "go.etcd.io/bbolt"
)

// The file has these bbolt buckets:
//
//	summaryd    "format" -> the format version, 4 bytes big endian
//	tables      NAME -> nothing, for each table, so that the loss of a whole table shows
//	table/NAME  KEY -> VALUE
//	log         only in format 1: number, 8 bytes big endian, from 1 -> a bucket with "r" -> the record
//	spoiled     number -> a bucket with a dropped table whose pages are too damaged to be freed
//
// The keys of the tables and of their list follow one tag byte, as bbolt has no empty key. Each
// value ends in a checksum. A bucket's sequence is the number of its entries.
const (
	formatVersion = 2

	formatBucket     = "summaryd"
	listBucket       = "tables"
	tablePrefix      = "table/"
	oldLogBucket     = "log"
	quarantineBucket = "spoiled"

	formatKey = "format"
	recordKey = "r"
	keyTag    = 'k'

	checksumSize = 4
	maxKeySize   = bolt.MaxKeySize - 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is the CRC-32C of a bucket's name, a key and a value, after the lengths of the first two.
func checksum(bucket, key, value []byte) uint32 {
	var lengths [8]byte
	binary.BigEndian.PutUint32(lengths[:4], uint32(len(bucket)))
	binary.BigEndian.PutUint32(lengths[4:], uint32(len(key)))
	var sum uint32
	for _, part := range [...][]byte{lengths[:], bucket, key, value} {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

// seal returns a copy of a value, with its checksum.
func seal(bucket, key, value []byte) []byte {
	stored := append(make([]byte, 0, len(value)+checksumSize), value...)
	return binary.BigEndian.AppendUint32(stored, checksum(bucket, key, value))
}

// unseal returns a stored value without its checksum, and whether that matches.
func unseal(bucket, key, stored []byte) ([]byte, bool) {
	size := len(stored) - checksumSize
	if size < 0 {
		return nil, false
	}
	value := stored[:size:size]
	return value, binary.BigEndian.Uint32(stored[size:]) == checksum(bucket, key, value)
}

func taggedKey(key []byte) []byte { return append([]byte{keyTag}, key...) }

func numberKey(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

func writeFormat(tx *bolt.Tx) error {
	for _, name := range []string{formatBucket, listBucket} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return writeVersion(tx)
}

func writeVersion(tx *bolt.Tx) error {
	name, key := []byte(formatBucket), []byte(formatKey)
	return tx.Bucket(name).Put(key, seal(name, key, binary.BigEndian.AppendUint32(nil, formatVersion)))
}

func readVersion(tx *bolt.Tx) (uint32, error) {
	name, key := []byte(formatBucket), []byte(formatKey)
	bucket := tx.Bucket(name)
	if bucket == nil {
		return 0, errors.New("it is a bbolt file, but not one of summaryd; use another path, or restore from a backup if it was")
	}
	value, ok := unseal(name, key, bucket.Get(key))
	if !ok || len(value) != 4 {
		return 0, damaged("the format version cannot be read")
	}
	version := binary.BigEndian.Uint32(value)
	if version == 0 || version > formatVersion {
		return 0, fmt.Errorf("the file has format version %d, but this program reads up to version %d; use a newer summaryd",
			version, formatVersion)
	}
	return version, nil
}
