package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// disk is a directory whose files are treated as tools treat them, and loaded.
type disk struct {
	t   *testing.T
	job Job
	dir string
}

func newDisk(t *testing.T, job Job) *disk { return &disk{t, job, t.TempDir()} }

func (d *disk) path(name string) string {
	path := filepath.Join(d.dir, name)
	check(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	return path
}

func (d *disk) read(name string) string {
	text, err := os.ReadFile(d.path(name))
	check(d.t, err)
	return string(text)
}

// write keeps the inode of a file that exists.
func (d *disk) write(name, text string) { check(d.t, os.WriteFile(d.path(name), []byte(text), 0o600)) }
func (d *disk) add(name, text string)   { d.write(name, d.read(name)+text) }
func (d *disk) copy(from, to string)    { d.write(to, d.read(from)) }
func (d *disk) move(from, to string)    { check(d.t, os.Rename(d.path(from), d.path(to))) }
func (d *disk) remove(name string)      { check(d.t, os.Remove(d.path(name))) }

// save replaces a file with a new inode, as editors, sed and rsync do.
func (d *disk) save(name, text string) {
	d.write("saving", text)
	d.move("saving", name)
}

func (d *disk) copyTime(from, to string) {
	info, err := os.Stat(d.path(from))
	check(d.t, err)
	check(d.t, os.Chtimes(d.path(to), time.Time{}, info.ModTime()))
}

// packCopy is gzip -c.
func (d *disk) packCopy(from, to string) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, d.read(from))
	check(d.t, writer.Close())
	d.write(to, packed.String())
}

// pack is gzip, and then mv.
func (d *disk) pack(from, to string) {
	d.packCopy(from, to)
	d.copyTime(from, to)
	d.remove(from)
}

// tick waits for the file system's clock, which is coarser than the process's.
func (d *disk) tick() {
	for now := time.Now(); ; time.Sleep(time.Millisecond) {
		d.write("clock", "x")
		info, err := os.Stat(d.path("clock"))
		check(d.t, err)
		if info.ModTime().After(now) {
			return
		}
	}
}

func (d *disk) run(names ...string) (Result, error) {
	job := d.job
	job.Paths = nil
	for _, name := range names {
		job.Paths = append(job.Paths, d.path(name))
	}
	defer d.tick()
	return Run(d.t.Context(), job)
}

func (d *disk) load(names ...string) {
	d.t.Helper()
	_, err := d.run(names...)
	check(d.t, err)
}

func (d *disk) refused(says string, names ...string) {
	d.t.Helper()
	if _, err := d.run(names...); !strings.Contains(fmt.Sprint(err), says) {
		d.t.Fatalf("got %v, want a refusal that says %q", err, says)
	}
}

// with loads files with a flag set.
func (d *disk) with(flag *bool, names ...string) {
	d.t.Helper()
	*flag = true
	d.load(names...)
	*flag = false
}

func (d *disk) want(count uint64, sum float64) {
	d.t.Helper()
	answer, err := d.job.Client.Query(d.t.Context(), &summaryv1.QueryRequest{Name: d.job.Name})
	check(d.t, err)
	if got := answer.GetResults()[0]; got.GetCount() != count || got.GetStats().GetSum() != sum {
		d.t.Fatalf("got %d rows with sum %v, want %d with %v", got.GetCount(), got.GetStats().GetSum(), count, sum)
	}
}

func ones(n int) string { return strings.Repeat("1\n", n) }

// events returns numbers on lines as long as a log's.
func events(from, to int) string {
	return strings.ReplaceAll(numbers(from, to), "\n", "."+strings.Repeat("0", longRow)+"\n")
}

// rotations are the ways to move the rows of "log" aside. Each returns the name that has them.
var rotations = map[string]func(*disk) string{
	"renamed":            func(d *disk) string { d.move("log", "log.1"); return "log.1" },
	"renamed freely":     func(d *disk) string { d.move("log", "yesterday"); return "yesterday" },
	"packed":             func(d *disk) string { d.pack("log", "log.1.gz"); return "log.1.gz" },
	"packed with a date": func(d *disk) string { d.pack("log", "log-20240131.gz"); return "log-20240131.gz" },
	"copied, truncated":  func(d *disk) string { d.copy("log", "log.1"); return "log.1" },
	"copied, packed":     func(d *disk) string { d.packCopy("log", "log.1.gz"); return "log.1.gz" },
}

