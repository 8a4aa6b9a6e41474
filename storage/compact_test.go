package storage

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestCompactKeepsTheEntriesAndNothingElse(t *testing.T) {
	const blocks = 300
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(putBlocks(0, blocks)))
	must(t, db.Write(deleteBlocks(0, blocks, 3)))
	must(t, db.Write(func(w Writer) error {
		return errors.Join(randomChanges(w, 1), w.Put("empty", nil, nil), w.Delete("empty", nil))
	}))
	want, err := readAll(db)
	must(t, errors.Join(err, db.Close()))
	must(t, os.WriteFile(path+draftSuffix, []byte("what a kill left"), 0o600))

	must(t, Compact(path))
	after, values := filesOf(t, filepath.Dir(path)), 0
	for _, table := range want.Tables {
		for _, value := range table {
			values += len(value)
		}
	}
	if len(after) != 1 || after.size()*105 > int64(values)*125 {
		t.Errorf("%d files take %d bytes for %d of values", len(after), after.size(), values)
	}
	t.Logf("%.1f bytes of file for 105 of values", 105*float64(after.size())/float64(values))
	for number := 0; number < blocks; number += 3 {
		if bytes.Contains(after[filepath.Base(path)], block(number)[:20]) {
			t.Errorf("deleted block %d is still in the file", number)
		}
	}
	db = openAt(t, path)
	wantContents(t, db, want)
	must(t, errors.Join(db.Write(putBlocks(0, 1)), db.Check()))
}

func TestARefusedCompactionChangesNothing(t *testing.T) {
	withOldLog, _ := sample(t)
	path := fileOf(t, withOldLog)
	db := openAt(t, path)
	must(t, errors.Join(db.Write(Writer.DropOldLog), db.Close()))
	data, err := os.ReadFile(path)
	must(t, err)
	for text, path := range map[string]string{
		"log of format 1": fileOf(t, withOldLog),
		"checksum":        fileOf(t, bytes.ReplaceAll(data, []byte("value-150"), []byte("value-151"))),
		"data.db":         newPath(t),
	} {
		before := filesOf(t, filepath.Dir(path))
		if err := Compact(path); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
		if !cmp.Equal(before, filesOf(t, filepath.Dir(path)), cmp.Comparer(bytes.Equal)) {
			t.Errorf("refusing with %q changed the directory", text)
		}
	}
}

func TestAKilledCompactionLosesNothing(t *testing.T) {
	const variable = "STORAGE_TEST_COMPACT"
	for path := os.Getenv(variable); path != ""; {
		_, _ = os.Stdout.WriteString(".")
		must(t, Compact(path))
	}
	path := newPath(t)
	db := openAt(t, path)
	must(t, db.Write(putBlocks(0, 200)))
	want, err := readAll(db)
	must(t, errors.Join(err, db.Close()))
	for round := range 12 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+path)
		output, err := child.StdoutPipe()
		must(t, errors.Join(err, child.Start()))
		_, err = output.Read(make([]byte, 1))
		time.Sleep(time.Duration(5*round) * time.Millisecond)
		must(t, errors.Join(err, child.Process.Kill()))
		_ = child.Wait() // It reports the kill.
		db = openAt(t, path)
		wantContents(t, db, want)
		must(t, errors.Join(db.Check(), db.Close()))
		if _, err := os.Stat(path + draftSuffix); err == nil {
			t.Error("the draft is still there")
		}
	}
}

func TestCompactRefusesAnOpenFile(t *testing.T) {
	t.Parallel()
	path := newPath(t)
	openAt(t, path)
	if err := Compact(path); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}

func TestWhoWaitedForAReplacedFileOpensTheNewOne(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows replaces no open file")
	}
	path, draft := newPath(t), newPath(t)
	old, fresh := openAt(t, path), openAt(t, draft)
	must(t, errors.Join(fresh.Write(putBlocks(0, 1)), fresh.Close()))
	waiter, opened := new(DB), make(chan error)
	go func() { opened <- waiter.openBolt(path, false) }()
	time.Sleep(50 * time.Millisecond) // If it has not begun to wait, it opens the new file anyway.
	must(t, errors.Join(replace(old, draft), old.Close(), <-opened))
	_, err := get(waiter, "blocks", numberKey(0))
	must(t, errors.Join(err, waiter.Close()))
}
