package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const fileRows = 10_000_000

// inputFile returns the path of a file, which it writes when first asked.
type inputFile func() (path string, err error)

func (l *lab) fileComparisons() []comparison {
	data := sync.OnceValue(func() items { return usualItems(l.scaled(fileRows)) })
	lines := l.inputFile("items.txt", func(w *bufio.Writer) {
		for _, item := range data().rows {
			fmt.Fprintln(w, item)
		}
	})
	commands := l.inputFile("items.resp", func(w *bufio.Writer) {
		for _, command := range encodeCommands(data().rows, "PFADD", redisKey) {
			_, _ = w.Write(command) // Flush reports any failure.
		}
	})
	table := l.inputFile("items.csv", func(w *bufio.Writer) {
		fmt.Fprintln(w, "time,item,bytes")
		for i, item := range data().rows {
			fmt.Fprintf(w, "%d,%s,%d\n", firstTime.Unix()+int64(i/100), item, i*7919%50_000)
		}
	})
	return []comparison{
		{name: "file/update", ours: fileSide(data, lines, l.update), against: "`redis-cli --pipe`", peer: fileSide(data, commands, l.pipe), target: 5},
		{name: "file/scan", ours: fileSide(data, table, l.scan), against: "DuckDB `approx_top_k`", peer: fileSide(data, table, l.duckDB), target: 1.5, budget: &budget{"MiB", 100}},
		l.logComparison(),
	}
}

func (l *lab) inputFile(name string, write func(*bufio.Writer)) inputFile {
	return sync.OnceValues(func() (string, error) {
		file, err := os.Create(filepath.Join(l.work, name))
		if err != nil {
			return "", err
		}
		w := bufio.NewWriterSize(file, mebibyte)
		write(w)
		// Unsynced, the file would be written out during a timed run.
		return file.Name(), cmp.Or(w.Flush(), file.Sync(), file.Close())
	})
}

func fileSide(data func() items, file inputFile, read func(data items, path string) (finished, error)) side {
	return func() (sample, error) {
		path, err := file()
		if err != nil {
			return sample{}, err
		}
		run, err := read(data(), path)
		s := rate(len(data().rows), run.elapsed, run.cpu)
		s.spent = float64(run.peakBytes) / mebibyte
		return s, err
	}
}

func (l *lab) summaryctl(args ...string) (finished, error) {
	command, err := l.ours("summaryctl", args...)
	if err != nil {
		return finished{}, err
	}
	return runToEnd(command)
}

func (f finished) plusServer(cpu time.Duration) finished {
	f.cpu += cpu
	return f
}

func (l *lab) update(data items, path string) (finished, error) {
	var run finished
	cpu, err := l.withSummary(hybridSpec, func(s *summaryd) (err error) {
		if run, err = l.summaryctl("--addr", s.addr, "update", summaryName, path); err != nil {
			return err
		}
		return s.verify(data.checkResult)
	})
	return run.plusServer(cpu), err
}

func (l *lab) pipe(data items, path string) (finished, error) {
	commands, err := os.Open(path)
	if err != nil {
		return finished{}, err
	}
	defer commands.Close()
	var run finished
	cpu, err := l.withRedis(func(r *redis) error {
		command, err := l.peer("redis-cli", "-h", "127.0.0.1", "-p", r.port, "--pipe")
		if err != nil {
			return err
		}
		command.Stdin = commands
		if run, err = runToEnd(command); err != nil {
			return err
		}
		return r.checkDistinct(data)
	})
	return run.plusServer(cpu), err
}

func (l *lab) scan(data items, path string) (finished, error) {
	return l.scanItems(data, path, "--item", "item")
}

func (l *lab) scanItems(data items, input ...string) (finished, error) {
	run, err := l.summaryctl(append([]string{"--json", "scan", "hybrid", "--top", "100"}, input...)...)
	if err != nil {
		return run, err
	}
	var reply summaryv1.QueryResponse
	if err := protojson.Unmarshal(run.output, &reply); err != nil {
		return run, err
	}
	result, err := onlyResult(&reply)
	return run, cmp.Or(err, data.checkResult(result))
}

func (l *lab) duckDB(data items, path string) (finished, error) {
	query := fmt.Sprintf("SELECT count(*), approx_top_k(item, 100)[1] FROM read_csv('%s')", filepath.Base(path))
	command, err := l.peer("duckdb", "-list", "-noheader", "-c", query)
	if err != nil {
		return finished{}, err
	}
	command.Dir = filepath.Dir(path)
	run, err := runToEnd(command)
	if err != nil {
		return run, err
	}
	if got, want := strings.TrimSpace(string(run.output)), fmt.Sprintf("%d|%s", len(data.rows), data.top); got != want {
		return run, fmt.Errorf("the answer is %q; want %q", got, want)
	}
	return run, nil
}
