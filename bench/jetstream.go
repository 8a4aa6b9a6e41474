package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const (
	natsServers = 3
	natsConfig  = `listen: %q
http: %q
server_name: nats-%d
jetstream { store_dir: %q, sync_interval: always }
cluster { name: bench, listen: %q, routes: [nats://%s] }
`
)

var natsReadyLine = regexp.MustCompile(`Server is ready`)

func (l *lab) jetStreamComparisons() []comparison {
	rows := sync.OnceValue(func() feed { return newValues(l.scaled(streamBatches) * batchRows).feed() })
	marked := func(mark func(int, *summaryv1.UpdateRequest), with func(func(*client) error) (time.Duration, error)) side {
		return func() (sample, error) { return timeMarked(rows(), mark, with) }
	}
	alone := func(work func(*client) error) (time.Duration, error) {
		return l.withSummaryd(func(s *summaryd) error { return work(s.client) })
	}
	offsets := func(i int, u *summaryv1.UpdateRequest) { u.Producer, u.Offset = "p", uint64(i*batchRows) }
	ids := func(i int, u *summaryv1.UpdateRequest) { u.RequestId = fmt.Sprint(i) }
	return []comparison{
		{name: "jetstream/producer", ours: marked(offsets, l.withJetStream), against: "one node", peer: marked(offsets, alone)},
		{name: "jetstream/ids", ours: marked(ids, l.withJetStream), against: "offsets on NATS", peer: marked(offsets, l.withJetStream), target: 0.5},
	}
}

// timeMarked streams a feed whose updates are marked for retries.
func timeMarked(f feed, mark func(int, *summaryv1.UpdateRequest), with func(func(*client) error) (time.Duration, error)) (sample, error) {
	requests := make([]encoded, len(f.batches))
	for i, batch := range f.batches {
		update := &summaryv1.UpdateRequest{Name: summaryName, Batch: batch}
		mark(i, update)
		requests[i] = encode(&summaryv1.UpdateStreamRequest{Update: update})
	}
	var elapsed time.Duration
	cpu, err := with(func(c *client) (err error) {
		if err := c.create(summaryName, quantileSpec); err != nil {
			return err
		}
		if elapsed, err = timed(func() error { return c.stream(requests, len(requests)) }); err != nil {
			return err
		}
		return c.verify(f.check)
	})
	return rate(len(requests)*batchRows, elapsed, cpu), err
}

// withJetStream runs work against a new node on three new NATS servers, and returns the processor time
// of all four.
func (l *lab) withJetStream(work func(*client) error) (cpu time.Duration, err error) {
	if _, err := exec.LookPath("nats-server"); err != nil {
		return 0, missingPeer("nats-server is not on PATH; docs/jetstream.md says how to install it")
	}
	dir, err := os.MkdirTemp(l.work, "jetstream-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	addrs, err := freeAddrs(3 * natsServers)
	if err != nil {
		return 0, err
	}
	routes, monitors := addrs[natsServers:2*natsServers], addrs[2*natsServers:]
	for i := range natsServers {
		path := filepath.Join(dir, fmt.Sprint("nats-", i))
		config := fmt.Sprintf(natsConfig, addrs[i], monitors[i], i, path, routes[i], strings.Join(routes, ", nats://"))
		if err := os.WriteFile(path+".conf", []byte(config), 0o600); err != nil {
			return 0, err
		}
		server := exec.CommandContext(l.ctx, "nats-server", "-c", path+".conf")
		if _, err := startServer(server, natsReadyLine); err != nil {
			return 0, err
		}
		defer func() { cpu += kill(server) }()
	}
	node, err := l.ours("summaryd", "--listen", "127.0.0.1:0", "--http", "off", "--data", filepath.Join(dir, "node"),
		"--nats", "nats://"+addrs[0], "--nats-monitor", strings.Join(monitors, ","))
	if err != nil {
		return 0, err
	}
	addr, err := startServer(node, servingLine)
	if err != nil {
		return 0, err
	}
	defer func() { cpu += kill(node) }()
	c, err := dial(l.ctx, addr)
	if err != nil {
		return 0, err
	}
	defer c.conn.Close()
	return 0, work(c)
}

func freeAddrs(n int) (addrs []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addrs = append(addrs, listener.Addr().String())
	}
	return addrs, nil
}