func TestRotationCountsEachRowOnce(t *testing.T) {
	t.Parallel()
	job := startServer(t).job(nil, nil)
	for how, rotate := range rotations {
		for kind, rows := range map[string]func(from, to int) string{
			"repetitive": func(from, to int) string { return ones(to - from + 1) }, "plain": numbers, "distinctive": events,
		} {
			for _, order := range []string{"old first", "new first", "new only"} {
				t.Run(how+"/"+kind+"/"+order, func(t *testing.T) {
					t.Parallel()
					d := newDisk(t, job)
					d.job.Name = fmt.Sprintf("%x", hashPath(t.Name()))
					d.write("log", rows(1, 90))
					d.load("log")
					d.add("log", rows(91, 100))
					if order == "new only" {
						d.load("log")
					}
					old := rotate(d)
					d.write("log", rows(101, 250))
					names := map[string][]string{"old first": {old, "log"}, "new first": {"log", old}, "new only": {"log"}}[order]
					if order != "new only" {
						d.refused("add "+d.path(old), "log")
					}
					d.load(names...)
					d.load(names...)
					d.add("log", rows(251, 260))
					d.load(names...)
					d.load(old, "log")
					if kind == "repetitive" {
						d.want(260, 260)
					} else {
						d.want(260, 260*261/2)
					}
				})
			}
		}
	}
}

// TestManyEqualGenerations rotates as logrotate does with delaycompress. Every log has the same bytes.
func TestManyEqualGenerations(t *testing.T) {
	t.Parallel()
	d := newDisk(t, startServer(t).job(nil, nil))
	names := []string{"log"}
	for generation := 1; generation <= 5; generation++ {
		d.write("log", ones(7))
		d.load(names...)
		d.add("log", ones(3))
		d.tick()
		for n := generation - 1; n >= 2; n-- {
			d.move(fmt.Sprintf("log.%d.gz", n), fmt.Sprintf("log.%d.gz", n+1))
		}
		if generation == 1 {
			names = append(names, "log.1")
		} else {
			d.pack("log.1", "log.2.gz")
			names = append(names, fmt.Sprintf("log.%d.gz", generation))
		}
		d.move("log", "log.1")
	}
	d.load(names[1:]...)
	d.want(50, 50)
}

