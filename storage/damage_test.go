package storage

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

// sample returns the used bytes of a file with a table and a log of several pages each, and what it holds.
func sample(t *testing.T) ([]byte, contents) {
	t.Helper()
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(func(w Writer) (err error) {
		for i := range 200 {
			err = errors.Join(err,
				w.Put("cells", fmt.Appendf(nil, "key-%03d", i), fmt.Appendf(nil, "value-%03d", i)),
				appendOld(w, fmt.Appendf(nil, "record-%03d", i)))
		}
		return errors.Join(err, appendOld(w, bytes.Repeat([]byte("large"), 2000)))
	}))
	held, err := readAll(db)
	must(t, err)
	used := usedBytes(t, db)
	must(t, db.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	return data[:used], held
}

// appendOld adds a record to a log of format 1.
func appendOld(w Writer, record []byte) error {
	log, err := w.(*writer).tx.CreateBucketIfNotExists([]byte(oldLogBucket))
	if err != nil {
		return err
	}
	key := numberKey(log.Sequence() + 1)
	holder, err := log.CreateBucket(key)
	if err != nil {
		return err
	}
	return errors.Join(holder.Put([]byte(recordKey), seal([]byte(oldLogBucket), key, record)), log.SetSequence(log.Sequence()+1))
}

func setVersion(tx *bolt.Tx, version byte) error {
	name, key := []byte(formatBucket), []byte(formatKey)
	return tx.Bucket(name).Put(key, seal(name, key, []byte{0, 0, 0, version}))
}

func fileOf(t *testing.T, data []byte) string {
	t.Helper()
	path := newPath(t)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func readFile(path string) error {
	db, err := Open(path)
	if err != nil {
		return err
	}
	_, err = readAll(db)
	return errors.Join(err, db.Close())
}

func wantDamage(t *testing.T, path, text string) {
	t.Helper()
	// The second try shows that the first released the file.
	for range 2 {
		if err := readFile(path); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want ErrDamaged with %q", err, text)
		}
	}
}

// edit changes a file behind the package's back.
func edit(t *testing.T, path string, change func(*bolt.Tx) error) {
	t.Helper()
	db, err := bolt.Open(path, 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(change), db.Close()))
}

func TestChangedBytesAreNoticed(t *testing.T) {
	data, _ := sample(t)
	for _, c := range []struct{ old, changed, text string }{
		{"value-007", "value-008", `table "cells"`},
		{"key-199", "key-299", `table "cells"`},
		{"table/cells", "table/cellz", `table "cells"`},
		{"kcells", "kcellz", "list tables"},
		{"record-100", "record-101", "record 101"},
		{"largelarge", "largelargo", "record 201"},
		{"format\x00\x00\x00\x02", "format\x00\x00\x00\x01", "format version"},
	} {
		wantDamage(t, fileOf(t, bytes.ReplaceAll(data, []byte(c.old), []byte(c.changed))), c.text)
	}
}

func TestLostEntriesAreNoticed(t *testing.T) {
	data, _ := sample(t)
	cells, records := []byte(tablePrefix+"cells"), []byte(oldLogBucket)
	for text, lose := range map[string]func(*bolt.Tx) error{
		"200 entries were written but 199": func(tx *bolt.Tx) error { return tx.Bucket(cells).Delete([]byte("kkey-050")) },
		"record 201 is missing":            func(tx *bolt.Tx) error { return tx.Bucket(records).DeleteBucket(numberKey(201)) },
		"record 1 is missing":              func(tx *bolt.Tx) error { return tx.Bucket(records).DeleteBucket(numberKey(1)) },
		"listed but missing":               func(tx *bolt.Tx) error { return tx.DeleteBucket(cells) },
		"the log is missing":               func(tx *bolt.Tx) error { return errors.Join(tx.DeleteBucket(records), setVersion(tx, 1)) },
		"more than the 200 records":        func(tx *bolt.Tx) error { return tx.Bucket(records).SetSequence(200) },
		"list of tables is missing":        func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte(listBucket)) },
	} {
		path := fileOf(t, data)
		edit(t, path, lose)
		wantDamage(t, path, text)
	}
}

