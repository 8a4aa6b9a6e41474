package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	duckLoad = `CREATE TABLE requests AS SELECT epoch_ms(ms) AS time, route, value
		FROM read_csv('week.csv', header = false, columns = {ms: 'BIGINT', route: 'VARCHAR', value: 'DOUBLE'})`
	duckQuery = "SELECT quantile_cont(value, 0.99) FROM requests GROUP BY route ORDER BY route"
)

// duckP99 loads a history into a DuckDB file, and returns the seconds that its p99 by route takes
// there. They are by DuckDB's own timer, which leaves out its start.
func (l *lab) duckP99(h history) (seconds float64, err error) {
	if _, err := l.duckCall("SELECT 1"); err != nil {
		return 0, err
	}
	defer os.Remove(filepath.Join(l.work, "week.duckdb"))
	path, err := l.inputFile("week.csv", h.writeCSV)()
	if err != nil {
		return 0, err
	}
	_, err = l.duckCall(duckLoad)
	if err := cmp.Or(err, os.Remove(path)); err != nil {
		return 0, err
	}
	truth := h.exactP99(0, h.first, h.end())
	return l.median(func() (time.Duration, error) {
		output, err := l.duckCall(duckQuery)
		if err != nil {
			return 0, err
		}
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		if len(lines) != h.sets+1 {
			return 0, fmt.Errorf("DuckDB printed %d lines; want %d routes and a time", len(lines), h.sets)
		}
		first, firstErr := strconv.ParseFloat(lines[0], 64)
		elapsed, timeErr := time.ParseDuration(firstMatch(`real (\S+)`, output, "") + "s")
		return elapsed, cmp.Or(firstErr, timeErr, checkNear("DuckDB's p99 of the first route", first, truth, 1e-9*truth))
	})
}

func (l *lab) duckCall(statement string) ([]byte, error) {
	command, err := l.peer("duckdb", "-list", "-noheader", "-cmd", ".timer on", "-c", statement, "week.duckdb")
	if err != nil {
		return nil, err
	}
	command.Dir = l.work
	run, err := runToEnd(command)
	return run.output, err
}

func (h history) writeCSV(w *bufio.Writer) {
	starts := make([]string, h.sets)
	for _, minute := range h.batches(h.first, h.end()) {
		for set := range starts {
			starts[set] = fmt.Sprintf("%d,%s,", startOf(minute).UnixMilli(), host(set))
		}
		for row, value := range h.values(minute) {
			line := append(w.AvailableBuffer(), starts[row%h.sets]...)
			line = strconv.AppendFloat(line, value, 'f', -1, 64)
			_, _ = w.Write(append(line, '\n')) // Flush reports the error.
		}
	}
}
