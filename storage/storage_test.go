package storage

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "data.db") }

func openAt(t testing.TB, path string) *DB {
	t.Helper()
	db, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// checkPages runs bbolt's own check, which finds leaked pages too.
func checkPages(t *testing.T, db *DB) {
	t.Helper()
	tx, err := db.bolt.Begin(false)
	must(t, err)
	for err := range tx.Check() {
		t.Error(err)
	}
	must(t, tx.Rollback())
}

// contents is both what a file holds and the model of it: a Writer in memory.
type contents struct {
	Tables map[string]map[string]string
	Log    []string
}

func (c *contents) Put(table string, key, value []byte) error {
	if c.Tables[table] == nil {
		c.Tables[table] = map[string]string{}
	}
	c.Tables[table][string(key)] = string(value)
	return nil
}

func (c *contents) Delete(table string, key []byte) error {
	delete(c.Tables[table], string(key))
	return nil
}

func (c *contents) DeletePrefix(table string, prefix []byte) error {
	maps.DeleteFunc(c.Tables[table], func(key, _ string) bool { return strings.HasPrefix(key, string(prefix)) })
	return nil
}

func (c *contents) DropTable(table string) error { delete(c.Tables, table); return nil }

func (c *contents) DropOldLog() error { c.Log = nil; return nil }

func readAll(db *DB) (contents, error) {
	c := contents{Tables: map[string]map[string]string{}}
	names, err := db.Tables()
	for _, name := range names {
		c.Tables[name] = map[string]string{}
		var keys []string
		err = errors.Join(err, db.Scan(name, func(key, value []byte) error {
			keys = append(keys, string(key))
			return c.Put(name, key, value)
		}))
		if !slices.IsSorted(keys) || !slices.IsSorted(names) {
			return c, fmt.Errorf("tables %q or keys %q are not sorted", names, keys)
		}
	}
	err = errors.Join(err, db.ScanOldLog(func(record []byte) error {
		c.Log = append(c.Log, string(record))
		return nil
	}))
	return c, err
}

func get(db *DB, table string, key []byte) (value []byte, _ error) {
	err := db.Get(table, key, func(stored []byte) error {
		value = slices.Clone(stored)
		return nil
	})
	return value, err
}

func wantContents(t *testing.T, db *DB, want contents) {
	t.Helper()
	got, err := readAll(db)
	must(t, err)
	if !cmp.Equal(want, got) {
		t.Fatalf("contents differ (-want +got):\n%.2000s", cmp.Diff(want, got))
	}
}

// randomChanges makes the same changes whenever it has the same seed.
func randomChanges(w Writer, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 0))
	var err error
	for range random.IntN(200) {
		table := []string{"", "a", "ab", oldLogBucket}[random.IntN(4)]
		key := fmt.Appendf(nil, "%03d", random.IntN(1000))[:random.IntN(4)]
		value := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(2<<random.IntN(14)))
		switch n := random.IntN(200); {
		case n < 165:
			err = errors.Join(err, w.Put(table, key, value))
		case n < 190:
			err = errors.Join(err, w.Delete(table, key))
		case n < 198:
			err = errors.Join(err, w.DeletePrefix(table, key))
		case n < 199:
			err = errors.Join(err, w.DropTable(table))
		default:
			err = errors.Join(err, w.DropOldLog())
		}
	}
	return err
}

func TestFollowsModelAcrossRollbacksAndReopening(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	model := contents{Tables: map[string]map[string]string{}}
	refusal := errors.New("refused")
	for seed := range uint64(100) {
		if seed%5 == 0 {
			err := db.Write(func(w Writer) error { return errors.Join(randomChanges(w, seed), refusal) })
			if !errors.Is(err, refusal) {
				t.Fatalf("got %v, want the refusal", err)
			}
		} else {
			must(t, db.Write(func(w Writer) error { return randomChanges(w, seed) }))
			must(t, randomChanges(&model, seed))
		}
		if seed%7 == 0 {
			must(t, db.Close())
			db = openAt(t, path)
		}
		wantContents(t, db, model)
		for number := range 30 {
			key := fmt.Sprintf("%03d", number*int(seed)%1000)[:1+number%3]
			want, exists := model.Tables["a"][key]
			if got, err := get(db, "a", []byte(key)); string(got) != want || (err == nil) != exists || (!exists && !errors.Is(err, ErrNotFound)) {
				t.Fatalf("Get of %q gave %d bytes and %v, want %d bytes", key, len(got), err, len(want))
			}
		}
		checkPages(t, db)
	}
}

