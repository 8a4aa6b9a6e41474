package client_test

import (
	"context"
	"errors"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/summaryd/summaryd/client"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// line is a listener whose connections can go deaf or be cut.
type line struct {
	net.Listener
	// While muted, what the server writes goes nowhere. While down, connections are closed at once.
	muted, down atomic.Bool
	conns       sync.Map
}

type lineConn struct {
	net.Conn
	line *line
}

func (l *line) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		l.conns.Store(conn, nil)
		if !l.down.Load() {
			return lineConn{conn, l}, nil
		}
		conn.Close()
	}
}

func (c lineConn) Write(data []byte) (int, error) {
	if c.line.muted.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (l *line) cut() {
	for conn := range l.conns.Range {
		conn.(net.Conn).Close()
	}
}

// rig is a service on loopback, a client of it, and a way to ask it that no cut affects.
type rig struct {
	t      *testing.T
	line   *line
	client *client.Client
	direct summaryv1.SummaryServiceClient
}

func newRig(t *testing.T, config service.Config, options client.Options) *rig {
	config.InMemory = true
	server, err := service.Open(config)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &rig{t: t, line: &line{Listener: listener}}
	go func() { _ = server.Serve(r.line) }()
	conn, err := server.Dial()
	check(t, err)
	r.direct = summaryv1.NewSummaryServiceClient(conn)
	r.client, err = client.Dial(listener.Addr().String(), options)
	check(t, err)
	t.Cleanup(func() {
		_ = r.client.Close(t.Context()) // The test may have closed it.
		check(t, errors.Join(conn.Close(), server.Close()))
	})
	return r
}

func (r *rig) recorder(name string, options client.RecorderOptions) *client.Recorder {
	r.t.Helper()
	recorder, err := r.client.Recorder(r.t.Context(), name, options)
	check(r.t, err)
	return recorder
}

func (r *rig) query(name string, by ...string) []*summaryv1.Result {
	r.t.Helper()
	answer, err := r.direct.Query(r.t.Context(), &summaryv1.QueryRequest{Name: name, Selection: &summaryv1.Selection{By: by}})
	check(r.t, err)
	return answer.GetResults()
}

func (r *rig) awaitRows(name string) {
	for deadline := time.Now().Add(time.Minute); len(r.query(name)) == 0 || r.query(name)[0].GetCount() == 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("no row arrived")
		}
	}
}

func stats(labels ...string) *summaryv1.Spec {
	return &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}, Labels: labels}
}

