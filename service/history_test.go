package service_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/storage"
)

const minutesSpec = `stats{} bucket{seconds:60}`

func rowInMinute(minute int) string {
	return fmt.Sprintf("spec{%s} batch{values:1 times_unix_ms:%d}", minutesSpec, minute*60_000)
}

func (n *node) dataFile() string { return filepath.Join(n.config.DataDir, "summaryd.db") }

// storedBlocks returns the bytes of a stopped node's blocks and indexes, oldest first.
func (n *node) storedBlocks() (blocks []string) {
	db, err := storage.OpenReadOnly(n.dataFile())
	must(n.t, err)
	must(n.t, errors.Join(db.Scan("blocks", func(_, value []byte) error {
		blocks = append(blocks, string(value))
		return nil
	}), db.Close()))
	return blocks
}

func TestADamagedBlockFailsOnlyWhatNeedsIt(t *testing.T) {
	for position, part := range []string{"block", "index"} {
		t.Run(part, func(t *testing.T) {
			const lost = "from 1970-01-01T00:05:00Z to 1970-01-01T00:06:00Z"
			n := start(t)
			n.update("s", rowInMinute(5))
			n.restart()
			n.update("s", rowInMinute(60))
			n.update("other", rowInMinute(7))
			n.stop()
			n.spoil(n.storedBlocks()[position])

			summaries, err := service.Check(n.config.DataDir)
			must(t, err)
			if summaries[0].GetDamage() != "" || !strings.Contains(summaries[1].GetDamage(), lost) {
				t.Errorf("the check gave %v", summaries)
			}
			n.open()
			_, err = n.tryQuery("s", "")
			wantFault(t, err, fault.DataLoss, lost)
			_, err = n.tryUpdate("s", rowInMinute(5))
			wantFault(t, err, fault.DataLoss, lost)

			// These checkpoints would join the damaged stretch with the new ones.
			for minute := 60; minute < 66; minute++ {
				n.update("s", rowInMinute(minute))
				n.crash()
				n.restart()
			}
			wantEqual(t, n.result("s", "selection{from{seconds:360}}").GetCount(), 7)
			backup, damaged := readBackup(t, n.startBackup())
			wantEqual(t, damaged, []string{"s"})
			startRestored(t, backup).wantCount("other", 1)

			n.delete("s")
			n.stop()
			must(t, service.Compact(n.config.DataDir))
			n.open()
			n.wantCount("other", 1)
		})
	}
}

func TestABlockDamagedUnderARunningServerStopsOnlyItsSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startWith(t, service.Config{MaxCells: 3})
		n.update("s", rowInMinute(5))
		pass(time.Minute)
		block := []byte((&node{t: t, config: n.copyData()}).storedBlocks()[0])
		data, err := os.ReadFile(n.dataFile())
		must(t, err)
		file, err := os.OpenFile(n.dataFile(), os.O_WRONLY, 0)
		must(t, err)
		_, err = file.WriteAt([]byte("????"), int64(bytes.Index(data, block)))
		must(t, errors.Join(err, file.Close()))

		n.update("s", rowInMinute(5)) // Its cell is still in the head.
		for minute := range 5 {
			n.update("other", rowInMinute(minute))
		}
		_, err = n.tryUpdate("s", rowInMinute(6))
		wantFault(t, err, fault.DataLoss, "takes no rows until a restart")
		n.restart()
		_, err = n.tryQuery("s", "")
		wantFault(t, err, fault.DataLoss, "is damaged")
		n.wantCount("other", 5)

		n.stop()
		data, err = os.ReadFile(n.dataFile())
		must(t, err)
		must(t, os.WriteFile(n.dataFile(), bytes.ReplaceAll(data, append([]byte("????"), block[4:]...), block), 0o600))
		n.open()
		n.wantCount("s", 2)
	})
}

func TestTheLogIsNeededOnlyAfterAKill(t *testing.T) {
	n := start(t)
	n.update("s", rowInMinute(1))
	killed := n.copyData()
	for _, name := range logFiles(t, killed.DataDir) {
		must(t, os.Remove(filepath.Join(killed.DataDir, name)))
	}
	_, openErr := service.Open(killed)
	_, checkErr := service.Check(killed.DataDir)
	for _, err := range []error{openErr, checkErr, service.Compact(killed.DataDir)} {
		if !errors.Is(err, storage.ErrDamaged) || !strings.Contains(err.Error(), "its log") {
			t.Errorf("got %v", err)
		}
	}
	n.stop()
	wantEqual(t, logFiles(t, n.config.DataDir), nil)
	n.open()
	n.wantCount("s", 1)
}