func TestAFileCutShortIsNoticed(t *testing.T) {
	data, _ := sample(t)
	for size := 0; size < len(data); size += os.Getpagesize() {
		wantDamage(t, fileOf(t, data[:size]), "")
		wantDamage(t, fileOf(t, data[:size+100]), "")
	}
}

func TestAnOverwrittenPageIsNoticedOrWasFree(t *testing.T) {
	data, want := sample(t)
	pageSize := os.Getpagesize()
	for _, fill := range []byte{0, 0xff} {
		for start := 0; start < len(data); start += pageSize {
			spoiled := slices.Clone(data)
			copy(spoiled[start:], bytes.Repeat([]byte{fill}, pageSize))
			path := fileOf(t, spoiled)
			if err := readFile(path); err != nil {
				wantDamage(t, path, "")
			} else {
				wantContents(t, openAt(t, path), want)
			}
		}
	}
}

func TestAWriteToADamagedPageFails(t *testing.T) {
	data, _ := sample(t)
	pageSize := os.Getpagesize()
	start := bytes.Index(data, []byte("value-100")) / pageSize * pageSize
	clear(data[start : start+pageSize])
	db := openAt(t, fileOf(t, data))
	err := db.Write(func(w Writer) error { return w.Put("cells", []byte("key-100"), nil) })
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), `table "cells"`) {
		t.Errorf("got %v, want ErrDamaged naming the table", err)
	}
}

func TestOtherFilesAreRefusedUnchanged(t *testing.T) {
	data, _ := sample(t)
	newer, foreign := fileOf(t, data), newPath(t)
	edit(t, newer, func(tx *bolt.Tx) error { return setVersion(tx, 3) })
	edit(t, foreign, func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("theirs"))
		return err
	})
	for path, text := range map[string]string{
		newer:   "format version 3",
		foreign: "not one of summaryd",
		fileOf(t, bytes.Repeat([]byte("text\n"), 9999)): "does not start as a summaryd file",
	} {
		before, err := os.ReadFile(path)
		must(t, err)
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("refusing with %q changed the file", text)
		}
	}
}

func TestOnlyAWriteRaisesTheFormatsVersion(t *testing.T) {
	data, _ := sample(t)
	path := fileOf(t, data)
	edit(t, path, func(tx *bolt.Tx) error { return setVersion(tx, 1) })
	must(t, readFile(path))
	for _, want := range []uint32{1, 2} {
		db, err := Open(path)
		must(t, err)
		if db.version != want {
			t.Errorf("the version is %d, want %d", db.version, want)
		}
		must(t, errors.Join(db.Write(Writer.DropOldLog), db.Close()))
	}
}

func TestTheOldLogIsDroppedWhole(t *testing.T) {
	data, want := sample(t)
	db := openAt(t, fileOf(t, data))
	must(t, errors.Join(db.Write(Writer.DropOldLog), want.DropOldLog(), db.Check()))
	wantContents(t, db, want)
}

func TestADamagedValueFailsOnlyItsOwnReads(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	must(t, errors.Join(db.Write(putBlocks(0, 20)), db.Close()))
	data, err := os.ReadFile(path)
	must(t, err)
	data[bytes.Index(data, block(0))+100]++
	data[bytes.Index(data, block(9))-1]++ // its key
	db = openAt(t, fileOf(t, data))
	for number := range 20 {
		got, err := get(db, "blocks", numberKey(uint64(number)))
		switch damaged := number == 0 || number == 9; {
		case damaged && !errors.Is(err, ErrDamaged), !damaged && !bytes.Equal(got, block(number)):
			t.Errorf("block %d: got %d bytes and %v", number, len(got), err)
		}
	}
	must(t, db.Free(deleteBlocks(0, 1, 1)))
}