func wantStats(t *testing.T, recorder *client.Recorder, want client.Stats) {
	t.Helper()
	if got := recorder.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEachRowCountsOnceThroughLostAcknowledgements(t *testing.T) {
	const goroutines, rows = 8, 20_000
	r := newRig(t, service.Config{}, client.Options{})
	recorder := r.recorder("s", client.RecorderOptions{Spec: stats("goroutine"), MaxBytes: 64 << 10})
	r.line.muted.Store(true)
	var recording sync.WaitGroup
	for g := range goroutines {
		recording.Go(func() {
			for n := 1; n <= rows; n++ {
				if err := recorder.Value(t.Context(), float64(n), strconv.Itoa(g)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	r.awaitRows("s")
	r.line.cut()
	r.line.muted.Store(false)
	recording.Wait()
	check(t, r.client.Close(t.Context()))

	results := r.query("s", "goroutine")
	for _, result := range results {
		if s := result.GetStats(); result.GetCount() != rows || s.GetSum() != rows*(rows+1)/2 || s.GetLast() != rows {
			t.Errorf("got %v", result)
		}
	}
	if err := recorder.Value(t.Context(), 1, "0"); len(results) != goroutines || !errors.Is(err, client.ErrClosed) {
		t.Errorf("got %d groups, and %v after Close", len(results), err)
	}
	wantStats(t, recorder, client.Stats{Counted: goroutines * rows, Dropped: 1})
}

func TestRowsLeaveWithNoFlush(t *testing.T) {
	r := newRig(t, service.Config{}, client.Options{})
	check(t, r.recorder("s", client.RecorderOptions{Spec: stats()}).Value(t.Context(), 1))
	r.awaitRows("s")
}

func TestRowIsStampedWhenItIsRecorded(t *testing.T) {
	r, spec := newRig(t, service.Config{}, client.Options{}), stats()
	spec.Buckets = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Millisecond)}
	recorder := r.recorder("s", client.RecorderOptions{Spec: spec})
	// The margin is for a wall clock that is being adjusted.
	before := time.Now().Add(-time.Second)
	check(t, recorder.Value(t.Context(), 1))
	after := time.Now().Add(time.Second)
	check(t, recorder.Flush(t.Context()))
	if start := r.query("s")[0].GetStart().AsTime(); start.Before(before) || start.After(after) {
		t.Errorf("the row is at %v, not from %v to %v", start, before, after)
	}
}

func TestBadRowCostsOnlyItself(t *testing.T) {
	r, ctx := newRig(t, service.Config{}, client.Options{}), t.Context()
	spec := stats("path")
	spec.Buckets, spec.Retain = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Hour)}, durationpb.New(48*time.Hour)
	recorder := r.recorder("s", client.RecorderOptions{Spec: spec})
	for phrase, err := range map[string]error{
		"NaN":          recorder.Value(ctx, math.NaN(), "/"),
		"UTF-8":        recorder.Value(ctx, 1, "/\xff"),
		"4096 bytes":   recorder.Value(ctx, 1, strings.Repeat("x", 4097)),
		`has ["path"]`: recorder.Value(ctx, 1),
		"call Value":   recorder.Item(ctx, "x", "/"),
	} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	// Only the server knows these for bad, or expired.
	odd := map[int]time.Duration{3: 72 * time.Hour, 500: -100 * time.Hour, 777: 72 * time.Hour}
	for n := range 1000 {
		check(t, recorder.Record(ctx, client.Row{Value: float64(n), Labels: []string{"/"}, Time: time.Now().Add(odd[n])}))
	}
	if err := recorder.Flush(ctx); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "a day ahead") {
		t.Errorf("got %v", err)
	}
	check(t, recorder.Flush(ctx))
	wantStats(t, recorder, client.Stats{Counted: 997, Expired: 1, Failed: 7})
	if sum := r.query("s")[0].GetStats().GetSum(); sum != 999*1000/2-3-500-777 {
		t.Errorf("the sum is %v", sum)
	}
}

func TestItemsTakeWeightsAndBins(t *testing.T) {
	r, ctx := newRig(t, service.Config{}, client.Options{}), t.Context()
	hybrid := &summaryv1.Spec_Hybrid{Hybrid: &summaryv1.HybridOptions{}}
	plain := r.recorder("plain", client.RecorderOptions{Spec: &summaryv1.Spec{Kind: hybrid}})
	check(t, errors.Join(plain.Item(ctx, "a"), plain.Record(ctx, client.Row{Item: "b", Weight: 300}), plain.Item(ctx, "a"), plain.Flush(ctx)))
	if top := r.query("plain")[0].GetTop(); len(top) != 2 || top[0].GetItem() != "b" || top[0].GetEstimate() != 300 || top[1].GetEstimate() != 2 {
		t.Errorf("got %v", top)
	}
	binned := r.recorder("binned", client.RecorderOptions{Spec: &summaryv1.Spec{Kind: hybrid, Buckets: &summaryv1.Spec_Bin{Bin: 10}}})
	check(t, errors.Join(binned.Record(ctx, client.Row{Item: "a", Value: 5}), binned.Record(ctx, client.Row{Item: "b", Value: 25}), binned.Flush(ctx)))
	answer, err := r.direct.Query(ctx, &summaryv1.QueryRequest{Name: "binned", Selection: &summaryv1.Selection{FromBin: new(20.0)}})
	check(t, err)
	if top := answer.GetResults()[0].GetTop(); len(top) != 1 || top[0].GetItem() != "b" {
		t.Errorf("got %v", top)
	}
}

func TestFullRecorderWaitsOrDrops(t *testing.T) {
	const room = 1000
	r := newRig(t, service.Config{}, client.Options{})
	waits := r.recorder("s", client.RecorderOptions{Spec: stats(), MaxBytes: 8 * room})
	drops := r.recorder("s", client.RecorderOptions{MaxBytes: 8 * room, DropWhenFull: true})
	r.line.down.Store(true)
	r.line.cut()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for range room {
		check(t, errors.Join(waits.Value(over, 1), drops.Value(over, 1)))
	}
	if waited, dropped := waits.Value(over, 1), drops.Value(t.Context(), 1); !errors.Is(waited, context.Canceled) || !errors.Is(dropped, client.ErrFull) {
		t.Errorf("got %v and %v", waited, dropped)
	}
	if err := waits.Flush(over); !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "1000 rows are not acknowledged") {
		t.Errorf("got %v", err)
	}
	wantStats(t, drops, client.Stats{Pending: room, Dropped: 1})

	r.line.down.Store(false)
	check(t, errors.Join(waits.Value(t.Context(), 1), waits.Flush(t.Context()), drops.Flush(t.Context())))
	if count := r.query("s")[0].GetCount(); count != 2*room+1 {
		t.Errorf("got %d rows", count)
	}

	r.line.down.Store(true)
	r.line.cut()
	check(t, drops.Value(over, 1))
	if err := r.client.Close(over); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantStats(t, drops, client.Stats{Counted: room, Dropped: 1, Failed: 1})
}