func TestCompactKeepsOriginsAndProducersAndNothingDeleted(t *testing.T) {
	const name, label = "secret-name", "secret-label"
	secret := `spec{labels:"l" ` + minutesSpec + `} batch{values:1 labels{name:"l" values:"` + label + `"}} producer:"secret-producer"`
	n := start(t)
	n.update(name, secret)
	n.stop()
	traces := append(n.storedBlocks(), "secret")
	n.open()
	n.update("s", rowInMinute(1)+` producer:"p" cursor:"c"`)
	n.merge("s", n.snapshotOf(minutesSpec, "values:2"))
	n.update(name, secret+" offset:1")
	n.delete(name)
	origins, snapshots := n.describe("s").GetOrigins(), n.snapshots()
	n.config = n.copyData() // As after a kill, with a log.
	n.stop()

	must(t, service.Compact(n.config.DataDir))
	wantEqual(t, logFiles(t, n.config.DataDir), nil)
	data, err := os.ReadFile(n.dataFile())
	must(t, err)
	for _, trace := range traces {
		if bytes.Contains(data, []byte(trace)) {
			t.Errorf("the file still has %q", trace)
		}
	}
	n.open()
	wantEqual(t, n.describe("s").GetOrigins(), origins)
	wantEqual(t, n.snapshots(), snapshots)
	n.wantProducer("s", "p", `offset:1 cursor:"c"`)
}

func TestEverythingAtOnceUnderATinyBudget(t *testing.T) {
	const writers, batches, rows, minutes = 4, 60, 20, 301
	n := startWith(t, service.Config{MaxCells: 100, MaxMemory: 1 << 20})
	n.create("s", minutesSpec)
	spec := parse[summaryv1.Spec](t, minutesSpec)
	write := func(n *node, name string, number int) {
		batch := &summaryv1.Batch{}
		for i := range rows {
			batch.Values = append(batch.Values, 1)
			batch.TimesUnixMs = append(batch.TimesUnixMs, int64((number*rows+i)%minutes)*60_000)
		}
		_, err := n.Update(t.Context(), &summaryv1.UpdateRequest{Name: name, Spec: spec, Batch: batch})
		must(n.t, err)
	}
	// wholeBatches returns a count, and fails if it has a part of a batch.
	wholeBatches := func(n *node, name string) uint64 {
		count := n.result(name, "").GetCount()
		wantEqual(n.t, count%rows, 0)
		return count
	}
	var writing, others sync.WaitGroup
	done := make(chan struct{})
	// Each task is a test of its own, since only a test's own goroutine may fail it.
	spawn := func(group *sync.WaitGroup, name string, task func(*node)) {
		group.Go(func() {
			t.Run(name, func(t *testing.T) { task(&node{SummaryServiceClient: n.SummaryServiceClient, conn: n.conn, t: t}) })
		})
	}
	for writer := range writers {
		spawn(&writing, "write", func(n *node) {
			for number := range batches {
				write(n, "s", writer+number)
			}
		})
	}
	var seen uint64
	for name, task := range map[string]func(*node){
		"read": func(n *node) {
			count := wholeBatches(n, "s")
			if count < seen {
				n.t.Fatalf("the count fell from %d to %d", seen, count)
			}
			seen = count
		},
		"merge": func(n *node) { wantEqual(n.t, n.merge("copy", n.serialize("s")).GetCount(), wholeBatches(n, "copy")) },
		"back up": func(n *node) {
			restored := startRestored(n.t, n.backup())
			wholeBatches(restored, "s")
			restored.stop()
		},
		"delete": func(n *node) {
			for number := range 8 {
				write(n, "brief", number)
			}
			n.wantCount("brief", 8*rows)
			n.delete("brief")
		},
	} {
		spawn(&others, name, func(n *node) {
			for {
				task(n)
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	writing.Wait()
	close(done)
	others.Wait()
	n.wantCount("s", writers*batches*rows)
	n.restart()
	n.wantCount("s", writers*batches*rows)
}
