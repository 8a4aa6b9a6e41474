package storage

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	bolt "go.etcd.io/bbolt"
)

var flips = flag.Int("flips", 150, "how many bits TestAFlippedBitIsNoticedOrHarmless tries")

type header struct{ root, freeList, pages, commit uint64 }

// aged is a file of several commits, whose free pages hold older versions of its two tables.
type aged struct {
	data []byte
	// held is what it holds, and before what it held one commit earlier.
	held, before contents
	header       header
	// roots has the root page of each table. Both are branches.
	roots map[string]int
}

var pageSize = os.Getpagesize()

func newAged(t *testing.T) aged {
	path := newPath(t)
	db, a := openAt(t, path), aged{roots: map[string]int{}}
	for version := range 4 {
		must(t, db.Write(func(w Writer) (err error) {
			for i := range pageSize / 20 {
				key, value := fmt.Appendf(nil, "key-%04d", i), fmt.Appendf(nil, "version-%d", version)
				err = errors.Join(err, w.Put("a", key, value), w.Put("b", key, value))
			}
			return errors.Join(err, w.Put("small", nil, []byte{byte(version)}), appendOld(w, bytes.Repeat([]byte{1}, 2000*version)))
		}))
		held, err := readAll(db)
		must(t, err)
		a.before, a.held = a.held, held
	}
	must(t, db.bolt.View(func(tx *bolt.Tx) error {
		for _, name := range []string{"a", "b"} {
			a.roots[name] = int(tx.Bucket([]byte(tablePrefix + name)).Root())
		}
		f := pagesOf(tx)
		freeList, err := f.headers(tx.ID())
		a.header = header{root: uint64(tx.Cursor().Bucket().Root()), freeList: freeList, pages: f.count(), commit: uint64(tx.ID())}
		a.data = slices.Clone(f.data)
		return err
	}))
	return a
}

// with returns the path of a copy that has a page number written at an offset in a page.
func (a aged) with(t *testing.T, page, offset, number int) string {
	data := slices.Clone(a.data)
	native.PutUint64(data[page*pageSize+offset:], uint64(number))
	return fileOf(t, data)
}

func TestADamagedHeaderDoesNotOpenAnOlderCommit(t *testing.T) {
	a := newAged(t)
	for page := range headerPages {
		for offset := range headerSize {
			data := slices.Clone(a.data)
			data[page*pageSize+pageHeaderSize+offset] ^= 1 << (offset % 8)
			wantDamage(t, fileOf(t, data), fmt.Sprint("header page ", page))
		}
	}
}

// The manual's cure for a damaged header is to copy the other over it.
func TestACopiedHeaderOpensItsCommit(t *testing.T) {
	a := newAged(t)
	newest := int(a.header.commit % headerPages)
	for kept, want := range map[int]contents{newest: a.held, 1 - newest: a.before} {
		data := slices.Clone(a.data)
		copy(data[(1-kept)*pageSize:], data[kept*pageSize:][:pageSize])
		db := openAt(t, fileOf(t, data))
		wantContents(t, db, want)
		must(t, db.Write(func(w Writer) error { return w.DropOldLog() }))
		checkPages(t, db)
	}
}