func TestFilesAreToldApart(t *testing.T) {
	t.Parallel()
	job := startServer(t).job(nil, nil)
	const anew, doubt = "written anew", "starts with all the rows"
	// Each starts with f, whose rows 1, 2 and 3 are counted, and g, whose three long rows are.
	for name, steps := range map[string]func(*disk){
		"unchanged": func(d *disk) {
			d.load("f", "g", "f")
			d.want(6, 12)
		},
		"moved to another directory": func(d *disk) {
			d.move("f", "sub/h")
			d.add("sub/h", "4\n")
			d.load("sub/h")
			d.want(7, 16)
		},
		"moved to another disk": func(d *disk) {
			d.copy("f", "sub/h")
			d.copyTime("f", "sub/h")
			d.remove("f")
			d.load("sub/h")
			d.want(6, 12)
		},
		"packed under another name": func(d *disk) {
			d.packCopy("f", "h.gz")
			d.remove("f")
			d.load("h.gz")
			d.want(6, 12)
		},
		"packed and kept": func(d *disk) {
			d.packCopy("f", "f.gz")
			d.load("f.gz")
			d.add("f", "4\n")
			d.load("f.gz", "f")
			d.load("f", "f.gz")
			d.want(7, 16)
		},
		"an earlier copy": func(d *disk) {
			d.write("h", events(1, 2))
			d.refused("its rows are the first of "+d.path("g"), "h")
			d.with(&d.job.Resume, "h")
			d.write("i", events(1, 1)+events(5, 5))
			d.load("i")
			d.want(8, 18)
		},
		"unpacked": func(d *disk) {
			d.pack("f", "f.gz")
			d.load("f.gz")
			d.remove("f.gz")
			d.write("f", "1\n2\n3\n")
			d.load("f")
			d.want(6, 12)
		},
		"saved with more rows": func(d *disk) {
			d.save("f", "1\n2\n3\n4\n")
			d.save("g", events(1, 4))
			d.load("f", "g")
			d.want(8, 20)
		},
		"saved by an editor that keeps a backup": func(d *disk) {
			d.move("f", "f~")
			d.write("f", "1\n2\n3\n4\n")
			d.load("f")
			d.want(7, 16)
		},
		"mended by sed": func(d *disk) {
			d.write("h", "7\n7\nbad\n7\n")
			d.refused("bad", "h")
			d.move("h", "h.old")
			d.write("h", "7\n7\n7\n7\n")
			d.load("h")
			d.want(10, 40)
		},
		"mended by dropping the last row": func(d *disk) {
			d.add("f", "bad\n")
			d.refused("bad", "f")
			d.save("f", "1\n2\n3\n")
			d.load("f")
			d.want(6, 12)
		},
		"changed": func(d *disk) {
			d.write("f", "1\n5\n3\n")
			d.load("f")
			d.write("f", "1\n5\n30\n")
			d.load("f")
			d.write("f", "1\n")
			d.load("f")
			d.load("f")
			d.want(13, 58)
		},
		"written anew": func(d *disk) {
			d.copy("f", "f")
			d.refused(anew, "f")
			d.with(&d.job.Again, "f")
			d.load("f")
			d.want(9, 18)
			d.save("f", d.read("f"))
			d.refused(anew, "f")
			d.with(&d.job.Resume, "f")
			d.load("f")
			d.want(9, 18)
		},
		"deleted and made again, perhaps in its inode": func(d *disk) {
			d.remove("f")
			d.write("f", "1\n2\n3\n")
			d.refused(anew, "f")
		},
		"copied": func(d *disk) {
			d.copy("f", "h")
			d.refused(anew, "h")
			d.write("sub/h", events(1, 4))
			d.refused(doubt, "sub/h")
			d.with(&d.job.Resume, "sub/h")
			d.want(7, 16)
		},
		"fetched again under another name": func(d *disk) {
			d.remove("g")
			d.write("h", events(1, 4))
			d.load("h")
			d.want(7, 16)
		},
		"others with the same start": func(d *disk) {
			d.write("h", "1\n2\n3\n4\n")
			d.write("i", events(1, 2)+"9\n")
			d.load("h")
			d.load("i")
			d.load("f", "g", "h", "i")
			d.want(13, 34)
		},
		"others with the same bytes": func(d *disk) {
			for _, name := range []string{"h", "i", "sub/h", "j"} {
				d.write(name, "5\n")
				d.copyTime("h", name)
			}
			d.load("h", "i")
			d.load("sub/h")
			d.remove("h")
			d.load("j")
			d.load("i", "j", "sub/h")
			d.want(10, 32)
		},
		"repetitive and replaced, with no trace of the old one": func(d *disk) {
			d.write("h", ones(2))
			d.load("h")
			d.save("h", ones(3))
			d.refused(doubt, "h")
			d.with(&d.job.Again, "h")
			d.want(11, 17)
		},
		"copied as for a rotation, and grown": func(d *disk) {
			d.copy("f", "f.1")
			d.copy("g", "g.1")
			d.add("f", "4\n")
			d.add("g", events(4, 4))
			d.refused(doubt, "f")
			d.load("g")
			d.want(7, 16)
		},
		"a last line that grows": func(d *disk) {
			d.write("h", "4")
			d.load("h")
			d.add("h", "0\n5\n6")
			d.refused("has grown", "h")
			d.with(&d.job.Resume, "h")
			d.add("h", "\n7\n")
			d.load("h")
			d.want(10, 34)
		},
		"written to after its rotation": func(d *disk) {
			d.move("f", "f.1")
			d.write("f", "10\n")
			d.load("f")
			d.add("f.1", "4\n")
			d.refused("add "+d.path("f.1"), "f")
			d.load("f", "f.1")
			d.want(8, 26)
		},
		"rotated twice between runs": func(d *disk) {
			d.move("f", "f.2")
			d.write("f.1", "4\n")
			d.write("f", "")
			d.refused("add "+d.path("f.1"), "f")
			d.load("f.1")
			d.load("f")
			d.want(7, 16)
		},
		"blank lines at the end": func(d *disk) {
			d.add("f", "4\n\n\n")
			d.load("f")
			d.load("f")
			d.want(7, 16)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDisk(t, job)
			d.job.Name = fmt.Sprintf("%x", hashPath(name))
			d.write("f", "1\n2\n3\n")
			d.write("g", events(1, 3))
			d.load("f", "g")
			steps(d)
		})
	}
}