func TestRefusedBatchDoesNotStopLaterOnes(t *testing.T) {
	r, ctx := newRig(t, service.Config{MaxCells: 1}, client.Options{}), t.Context()
	recorder := r.recorder("s", client.RecorderOptions{Spec: stats("user")})
	check(t, errors.Join(recorder.Value(ctx, 1, "ann"), recorder.Flush(ctx), recorder.Value(ctx, 1, "bob")))
	if err := recorder.Flush(ctx); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("got %v", err)
	}
	check(t, errors.Join(recorder.Value(ctx, 1, "ann"), recorder.Flush(ctx)))
	wantStats(t, recorder, client.Stats{Counted: 2, Failed: 1})
}

func TestToken(t *testing.T) {
	const token = "0123456789abcdef"
	config := service.Config{TokenFile: filepath.Join(t.TempDir(), "tokens")}
	check(t, os.WriteFile(config.TokenFile, []byte("write "+token), 0o600))
	recorder := newRig(t, config, client.Options{Token: token + "\n"}).recorder("s", client.RecorderOptions{Spec: stats()})
	check(t, errors.Join(recorder.Value(t.Context(), 1), recorder.Flush(t.Context())))
	if _, err := newRig(t, config, client.Options{}).client.Recorder(t.Context(), "s", client.RecorderOptions{}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("got %v", err)
	}
	// Dial connects to nothing.
	if _, err := client.Dial("summaryd.invalid:7470", client.Options{Token: token}); err == nil {
		t.Error("a token would go out in plaintext")
	}
}

func TestWarmRecorderDoesNotAllocate(t *testing.T) {
	r, ctx := newRig(t, service.Config{}, client.Options{}), t.Context()
	recorder := r.recorder("s", client.RecorderOptions{Spec: stats("path", "status")})
	// The count is of the whole process, server included, and is rounded down.
	if allocations := testing.AllocsPerRun(100_000, func() { _ = recorder.Value(ctx, 1, "/", "200") }); allocations != 0 {
		t.Errorf("a row takes %v allocations", allocations)
	}
}
