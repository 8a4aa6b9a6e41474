package storage

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var smallDisk = flag.String("small-disk", "", "an empty directory on a file system of a few MiB, for the tests to fill")

// inOwnProcess reports whether the test has a process to itself. If not, it runs the test in one.
func inOwnProcess(t *testing.T) bool {
	const variable = "STORAGE_TEST"
	if os.Getenv(variable) == t.Name() {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+t.Name())
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
	return false
}

// limitFiles limits the size of every file that the process writes, those of go test too.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	lift = func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
	t.Cleanup(lift)
	return lift
}

func wantFull(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, ErrUncertain) || (!errors.Is(err, syscall.EFBIG) && !errors.Is(err, syscall.ENOSPC)) {
		t.Fatalf("got %v, want a full disk", err)
	}
}

// cycle fills a file, deletes some of it and fills it again, often enough to use up a reserve that did not last.
func cycle(t *testing.T, path string, whenFull func()) {
	db, first, next := openAt(t, path), 0, 0
	for round := range 40 {
		db.bolt.NoSync = true
		before := next
		err := db.Write(putBlocks(next, next+1))
		for ; err == nil; err = db.Write(putBlocks(next, next+1)) {
			next++
		}
		wantFull(t, err)
		if next == before {
			t.Fatalf("no write succeeded in round %d, with %d blocks held: %v", round, next-first, err)
		}
		whenFull()
		if round%10 == 5 {
			must(t, db.Close())
			db = openAt(t, path)
		}
		count := min(minReserve/blockSize, next-first)
		must(t, db.Free(deleteBlocks(first, first+count, 1)))
		first += count
	}
	for number := first; number < next; number++ {
		if got, err := get(db, "blocks", numberKey(uint64(number))); !bytes.Equal(got, block(number)) {
			t.Fatalf("block %d: %v", number, err)
		}
	}
	must(t, errors.Join(db.Check(), db.Close()))
}

func TestADeleteLetsWritesResumeUnderASizeLimit(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	for _, limit := range []uint64{600 << 10, 5 << 20} {
		path := newPath(t)
		db := openAt(t, path)
		must(t, errors.Join(db.Write(putBlocks(0, 1)), db.Close()))
		lift := limitFiles(t, limit)
		cycle(t, path, func() {})
		lift()
	}
}

func TestTheReserveHasDiskBlocks(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(putBlocks(0, 10)))
	var stat syscall.Stat_t
	must(t, syscall.Stat(path, &stat))
	if spare := stat.Blocks*512 - usedBytes(t, db); spare < minReserve {
		t.Errorf("%d bytes are allocated past the last page", spare)
	}
}

func TestAFailedAppendChangesNothing(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	dir := t.TempDir()
	l := createLog(t, dir, 0)
	want := [][]byte{[]byte("first")}
	must(t, l.Append(want[0]))
	lift := limitFiles(t, 20_000)
	// The part of it that is not written is on the disk already.
	wantFull(t, l.Append(make([]byte, 30_000)))
	wantFull(t, l.Append(make([]byte, 300_000)))
	var seen [][]byte
	if err := ScanLog(dir, 0, collect(&seen)); err != nil || len(seen) != 1 {
		t.Fatalf("got %d records and %v", len(seen), err)
	}
	for number := range uint64(20) {
		want = append(want, record(number, 7000))
		must(t, l.Append(want[len(want)-1]))
	}
	lift()
	want = append(want, record(0, 300_000))
	must(t, errors.Join(l.Append(want[len(want)-1]), l.Close()))
	reopen(t, dir, 0, want)
}

func TestALogIsMadeWithNoRoomAtAll(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	dir := t.TempDir()
	lift := limitFiles(t, 0)
	l := createLog(t, dir, 3)
	wantFull(t, l.Append([]byte("refused")))
	lift()
	must(t, errors.Join(l.Append([]byte("kept")), l.Close()))
	reopen(t, dir, 3, [][]byte{[]byte("kept")})
}

