package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/delivery"
	"github.com/summaryd/summaryd/internal/rows"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/service"
)

var statsSpec = &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}}

// server is a service on loopback that can restart at the same address.
type server struct {
	t         *testing.T
	dir, addr string
	running   *service.Service
}

func startServer(t *testing.T) *server {
	s := &server{t: t, dir: t.TempDir(), addr: servertest.ReserveAddr(t)}
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *server) start() {
	running, err := service.Open(service.Config{DataDir: s.dir})
	check(s.t, err)
	listener, err := net.Listen("tcp", s.addr)
	check(s.t, err)
	s.running, s.addr = running, listener.Addr().String()
	go func() { _ = running.Serve(listener) }()
}

func (s *server) stop() {
	if s.running != nil {
		check(s.t, s.running.Close())
	}
	s.running = nil
}

// job returns a load of standard input. afterAck, if set, runs on each acknowledgement and may lose it.
func (s *server) job(stdin io.Reader, afterAck func(context.Context) error) Job {
	conn, err := grpc.NewClient(s.addr,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, MaxDelay: 20 * time.Millisecond}, MinConnectTimeout: 5 * time.Second,
		}),
		grpc.WithStreamInterceptor(func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
			streamer grpc.Streamer, options ...grpc.CallOption,
		) (grpc.ClientStream, error) {
			stream, err := streamer(ctx, desc, conn, method, options...)
			return watchedStream{stream, afterAck}, err
		}))
	check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	plan, err := rows.NewPlan(statsSpec, rows.Options{})
	check(s.t, err)
	return Job{
		Client: summaryv1.NewSummaryServiceClient(conn), Name: "s", Create: statsSpec, Plan: plan,
		Paths: []string{"-"}, Stdin: stdin, Remember: true, Notef: s.t.Logf,
	}
}

type watchedStream struct {
	grpc.ClientStream
	afterAck func(context.Context) error
}

func (s watchedStream) RecvMsg(message any) error {
	if err := s.ClientStream.RecvMsg(message); err != nil || s.afterAck == nil {
		return err
	}
	return s.afterAck(s.Context())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// numbers returns the lines from one number to another.
func numbers(from, to int) string {
	var text strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&text, n)
	}
	return text.String()
}

// wantNumbers checks that the summary holds 1 to n, each once and n last.
func wantNumbers(t *testing.T, job Job, n int) {
	t.Helper()
	answer, err := job.Client.Query(t.Context(), &summaryv1.QueryRequest{Name: job.Name})
	check(t, err)
	got := answer.GetResults()[0]
	if stats := got.GetStats(); got.GetCount() != uint64(n) || stats.GetSum() != float64(n)*float64(n+1)/2 || stats.GetLast() != float64(n) {
		t.Errorf("got %v, want the numbers 1 to %d", got, n)
	}
}

func TestLostAcknowledgementsCountNothingTwice(t *testing.T) {
	const rows = 500_000
	for _, producer := range []string{"", "p"} {
		var acks atomic.Int32
		job := startServer(t).job(strings.NewReader(numbers(1, rows)), func(context.Context) error {
			if acks.Add(1)%4 == 0 {
				return status.Error(codes.Unavailable, "lost")
			}
			return nil
		})
		job.Producer = producer
		result, err := Run(t.Context(), job)
		check(t, err)
		if result.Totals.GetAccepted() != rows || result.Totals.GetRepeated() != 0 || acks.Load() < 8 {
			t.Errorf("producer %q: got %v after %d acknowledgements", producer, result.Totals, acks.Load())
		}
		wantNumbers(t, job, rows)
	}
}

// loadFromPipe starts a load and writes 1 to 3 and half a line to it. It returns once they are counted.
func loadFromPipe(ctx context.Context, s *server, change func(*Job)) (Job, *io.PipeWriter, func() (Result, error)) {
	reader, writer := io.Pipe()
	s.t.Cleanup(func() { writer.Close() })
	acked, done := make(chan struct{}, 100), make(chan error)
	job := s.job(reader, func(context.Context) error { acked <- struct{}{}; return nil })
	change(&job)
	var result Result
	go func() {
		var err error
		result, err = Run(ctx, job)
		done <- err
	}()
	fmt.Fprint(writer, "1\n2\n3\n4")
	<-acked
	return job, writer, func() (Result, error) { err := <-done; return result, err }
}

func TestLoadOutlastsARestart(t *testing.T) {
	t.Parallel()
	s, lost := startServer(t), make(chan struct{}, 100)
	job, writer, wait := loadFromPipe(t.Context(), s, func(job *Job) { job.Notef = func(string, ...any) { lost <- struct{}{} } })
	s.stop()
	fmt.Fprint(writer, "\n5\n")
	writer.Close()
	<-lost
	s.start()
	_, err := wait()
	check(t, err)
	wantNumbers(t, job, 5)
}

func TestLoadGivesUpOnAServerThatStaysAway(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	_, writer, wait := loadFromPipe(t.Context(), s, func(job *Job) { job.Patience = 2 * time.Second })
	s.stop()
	fmt.Fprint(writer, "\n")
	if result, err := wait(); status.Code(err) != codes.Unavailable || result.Totals.GetAccepted() != 3 {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestSilentServerLeavesRowsInDoubt(t *testing.T) {
	t.Parallel()
	job := startServer(t).job(strings.NewReader("1\n2\n"), func(ctx context.Context) error {
		<-ctx.Done()
		return status.FromContextError(ctx.Err()).Err()
	})
	job.Patience = 2 * time.Second
	if result, err := Run(t.Context(), job); !errors.Is(err, delivery.ErrSilent) || result.InDoubt != 2 || result.Totals.GetAccepted() != 0 {
		t.Errorf("got %v, %v", result, err)
	}
}

func TestInterruptionLeavesOutHalfALine(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	job, _, wait := loadFromPipe(ctx, startServer(t), func(*Job) {})
	interrupt()
	if result, err := wait(); fmt.Sprint(err) != "interrupted" || result.Totals.GetAccepted() != 3 {
		t.Errorf("got %v, %v", result, err)
	}
	wantNumbers(t, job, 3)
}

func TestProducerOfAnotherProgramIsRefused(t *testing.T) {
	job := startServer(t).job(strings.NewReader("2\n"), nil)
	job.Producer = "p"
	_, err := job.Client.Update(t.Context(), &summaryv1.UpdateRequest{
		Name: job.Name, Spec: statsSpec, Producer: "p", Batch: &summaryv1.Batch{Values: []float64{1}},
	})
	check(t, err)
	if _, err := Run(t.Context(), job); !strings.Contains(fmt.Sprint(err), "belongs to another program") {
		t.Errorf("got %v", err)
	}
	wantNumbers(t, job, 1)
}