func TestProducerTakesDistinctiveRowsForTheSameFile(t *testing.T) {
	t.Parallel()
	d := newDisk(t, startServer(t).job(nil, nil))
	d.job.Producer = "p"
	d.write("monday", events(1, 2))
	d.load("monday")
	d.save("monday", events(1, 2))
	d.load("monday")
	d.write("tuesday", events(1, 4))
	d.load("tuesday")
	d.load("monday", "tuesday")
	d.want(4, 10)

	d.write("may", "1\n2\n")
	d.load("may")
	d.write("june", "1\n2\n3\n")
	d.refused("--resume", "june")
	d.write("day1", ones(100))
	d.load("day1")
	d.write("day2", ones(150))
	d.load("day2")
	d.want(256, 263)
}

func TestFileThatIsNamedOutlastsMoreFilesThanAreRemembered(t *testing.T) {
	t.Parallel()
	d := newDisk(t, startServer(t).job(nil, nil))
	d.write("first", "1\n")
	d.load("first")
	// Places of files that are long gone fill the summary.
	name, err := d.job.producerName()
	check(t, err)
	stream, err := d.job.Client.UpdateStream(t.Context())
	check(t, err)
	go func() {
		for n := 1; n < maxFiles; n++ {
			request := &summaryv1.UpdateRequest{Name: d.job.Name, Producer: name, File: fmt.Sprint(n, ".0"), Cursor: sampleCursor.encode()}
			_ = stream.Send(&summaryv1.UpdateStreamRequest{Update: request}) // Recv has the error.
		}
	}()
	for n := 1; n < maxFiles; n++ {
		_, err := stream.Recv()
		check(t, err)
	}
	check(t, stream.CloseSend())

	d.write("new", "2\n")
	d.load("new", "first")
	d.load("new", "first")
	d.want(2, 3)
}

func TestProducerKnowsTheFirstOfManyFiles(t *testing.T) {
	t.Parallel()
	d := newDisk(t, startServer(t).job(nil, nil))
	d.job.Producer = "p"
	var names []string
	for n := 1; n <= 170; n++ {
		names = append(names, fmt.Sprint(n))
		d.write(names[n-1], numbers(n, n))
	}
	d.load(names[:100]...)
	d.load(names[100:]...)
	d.load(names[0])
	d.want(170, 170*171/2)
}

// abreast holds each run back until all have asked where the producer left off.
type abreast struct {
	summaryv1.SummaryServiceClient
	asked *sync.WaitGroup
}

func (c abreast) GetProducer(ctx context.Context, request *summaryv1.GetProducerRequest, options ...grpc.CallOption) (*summaryv1.GetProducerResponse, error) {
	defer c.asked.Wait()
	defer c.asked.Done()
	return c.SummaryServiceClient.GetProducer(ctx, request, options...)
}

func (d *disk) loadAtOnce(names ...string) error {
	var asked, running sync.WaitGroup
	asked.Add(len(names))
	errs := make([]error, len(names))
	for i, name := range names {
		job := d.job
		job.Client, job.Paths = abreast{job.Client, &asked}, []string{d.path(name)}
		running.Go(func() { _, errs[i] = Run(d.t.Context(), job) })
	}
	running.Wait()
	return errors.Join(errs...)
}

func TestRunsAtOnceCountEachFileOnce(t *testing.T) {
	t.Parallel()
	for _, producer := range []string{"", "p"} {
		d := newDisk(t, startServer(t).job(nil, nil))
		d.job.Producer = producer
		d.write("a", "1\n2\n")
		d.write("b", "1\n4\n")
		d.write("c", "8\n")
		check(t, d.loadAtOnce("a", "b"))
		d.want(4, 8)
		if err := d.loadAtOnce("c", "c"); !strings.Contains(fmt.Sprint(err), "another update is loading") {
			t.Errorf("two runs on one file gave %v", err)
		}
		d.load("a", "b", "c")
		d.want(5, 16)
	}
}

func TestSkippedRowsWaitForTheRightFlags(t *testing.T) {
	t.Parallel()
	d := newDisk(t, startServer(t).job(nil, nil))
	d.job.Plan.SkipBad = true
	d.write("f", "1\nbad\n")
	d.load("f")
	d.load("f")
	d.add("f", "2,5\n")
	if result, err := d.run("f"); !errors.Is(err, ErrAllDropped) || result.Totals.GetSkipped() != 1 {
		t.Errorf("got %v, %v", result, err)
	}
	d.job.Plan.Decimal = rows.DecimalComma
	d.load("f")
	d.want(2, 3.5)
}