func TestWritesResumeOnADiskThatIsReallyFull(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("needs -small-disk")
	}
	dir, err := os.MkdirTemp(*smallDisk, "")
	must(t, err)
	defer os.RemoveAll(dir)
	l := createLog(t, dir, 0)
	filler, err := os.Create(filepath.Join(dir, "filler"))
	must(t, err)
	defer filler.Close()
	cycle(t, filepath.Join(dir, "data.db"), func() {
		info, err := filler.Stat()
		must(t, err)
		wantFull(t, writeZeros(filler, info.Size(), 1<<30))
	})
	var want [][]byte
	for range 5 {
		l.Trim(l.Next())
		want = nil
		for err = nil; err == nil; {
			data := record(l.Next(), 5000)
			if err = l.Append(data); err == nil {
				want = append(want, data)
			}
		}
		wantFull(t, err)
		if len(want) == 0 {
			t.Fatal("no append succeeded after a trim")
		}
	}
	must(t, l.Close())
	must(t, reopen(t, dir, l.Next()-uint64(len(want)), want).Close())
	createLog(t, dir, 0)
}

// dirtied returns how many bytes of files the process has given the system to write.
func dirtied(t *testing.T) (bytes int) {
	counts, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip(err)
	}
	_, rest, _ := strings.Cut(string(counts), "write_bytes:")
	_, err = fmt.Sscan(rest, &bytes)
	must(t, err)
	return bytes
}

func TestLittleIsWrittenForASmallRecord(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	start, path := dirtied(t), newPath(t)
	db, l := openAt(t, path), createLog(t, filepath.Dir(path), 0)
	must(t, errors.Join(l.Append([]byte("row")), db.Write(putBlocks(0, 1)), l.Remove(), db.Close()))
	if written := dirtied(t) - start; written > 512<<10 {
		t.Errorf("a whole life of one record wrote %d bytes", written)
	}

	// Large records come first, and the small ones overwrite them.
	l = createLog(t, filepath.Dir(path), 0)
	for round := range 6 {
		for range 4 {
			must(t, l.Append(make([]byte, 1<<20)))
		}
		l.pool.preparer.Wait()
		l.Trim(l.Next())
		if round%2 == 1 {
			must(t, l.Close())
			l = reopen(t, l.dir, l.Next(), nil)
		}
		start = dirtied(t)
		for range 10 {
			must(t, l.Append([]byte("row")))
		}
		if written := (dirtied(t) - start) / 10; written > 20_000 {
			t.Errorf("in round %d a small record wrote %d bytes", round, written)
		}
	}
}

func TestAFaultInTheCallersReadIsDamage(t *testing.T) {
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(putBlocks(0, 10)))
	err := db.Get("blocks", numberKey(5), func(value []byte) error {
		must(t, os.Truncate(path, int64(headerPages*pageSize)))
		return fmt.Errorf("read %d", value[0])
	})
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}

// mappedKiB returns how much of a file's memory map is resident.
func mappedKiB(t *testing.T, path string) (kib int) {
	maps, err := os.ReadFile("/proc/self/smaps")
	must(t, err)
	_, rest, _ := strings.Cut(string(maps), path)
	_, rest, _ = strings.Cut(rest, "Rss:")
	_, err = fmt.Sscan(rest, &kib)
	must(t, err)
	return kib
}

func TestReadingKeepsLittleOfTheFileResident(t *testing.T) {
	const blocks, batch = 4 * maxResident / blockSize / 100 * 100, 100
	path := newPath(t)
	db, most := openAt(t, path), 0
	db.bolt.NoSync = true
	measure := func(number int) {
		if number%20 == 0 {
			most = max(most, mappedKiB(t, path))
		}
	}
	for from := 0; from < blocks; from += batch {
		must(t, db.Write(putBlocks(from, from+batch)))
		measure(from)
	}
	for i := range blocks {
		_, err := get(db, "blocks", numberKey(uint64(i*7919%blocks)))
		must(t, err)
		measure(i)
	}
	must(t, db.Scan("blocks", func(key, _ []byte) error {
		measure(int(key[7]))
		return nil
	}))
	for from := 0; from < blocks; from += batch {
		must(t, db.Write(deleteBlocks(from, from+batch, 2)))
		measure(from)
	}
	if most<<10 > 2*maxResident {
		t.Errorf("%d KiB were resident", most)
	}
	t.Logf("at most %d KiB were resident", most)
}
