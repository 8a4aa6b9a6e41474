package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

// record returns bytes that follow from a record's number and size.
func record(number uint64, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)}).Read(data)
	return data
}

func createLog(t testing.TB, dir string, from uint64) *Log {
	t.Helper()
	l, err := CreateLog(dir, from)
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return l
}

func collect(into *[][]byte) func([]byte) error {
	return func(record []byte) error {
		*into = append(*into, slices.Clone(record))
		return nil
	}
}

// reopen checks that ScanLog and OpenLog both give the records.
func reopen(t *testing.T, dir string, from uint64, want [][]byte) *Log {
	t.Helper()
	var scanned, replayed [][]byte
	must(t, ScanLog(dir, from, collect(&scanned)))
	l, err := OpenLog(dir, from, collect(&replayed))
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	if !slices.EqualFunc(scanned, want, bytes.Equal) || !slices.EqualFunc(replayed, want, bytes.Equal) || l.Next() != from+uint64(len(want)) {
		t.Fatalf("from %d, scanned %d and replayed %d records up to %d, unlike the %d appended", from, len(scanned), len(replayed), l.Next(), len(want))
	}
	return l
}

func noSync(*os.File) error { return nil }

// files is the contents of a directory, by name.
type files map[string][]byte

func filesOf(t *testing.T, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	f := files{}
	for _, entry := range entries {
		f[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
	}
	return f
}

func (f files) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, data := range f {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	return dir
}

func (f files) size() (total int64) {
	for _, data := range f {
		total += int64(len(data))
	}
	return total
}

func TestTheLogFollowsAListAcrossTrimsAndReopening(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 1))
	from, l := uint64(7), createLog(t, dir, 7)
	var want [][]byte
	for range 1500 {
		l.sync = noSync
		switch n := random.IntN(100); {
		case n < 88:
			data := record(l.Next(), random.IntN(1<<random.IntN(18)))
			cut := random.IntN(len(data) + 1)
			must(t, l.Append(data[:cut], nil, data[cut:]))
			want = append(want, data)
		case n < 96:
			count := min(len(want), random.IntN(2*len(want)+1))
			from, want = from+uint64(count), want[count:]
			l.Trim(from)
		default:
			must(t, l.Close())
			if size := filesOf(t, dir).size(); bytesOf(l) != size {
				t.Fatalf("the pool counts %d bytes, but the files have %d", bytesOf(l), size)
			}
			l = reopen(t, dir, from, want)
		}
	}
}

func TestARecordMayBeLargerThanASegment(t *testing.T) {
	dir := t.TempDir()
	l := createLog(t, dir, 0)
	want := [][]byte{{1}, record(1, maxSegmentSize+sectorSize+1), {}, {2}}
	for _, data := range want {
		must(t, l.Append(data))
	}
	must(t, l.Close())
	reopen(t, dir, 0, want)
}

func TestATrimmedLogStopsGrowing(t *testing.T) {
	const window, size = 20, 10_000
	dir := t.TempDir()
	l := createLog(t, dir, 0)
	l.sync = noSync
	var want [][]byte
	for number := range uint64(100 * window) {
		want = append(want, record(number, size))
		must(t, l.Append(want[number]))
		// With no sync to wait for, appends would outrun the making of a spare by as much as the disk is slow.
		l.pool.preparer.Wait()
		if number%window == 0 {
			l.Trim(number)
		}
	}
	must(t, l.Close())
	if held := filesOf(t, dir).size(); held > 5*window*size {
		t.Errorf("the log holds %d bytes for %d of records", held, window*size)
	}
	reopen(t, dir, 99*window, want[99*window:])
}

func TestALogIsMadeFoundAndRemoved(t *testing.T) {
	dir := files{"summaryd.db": {1}, fmt.Sprintf(segmentName+".copy", 0, 0): {2}}.write(t)
	wantNoLog := func() {
		t.Helper()
		_, err := OpenLog(dir, 0, nil)
		if !errors.Is(err, ErrNoLog) || !errors.Is(ScanLog(dir, 0, nil), ErrNoLog) || len(filesOf(t, dir)) != 2 {
			t.Errorf("got %v and %d files, want ErrNoLog and the 2 others", err, len(filesOf(t, dir)))
		}
	}
	wantNoLog()
	l := createLog(t, dir, 0)
	must(t, errors.Join(l.Append([]byte("old")), l.Close()))
	info, err := os.Stat(l.tail.path)
	must(t, err)
	if bytesOf(l) > 100_000 || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
		t.Errorf("one record takes %d bytes, of mode %v", bytesOf(l), info.Mode())
	}
	must(t, createLog(t, dir, 0).Close())
	l = reopen(t, dir, 0, nil)
	must(t, l.Remove())
	if err := l.Append(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("an append to a removed log gave %v", err)
	}
	wantNoLog()
}

func TestAFailedSyncStopsTheLog(t *testing.T) {
	l := createLog(t, t.TempDir(), 0)
	l.sync = func(*os.File) error { return syscall.EIO }
	first := l.Append([]byte("uncertain"))
	l.sync = syncData
	if next := l.Append(); !errors.Is(first, ErrUncertain) || !errors.Is(next, ErrUncertain) || l.Next() != 0 {
		t.Errorf("got %v, then %v", first, next)
	}
}

