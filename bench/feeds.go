package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/summaryd/summaryd/internal/workload"
)

const (
	webRows = 500_000
	// A shipper posts bodies of about this size, several at a time.
	webBodyBytes, shippers = mebibyte, 4
	// One event in errorEvery has the status 500.
	errorEvery = 50
)

const webFeed = `feeds:
  web:
    source: http
    dedupe: body
    format: jsonl
    time: ts
    summaries:
      latency: {kind: quantile, value: ms, labels: [path, status], bucket: 1m}
      clients: {kind: hybrid, item: client, bucket: 1h}
      errors: {kind: stats, keep: 'status=~"5.."', bucket: 1m}
`

// webUpdates fill the summaries of webFeed, one each.
var webUpdates = [][]string{
	{"latency", "--kind", "quantile", "--value", "ms", "--label", "path,status", "--bucket", "1m"},
	{"clients", "--kind", "hybrid", "--item", "client", "--bucket", "1h"},
	{"errors", "--kind", "stats", "--keep", `status=~"5.."`, "--bucket", "1m"},
}

// webLoad is a file of JSON lines, and the feed for it.
type webLoad struct {
	*lab
	rows          int
	events, feeds inputFile
}

func (l *lab) feedComparisons() []comparison {
	w := webLoad{lab: l, rows: l.scaled(webRows)}
	w.feeds = l.inputFile("feeds.yaml", func(out *bufio.Writer) { fmt.Fprint(out, webFeed) })
	w.events = l.inputFile("events.jsonl", func(out *bufio.Writer) {
		clients, latencies, route := usualItems(w.rows).rows, newValues(w.rows).rows, workload.Uniform(3, 20)
		for i := range w.rows {
			status := 200
			if i%errorEvery == 0 {
				status = 500
			}
			fmt.Fprintf(out, `{"ts":%q,"client":%q,"method":"GET","path":"/route/%d","status":%d,"bytes":%d,"ms":%v,"agent":"Mozilla/5.0 (X11; Linux x86_64)"}`+"\n",
				firstTime.Add(time.Duration(i)*time.Millisecond).Format(time.RFC3339Nano), clients[i], route(), status, i*7919%50_000, latencies[i])
		}
	})
	return []comparison{
		{name: "feed/http", ours: w.side(3, postEvents), against: "`update` into one", peer: w.side(1, w.updates(1)), target: 0.5},
		{name: "feed/file", ours: w.side(3, w.feed), against: "three `update`s", peer: w.side(3, w.updates(3)), target: 2},
	}
}

// webSender loads the events into a server.
type webSender func(s *summaryd, feeds, events string) (finished, error)

// side times a sender that fills the first so many summaries.
func (w webLoad) side(summaries int, send webSender) side {
	return func() (sample, error) {
		events, err := w.events()
		feeds, feedsErr := w.feeds()
		if err := errors.Join(err, feedsErr); err != nil {
			return sample{}, err
		}
		var run finished
		cpu, err := w.withSummaryd(func(s *summaryd) (err error) {
			run, err = send(s, feeds, events)
			for i, rows := range []int{w.rows, w.rows, (w.rows + errorEvery - 1) / errorEvery}[:summaries] {
				result, queryErr := s.query(webUpdates[i][0])
				err = errors.Join(err, queryErr, checkCount(result.GetCount(), rows))
			}
			return err
		}, "--feeds", feeds, "--http", "127.0.0.1:0")
		return rate(w.rows, run.elapsed, cpu+run.cpu), err
	}
}

func (w webLoad) updates(n int) webSender {
	return func(s *summaryd, _, events string) (all finished, _ error) {
		for _, flags := range webUpdates[:n] {
			run, err := w.summaryctl(slices.Concat([]string{"--addr", s.addr, "update"}, flags, []string{events, "--time", "ts"})...)
			if err != nil {
				return all, err
			}
			all.elapsed += run.elapsed
			all.cpu += run.cpu
		}
		return all, nil
	}
}

func (w webLoad) feed(s *summaryd, feeds, events string) (finished, error) {
	return w.summaryctl("--addr", s.addr, "feed", feeds, "web", events)
}

func postEvents(s *summaryd, _, events string) (run finished, _ error) {
	text, err := os.ReadFile(events)
	if err != nil {
		return run, err
	}
	bodies := make(chan []byte, len(text)/webBodyBytes+1)
	for len(text) > 0 {
		end := min(webBodyBytes, len(text)-1)
		end += bytes.IndexByte(text[end:], '\n') + 1
		bodies <- text[:end]
		text = text[end:]
	}
	close(bodies)
	errs, cpuBefore := make([]error, shippers), ownProcessorTime()
	run.elapsed, err = timed(func() error {
		var posting sync.WaitGroup
		for i := range errs {
			posting.Go(func() {
				for body := range bodies {
					errs[i] = errors.Join(errs[i], postBody("http://"+s.httpAddr+"/ingest/web", body))
				}
			})
		}
		posting.Wait()
		return errors.Join(errs...)
	})
	run.cpu = ownProcessorTime() - cpuBefore
	return run, err
}

func postBody(url string, body []byte) error {
	reply, err := http.Post(url, "application/x-ndjson", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", reply.Status, text)
	}
	return err
}