func TestACrashBeforeTheHeaderOpensTheCommitBefore(t *testing.T) {
	a := newAged(t)
	path := fileOf(t, a.data)
	db := openAt(t, path)
	must(t, db.Write(func(w Writer) error { return randomChanges(w, 1) }))
	must(t, db.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	copy(data, a.data[:headerPages*pageSize])
	wantContents(t, openAt(t, fileOf(t, data)), a.held)
}

func TestAWrongPageNumberCorruptsOneTable(t *testing.T) {
	const firstChild = pageHeaderSize + 8
	a := newAged(t)
	freeList := int(a.header.freeList)
	for name, path := range map[string]string{
		"a cycle":                 a.with(t, a.roots["a"], firstChild, a.roots["a"]),
		"another table's page":    a.with(t, a.roots["a"], firstChild, a.roots["b"]),
		"a page past the end":     a.with(t, a.roots["a"], firstChild, 1<<40),
		"a live page that's free": a.with(t, freeList, pageHeaderSize, a.roots["a"]),
	} {
		t.Run(name, func(t *testing.T) {
			wantDamage(t, path, `table "a"`)
			db, want := openAt(t, path), contents{Tables: map[string]map[string]string{"b": a.held.Tables["b"], "small": a.held.Tables["small"]}, Log: a.held.Log}
			if err := db.Write(func(w Writer) error { return w.Put("a", nil, nil) }); !errors.Is(err, ErrDamaged) {
				t.Errorf("a write to it gave %v", err)
			}
			must(t, db.Write(func(w Writer) error { return w.DropTable("a") }))
			must(t, errors.Join(db.Write(func(w Writer) error { return w.Put("a", nil, nil) }), want.Put("a", nil, nil), db.Close()))
			wantContents(t, openAt(t, path), want)
		})
	}
	wantDamage(t, a.with(t, freeList, pageHeaderSize, int(a.header.root)), "both used and free")
	wantDamage(t, a.with(t, freeList, pageHeaderSize, 1), "free pages")
}

// A migration raises the version before it drops the old log, so a file of either version may have one.
func TestAnOldLogWithAChangedNameIsNotTakenForNone(t *testing.T) {
	a := newAged(t)
	root := int(a.header.root) * pageSize
	name := root + bytes.Index(a.data[root:], []byte(oldLogBucket))
	for i := range len(oldLogBucket) {
		data := slices.Clone(a.data)
		data[name+i] ^= 1
		wantDamage(t, fileOf(t, data), "the log")
	}
}

// A flip may also do its harm later, so each file is written to and read again.
func TestAFlippedBitIsNoticedOrHarmless(t *testing.T) {
	a, random, path := newAged(t), rand.New(rand.NewPCG(1, 1)), newPath(t)
	for range *flips {
		// Most of a page's structure is at its start.
		data, at := slices.Clone(a.data), random.IntN(int(a.header.pages))*pageSize+random.IntN(1+random.IntN(400))
		data[at] ^= 1 << random.IntN(8)
		must(t, os.WriteFile(path, data, 0o600))
		checked := checkFile(path)
		if err := getAll(path, a.held); err != nil {
			t.Errorf("byte %d: %v", at, err)
		}
		got, err := writeAndRead(path)
		switch {
		case err != nil && !strings.Contains(err.Error(), "restore from a backup"):
			t.Errorf("byte %d: unclear error %v", at, err)
		case err != nil && checked == nil:
			t.Errorf("byte %d: Check missed %v", at, err)
		case err == nil && !cmp.Equal(got, a.held):
			t.Errorf("byte %d: the contents changed unnoticed", at)
		}
	}
}

// getAll returns an error if Get gives a wrong value, or any error but ErrDamaged.
func getAll(path string, want contents) error {
	db, err := OpenReadOnly(path)
	if err != nil {
		return nil
	}
	defer db.Close()
	for table, entries := range want.Tables {
		for key, value := range entries {
			if got, err := get(db, table, []byte(key)); string(got) != value && !errors.Is(err, ErrDamaged) {
				return fmt.Errorf("%s of table %s gave %q and %w", key, table, got, err)
			}
		}
	}
	return nil
}

// bbolt would free every page that the leaf claims, until memory ran out.
func TestALeafThatClaimsTooManyPagesIsNotRewritten(t *testing.T) {
	a := newAged(t)
	leaf := page(a.data[a.roots["a"]*pageSize:]).child(1)
	native.PutUint32(a.data[int(leaf)*pageSize+12:], 1<<31)
	key := page(a.data[int(leaf)*pageSize:]).key(0)[1:]
	db := openAt(t, fileOf(t, a.data))
	for name, change := range map[string]func(Writer) error{
		"Put":                func(w Writer) error { return w.Put("a", key, nil) },
		"Delete beside it":   func(w Writer) error { return w.Delete("a", []byte("key-0000")) },
		"DeletePrefix of it": func(w Writer) error { return w.DeletePrefix("a", key) },
	} {
		if err := db.Write(change); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	must(t, errors.Join(db.Write(func(w Writer) error { return w.DropTable("a") }), db.Check()))
}

func TestAFreeListThatNamesPartOfAValueIsRefused(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(putBlocks(0, 20)))
	var data []byte
	must(t, db.bolt.View(func(tx *bolt.Tx) error {
		f := pagesOf(tx)
		freeList, err := f.headers(tx.ID())
		data = slices.Clone(f.data)
		leaf := f.at(uint64(tx.Bucket([]byte(tablePrefix + "blocks")).Root())).child(3)
		native.PutUint64(data[freeList*f.size+pageHeaderSize:], leaf+2)
		return err
	}))
	wantDamage(t, fileOf(t, data), "both used and free")
}

func checkFile(path string) error {
	db, err := OpenReadOnly(path)
	if err != nil {
		return err
	}
	return errors.Join(db.Check(), db.Close())
}

func TestCheckFindsALeakedPageAndChangesNothing(t *testing.T) {
	a := newAged(t)
	must(t, checkFile(fileOf(t, a.data)))
	count := a.data[int(a.header.freeList)*pageSize+10:]
	native.PutUint16(count, native.Uint16(count)-1)
	path := fileOf(t, a.data)
	if err := checkFile(path); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(a.data, after) {
		t.Error("the file has changed")
	}
}

// writeAndRead returns what a file holds after writes that use up its free pages and then cancel out.
func writeAndRead(path string) (contents, error) {
	db, err := Open(path)
	if err != nil {
		return contents{}, err
	}
	defer db.Close()
	db.bolt.NoSync, db.bolt.NoGrowSync = true, true
	if _, err := readAll(db); err != nil {
		return contents{}, err
	}
	err = db.Write(func(w Writer) (err error) {
		for i := range byte(60) {
			err = errors.Join(err, w.Put("b", []byte{'z', i}, make([]byte, pageSize/3)))
		}
		return err
	})
	if err = errors.Join(err, db.Write(func(w Writer) error { return w.DeletePrefix("b", []byte("z")) })); err != nil {
		return contents{}, errors.New("damage showed only when a write met it")
	}
	return readAll(db)
}

func TestOnlyACommitThatShowsStopsLaterWrites(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	write := func(record string) error {
		return db.Write(func(w Writer) error { return w.Put("t", []byte(record), nil) })
	}
	db.commit = func(*bolt.Tx) error { return syscall.ENOSPC }
	if err := write("refused"); !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrUncertain) {
		t.Errorf("an early failure gave %v", err)
	}
	db.commit = func(tx *bolt.Tx) error { return errors.Join(tx.Commit(), syscall.EIO) }
	late := write("uncertain")
	db.commit = (*bolt.Tx).Commit
	if next := write("stopped"); !errors.Is(late, ErrUncertain) || !errors.Is(next, ErrUncertain) {
		t.Errorf("a late failure gave %v, and the next write %v", late, next)
	}
	must(t, db.Close())
	db = openAt(t, path)
	must(t, write("resumed"))
	wantContents(t, db, contents{Tables: map[string]map[string]string{"t": {"uncertain": "", "resumed": ""}}})
}

func TestMoveReplacesNothing(t *testing.T) {
	if err := Move(fileOf(t, []byte("new")), fileOf(t, []byte("old"))); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}