func TestAPowerCutKeepsTheLastRecordWholeOrNotAtAll(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(2, 2))
	l := createLog(t, dir, 0)
	var want [][]byte
	for number := range uint64(120) {
		if number%10 == 9 { // So that stale records lie under the new ones.
			l.Trim(number)
			want = nil
		}
		from, before := number-uint64(len(want)), filesOf(t, dir)
		data := record(number, random.IntN(1<<random.IntN(17)))
		must(t, l.Append(data))
		l.pool.preparer.Wait()
		after, tail := filesOf(t, dir), filepath.Base(l.tail.path)
		old := before[tail]
		for name, content := range before {
			if _, kept := after[name]; !kept {
				old = content // It was recycled.
			}
		}
		whole := slices.Clone(after[tail])
		old = append(old, make([]byte, len(whole))...)
		end := int(l.offset-frameSize(int64(len(data)))) + frameHeaderSize + len(data)
		share := random.Float64()
		for at := 0; at < len(whole); at += sectorSize {
			if random.Float64() < share*share {
				copy(after[tail][at:], old[at:at+min(sectorSize, len(whole)-at)])
			}
		}
		if len(whole) == end && random.IntN(2) == 0 { // The file grew, and its new size is lost.
			after[tail] = after[tail][:max(int(l.offset-frameSize(int64(len(data)))), end-1-random.IntN(end))]
		}
		kept := slices.Clone(want)
		if bytes.HasPrefix(after[tail], whole[:end]) {
			kept = append(kept, data)
		}
		cut := after.write(t)
		recovered := reopen(t, cut, from, kept)
		must(t, errors.Join(recovered.Append([]byte("next")), recovered.Close()))
		must(t, reopen(t, cut, from, append(kept, []byte("next"))).Remove())
		want = append(want, data)
	}
}

// A frame is where a record lies.
type frame struct {
	file       string
	start, end int
}

// threeSegments returns a log with records in three segments.
func threeSegments(t *testing.T) (files, []frame) {
	dir := t.TempDir()
	l := createLog(t, dir, 0)
	var frames []frame
	for inLast := 0; inLast < 3; {
		data := record(l.Next(), 600+int(l.Next())*7919%20_000)
		must(t, l.Append(data))
		l.pool.preparer.Wait()
		start := int(l.offset - frameSize(int64(len(data))))
		frames = append(frames, frame{file: filepath.Base(l.tail.path), start: start, end: start + frameHeaderSize + len(data)})
		if len(l.pool.segments) == 3 {
			inLast++
		}
	}
	must(t, l.Close())
	return filesOf(t, dir), frames
}

func TestDamageBeforeTheLastRecordIsReported(t *testing.T) {
	sound, frames := threeSegments(t)
	random, last := rand.New(rand.NewPCG(3, 3)), frames[len(frames)-1]
	within := func(f frame) int { return f.start + random.IntN(f.end-f.start) }
	for name, corrupt := range map[string]func(files, frame){
		"a bit of a header": func(d files, f frame) { d[f.file][f.start+random.IntN(frameHeaderSize)] ^= 1 << random.IntN(8) },
		"a bit anywhere":    func(d files, f frame) { d[f.file][within(f)] ^= 1 << random.IntN(8) },
		"a zeroed sector":   func(d files, f frame) { clear(d[f.file][within(f)/sectorSize*sectorSize:][:sectorSize]) },
		"a zeroed frame":    func(d files, f frame) { clear(d[f.file][f.start:f.end]) },
		"a misplaced frame": func(d files, f frame) { copy(d[f.file][f.start:f.end], d[last.file][last.start:]) },
		"a missing segment": func(d files, f frame) { delete(d, f.file) },
		"an earlier segment cut short": func(d files, f frame) {
			if f.file == last.file {
				f = frames[0]
			}
			d[f.file] = d[f.file][:within(f)]
		},
	} {
		for i, f := range frames[:len(frames)-1] {
			damaged := files{}
			for name, data := range sound {
				damaged[name] = slices.Clone(data)
			}
			corrupt(damaged, f)
			dir := damaged.write(t)
			var seen [][]byte
			if err := ScanLog(dir, 0, collect(&seen)); !errors.Is(err, ErrDamaged) || len(seen) > i {
				t.Errorf("%s, at record %d: got %d records and %v", name, i, len(seen), err)
			}
			must(t, os.RemoveAll(dir))
		}
	}
	if _, err := OpenLog(sound.write(t), uint64(len(frames)+1), nil); !errors.Is(err, ErrDamaged) {
		t.Errorf("a log that ends before its checkpoint gave %v", err)
	}
}

// BenchmarkAppend syncs one record at a time, and trims the log every 64 MiB.
func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{100, 16 << 10, 256 << 10, 4 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			l, data := createLog(b, b.TempDir(), 0), record(0, size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for i := 1; b.Loop(); i++ {
				must(b, l.Append(data))
				if i%(64<<20/size) == 0 {
					l.Trim(l.Next())
				}
			}
		})
	}
}

// bytesOf returns the size that a closed log takes its files to have.
func bytesOf(l *Log) int64 { return totalSize(l.pool.segments) + totalSize(l.pool.spares) }
