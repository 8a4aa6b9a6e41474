package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	// memoryLimit is twice the server's --max-memory, plus 256 MiB.
	memoryLimit = 768 * mebibyte
	bodyBytes   = 15_000_000
	updatePath  = "/summary.v1.SummaryService/Update"
	// stallFor is how long callers that stall are left to fill the server.
	stallFor = 3 * time.Second
)

func (l *lab) memoryTrials() []trial {
	return []trial{
		l.memoryTrial("memory/streams", "192 streams of batches of 1 M rows", l.manyStreams),
		l.memoryTrial("memory/stalled-readers", "100 stalled `Serialize` readers", l.stalledReaders),
		l.memoryTrial("memory/merges", "8 merges at once", l.manyMerges),
		l.memoryTrial("memory/unfinished-bodies", "100 unfinished HTTP bodies of 15 MB", unfinishedBodies),
		l.memoryTrial("memory/empty-labels", "a JSON body of 15 MB of empty labels", emptyLabels),
	}
}

// memoryTrial runs work beside a small writer. The work checks the counts of its own rows.
func (l *lab) memoryTrial(name, what string, work func(*summaryd) error) trial {
	return trial{[]string{name}, func() error {
		_, err := l.withSummaryd(func(s *summaryd) error {
			rows, longest, err := s.writeDuring(func() error { return work(s) })
			if err = cmp.Or(err, s.checkRows(smallName, rows)); err != nil {
				return err
			}
			printFigure(name, "peak memory under `--max-memory 256MiB`, with "+what, float64(peakBytes(s.process)), memoryLimit, formatBytes)
			printFigure(name, "a small writer's longest wait meanwhile", longest.Seconds(), 0.25, formatSeconds)
			return nil
		}, "--max-memory", "256MiB", "--http", "127.0.0.1:0")
		return err
	}}
}

func (c *client) checkRows(name string, rows int) error {
	result, err := c.query(name)
	return cmp.Or(err, checkCount(result.GetCount(), rows))
}

// together runs n copies of work at once.
func together(n int, work func(i int) error) error {
	var running sync.WaitGroup
	errs := make([]error, n)
	for i := range n {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	return cmp.Or(errs...)
}

func (l *lab) manyStreams(s *summaryd) error {
	const connections, streamsEach, rows = 8, 24, 1_000_000
	batches := l.scaled(2)
	requests := []encoded{encodeUpdate(summaryName, &summaryv1.Batch{Values: slices.Repeat(latencies()[:rows/1000], 1000)})}
	if err := s.create(summaryName, quantileSpec); err != nil {
		return err
	}
	err := together(connections, func(int) error {
		c, err := dial(s.ctx, s.addr)
		if err != nil {
			return err
		}
		defer c.conn.Close()
		return together(streamsEach, func(int) error { return c.stream(requests, batches) })
	})
	return cmp.Or(err, s.checkRows(summaryName, connections*streamsEach*batches*rows))
}

func (l *lab) threeDays() history { return history{sets: 100, minutes: l.scaled(3 * minutesPerDay)} }

// stalledReaders writes every cell again while the readers stall, so that the head shares none with them.
func (l *lab) stalledReaders(s *summaryd) error {
	h := l.threeDays()
	if err := h.load(s.client, summaryName); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	readers, err := dial(ctx, s.addr, grpc.WithStaticStreamWindowSize(64<<10))
	if err != nil {
		return err
	}
	defer readers.conn.Close()
	for range 100 {
		if _, err := readers.Serialize(ctx, &summaryv1.SerializeRequest{Name: summaryName}); err != nil {
			return err
		}
	}
	time.Sleep(stallFor)
	if err := h.load(s.client, summaryName); err != nil {
		return err
	}
	cancel()
	return s.checkRows(summaryName, 2*h.cells()*rowsPerCell)
}

func (l *lab) manyMerges(s *summaryd) error {
	h := l.threeDays()
	if err := h.load(s.client, summaryName); err != nil {
		return err
	}
	return together(8, func(i int) error {
		target := fmt.Sprint("copy", i)
		return cmp.Or(s.merge(summaryName, target), h.checkHeld(s.client, target))
	})
}

// unfinishedBodies sends a whole body in the end, once the others have been given up.
func unfinishedBodies(s *summaryd) error {
	const rows = 1_000_000
	body := fmt.Appendf(nil, `{"name":%q,"spec":{"quantile":{}},"batch":{"values":[%s1]}}`, summaryName, strings.Repeat("1.234567890123,", rows-1))
	err := together(100, func(int) error {
		conn, err := net.Dial("tcp", s.httpAddr)
		if err != nil {
			return err
		}
		defer conn.Close()
		defer time.Sleep(stallFor)
		err = conn.SetWriteDeadline(time.Now().Add(stallFor))
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", updatePath, s.httpAddr, len(body))
		_, _ = conn.Write(body[:len(body)-1]) // It times out if the server makes it wait.
		return err
	})
	return cmp.Or(err, s.post(body, http.StatusOK), s.checkRows(summaryName, rows))
}

func emptyLabels(s *summaryd) error {
	body := fmt.Appendf(nil, `{"name":%q,"batch":{"values":[1],"labels":[%s{}]}}`, summaryName, strings.Repeat("{},", bodyBytes/3))
	return cmp.Or(s.create(summaryName, quantileSpec), s.post(body, http.StatusBadRequest), s.checkRows(summaryName, 0))
}

func (s *summaryd) post(body []byte, want int) error {
	reply, err := http.Post("http://"+s.httpAddr+updatePath, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != want {
		return fmt.Errorf("the reply is %s, and says %s; want %d", reply.Status, text, want)
	}
	return err
}
