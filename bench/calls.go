package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/workload"
)

const (
	callers        = 64
	callsPerCaller = 300
	queries        = 1000
	queryPause     = time.Millisecond
	// ingestBatches are sent over and over while the queries run.
	ingestBatches   = 1000
	emptyServerFlag = "serve-empty"
)

func (l *lab) callComparisons() []comparison {
	rows := sync.OnceValue(func() items { return usualItems(callers * l.scaled(callsPerCaller)) })
	ingest := sync.OnceValue(func() []encoded { return usualItems(ingestBatches * batchRows).feed().encode() })
	return []comparison{
		{name: "unary", ours: l.unarySide(rows), against: "an empty gRPC handler", peer: l.emptySide(rows), target: 0.7},
		{name: "query", ours: l.querySide(ingest, true), against: "p99 when idle", peer: l.querySide(ingest, false), target: 10, latency: true},
	}
}

// updateSingly sends each row in a call of its own, and returns how long that took.
func (c *client) updateSingly(rows []string) (time.Duration, error) {
	requests := make([]encoded, len(rows))
	for i := range rows {
		requests[i] = encode(&summaryv1.UpdateRequest{Name: summaryName, Batch: &summaryv1.Batch{Items: rows[i : i+1]}})
	}
	return timed(func() error {
		var group sync.WaitGroup
		failures := make([]error, callers)
		for caller := range callers {
			group.Go(func() {
				var reply summaryv1.UpdateResponse
				for i := caller; i < len(requests) && failures[caller] == nil; i += callers {
					failures[caller] = c.conn.Invoke(c.ctx, summaryv1.SummaryService_Update_FullMethodName, requests[i], &reply)
				}
			})
		}
		group.Wait()
		return cmp.Or(failures...)
	})
}

func (l *lab) unarySide(data func() items) side {
	return func() (sample, error) {
		var elapsed time.Duration
		cpu, err := l.withSummary(hybridSpec, func(s *summaryd) (err error) {
			if elapsed, err = s.updateSingly(data().rows); err != nil {
				return err
			}
			return s.verify(data().checkResult)
		})
		return rate(len(data().rows), elapsed, cpu), err
	}
}

// emptySide calls a process of its own, as the other side does.
func (l *lab) emptySide(data func() items) side {
	return func() (sample, error) {
		self, err := os.Executable()
		if err != nil {
			return sample{}, err
		}
		process := exec.CommandContext(l.ctx, self, "-"+emptyServerFlag)
		addr, err := startServer(process, servingLine)
		if err != nil {
			return sample{}, err
		}
		var elapsed time.Duration
		c, err := dial(l.ctx, addr)
		if err == nil {
			defer c.conn.Close()
			elapsed, err = c.updateSingly(data().rows)
		}
		return rate(len(data().rows), elapsed, kill(process)), err
	}
}

type emptyServer struct {
	summaryv1.UnimplementedSummaryServiceServer
}

func (emptyServer) Update(context.Context, *summaryv1.UpdateRequest) (*summaryv1.UpdateResponse, error) {
	return &summaryv1.UpdateResponse{}, nil
}

func serveEmpty() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	summaryv1.RegisterSummaryServiceServer(server, emptyServer{})
	fmt.Printf("msg=serving grpc=%s\n", listener.Addr())
	return server.Serve(listener)
}

// querySide asks a full cell for its top ten, over a connection of its own.
func (l *lab) querySide(ingest func() []encoded, busy bool) side {
	return func() (p99 sample, err error) {
		requests := ingest()
		_, err = l.withSummary(hybridSpec, func(s *summaryd) (err error) {
			if err := s.stream(requests, len(requests)); err != nil {
				return err
			}
			if busy {
				stop := s.streamUntilStopped(requests)
				defer func() { err = errors.Join(err, stop()) }()
			}
			p99.figure, err = l.slowQuerySeconds(s.addr)
			return err
		})
		return p99, err
	}
}

func (c *client) streamUntilStopped(requests []encoded) (stop func() error) {
	ctx, cancel := context.WithCancel(c.ctx)
	writer, ended := client{c.SummaryServiceClient, ctx, c.conn}, make(chan error, 1)
	go func() { ended <- writer.stream(requests, math.MaxInt) }()
	return func() error {
		defer cancel()
		select {
		case err := <-ended:
			return fmt.Errorf("the ingest ended early: %w", err)
		default:
			return nil
		}
	}
}

// slowQuerySeconds returns the 99th percentile of the queries' times.
func (l *lab) slowQuerySeconds(addr string) (float64, error) {
	reader, err := dial(l.ctx, addr)
	if err != nil {
		return 0, err
	}
	defer reader.conn.Close()
	check := func(result *summaryv1.Result) error {
		if top := result.GetTop(); len(top) != 10 || top[0].GetItem() != workload.Item(0) {
			return fmt.Errorf("the top list is %v; want ten items, %s first", top, workload.Item(0))
		}
		return nil
	}
	times := make([]time.Duration, 1+l.scaled(queries))
	for i := range times {
		if times[i], err = timed(func() error { return reader.verify(check) }); err != nil {
			return 0, err
		}
		time.Sleep(queryPause)
	}
	times = times[1:] // The first call connects.
	slices.Sort(times)
	return times[(len(times)-1)*99/100].Seconds(), nil
}