func TestAnIgnoredFailureStillUndoesTheWrite(t *testing.T) {
	db := openAt(t, newPath(t))
	err := db.Write(func(w Writer) error {
		must(t, w.Put("t", make([]byte, maxKeySize), nil))
		_ = w.Put("t", make([]byte, maxKeySize+1), nil)
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "limit of 32767") {
		t.Errorf("got %v, want the limit of a key", err)
	}
	wantContents(t, db, contents{Tables: map[string]map[string]string{}})
}

func TestTheCallersPanicIsNotTakenForDamage(t *testing.T) {
	db := openAt(t, newPath(t))
	for name, call := range map[string]func() error{
		"Write": func() error { return db.Write(func(Writer) error { panic("mine") }) },
		"Scan":  func() error { return db.Scan("t", func(_, _ []byte) error { panic("mine") }) },
		"Get":   func() error { return db.Get("t", nil, func([]byte) error { panic("mine") }) },
	} {
		t.Run(name, func(t *testing.T) {
			must(t, db.Write(func(w Writer) error { return w.Put("t", nil, nil) }))
			defer func() {
				if cause := recover(); cause != "mine" {
					t.Errorf("recovered %v, want the caller's panic", cause)
				}
			}()
			t.Errorf("returned %v", call())
		})
	}
}

func TestTheFileIsPrivateAndLocked(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	openAt(t, path)
	info, err := os.Stat(path)
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got mode %v, want 0600", info.Mode())
	}
	if _, err := Open(path); !errors.Is(err, ErrLocked) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want ErrLocked with the path", err)
	}
	if _, err := Open(filepath.Join(path+"-absent", "data.db")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want a missing directory", err)
	}
}

// usedBytes is the part of the file that has ever held a page.
func usedBytes(t *testing.T, db *DB) int64 {
	t.Helper()
	tx, err := db.bolt.Begin(false)
	must(t, err)
	defer func() { must(t, tx.Rollback()) }()
	return tx.Size()
}

const blockSize = 30_000

// block returns a value whose size and bytes follow from its number.
func block(number int) []byte {
	return bytes.Repeat(fmt.Appendf(nil, "%09d;", number), (blockSize/2+number*7919%blockSize)/10)
}

func putBlocks(from, to int) func(Writer) error {
	return func(w Writer) (err error) {
		for number := from; number < to; number++ {
			err = errors.Join(err, w.Put("blocks", numberKey(uint64(number)), block(number)))
		}
		return err
	}
}

func deleteBlocks(from, to, step int) func(Writer) error {
	return func(w Writer) (err error) {
		for number := from; number < to; number += step {
			err = errors.Join(err, w.Delete("blocks", numberKey(uint64(number))))
		}
		return err
	}
}

func TestTheFileStopsGrowing(t *testing.T) {
	const blocks = 30
	db := openAt(t, newPath(t))
	db.bolt.NoSync = true // syncing has no bearing on which pages are used
	for round := range 100 {
		must(t, db.Write(putBlocks(round*blocks, (round+1)*blocks)))
		must(t, db.Write(deleteBlocks((round-1)*blocks, round*blocks, 1)))
	}
	if used := usedBytes(t, db); used > 4*blocks*blockSize {
		t.Errorf("at most %d bytes of values took %d", 2*blocks*blockSize, used)
	}
	checkPages(t, db)
}

func TestAScanMayWriteAndKeepWhatItReads(t *testing.T) {
	const blocks = 4 * scanBatchSize / blockSize
	db := openAt(t, newPath(t))
	db.bolt.NoSync = true
	must(t, db.Write(putBlocks(0, blocks)))
	var kept []entry
	must(t, db.Scan("blocks", func(key, value []byte) error {
		kept = append(kept, entry{key: key, value: value})
		return db.Write(func(w Writer) error { return w.Put("last", nil, value) })
	}))
	// A scan that held a transaction would keep the pages of each write from being used again.
	if used := usedBytes(t, db); len(kept) != blocks || used > blocks*blockSize*5/4 {
		t.Errorf("read %d of %d entries, and the file grew to %d bytes", len(kept), blocks, used)
	}
	must(t, db.Close())
	for number, e := range kept {
		if !bytes.Equal(e.key, numberKey(uint64(number))) || !bytes.Equal(e.value, block(number)) {
			t.Fatalf("entry %d differs", number)
		}
	}
}
