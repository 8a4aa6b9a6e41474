package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/internal/servertest"
)

const (
	natsSummary = "n"
	// natsPatience outlasts several elections.
	natsPatience = 90 * time.Second
)

// TestProcessesOnNATS mostly waits, so its parts run at once however few cores there are.
func TestProcessesOnNATS(t *testing.T) {
	t.Parallel()
	summaryd := servertest.Build(t)
	var running sync.WaitGroup
	defer running.Wait()
	for name, test := range map[string]func(*testing.T, servertest.Binary){
		"Kills": testKillsOnNATS, "Outage": testNATSOutage, "LeftBehind": testLeftBehindAPurge,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, summaryd) }) })
	}
}

func TestTheCommandsDoNotLinkTheNATSServer(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../summaryctl").Output()
	check(t, err)
	if !bytes.Contains(packages, []byte("nats-io/nats.go")) || bytes.Contains(packages, []byte("nats-io/nats-server")) {
		t.Errorf("want the NATS client and not its server among:\n%s", packages)
	}
}

// natsNode is a process, and a client that finds it again soon after a restart.
type natsNode struct {
	*servertest.Server
	summaryv1.SummaryServiceClient
}

func startOnNATS(t *testing.T, summaryd servertest.Binary, nats *natstest.Cluster, args ...string) natsNode {
	args = append(args, "--nats-unverified", "--nats", strings.Join(nats.URLs, ","), "--replicas", fmt.Sprint(len(nats.URLs)))
	server := summaryd.Start(t, args...)
	conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(grpc.ConnectParams{
		Backoff: backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second}, MinConnectTimeout: natsPatience,
	}))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return natsNode{server, summaryv1.NewSummaryServiceClient(conn)}
}

// whileUnavailable repeats a call as a client should, and returns any other error.
func whileUnavailable(ctx context.Context, call func(context.Context) error) error {
	for deadline := time.Now().Add(natsPatience); ; time.Sleep(20 * time.Millisecond) {
		if err := call(ctx); status.Code(err) != codes.Unavailable || time.Now().After(deadline) {
			return err
		}
	}
}

func (n natsNode) send(t *testing.T, request *summaryv1.UpdateRequest) (reply *summaryv1.UpdateResponse) {
	t.Helper()
	check(t, whileUnavailable(t.Context(), func(ctx context.Context) (err error) {
		reply, err = n.Update(ctx, request)
		return err
	}))
	return reply
}

func (n natsNode) snapshot(t *testing.T) (snapshot []byte) {
	t.Helper()
	check(t, whileUnavailable(t.Context(), func(ctx context.Context) error {
		stream, err := n.Serialize(ctx, &summaryv1.SerializeRequest{Name: natsSummary})
		for snapshot = nil; err == nil; {
			var reply *summaryv1.SerializeResponse
			reply, err = stream.Recv()
			snapshot = append(snapshot, reply.GetChunk()...)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}))
	return snapshot
}

func (n natsNode) result(ctx context.Context, quantiles ...float64) (result *summaryv1.Result, err error) {
	err = whileUnavailable(ctx, func(ctx context.Context) error {
		reply, err := n.Query(ctx, &summaryv1.QueryRequest{Name: natsSummary, Quantiles: quantiles})
		if err == nil {
			result = reply.GetResults()[0]
		}
		return err
	})
	return result, err
}

// wantValues checks the count, sum and median of whole numbers on each node, and that all hold equal bytes.
func wantValues(t *testing.T, values []float64, nodes ...natsNode) {
	t.Helper()
	slices.Sort(values)
	sum, median := 0.0, (values[(len(values)-1)/2]+values[len(values)/2])/2
	for _, value := range values {
		sum += value
	}
	for _, node := range nodes {
		got, err := node.result(t.Context(), 0.5)
		check(t, err)
		if got.GetCount() != uint64(len(values)) || got.GetStats().GetSum() != sum || got.GetQuantiles()[0].GetValue() != median {
			t.Errorf("%s: got %v, want %d values with the sum %v and the median %v", node.Addr, got, len(values), sum, median)
		}
		if !bytes.Equal(node.snapshot(t), nodes[0].snapshot(t)) {
			t.Errorf("%s and %s hold different bytes", node.Addr, nodes[0].Addr)
		}
	}
}

func exactUpdate(requestID string, values ...float64) *summaryv1.UpdateRequest {
	return &summaryv1.UpdateRequest{
		Name: natsSummary, RequestId: requestID, Batch: &summaryv1.Batch{Values: values},
		Spec: &summaryv1.Spec{Kind: &summaryv1.Spec_Exact{Exact: &summaryv1.ExactOptions{}}},
	}
}

// retryingProducer sends rounds of batches on a stream. After a failure it sends the whole round again,
// to any node. Even ones use offsets, and odd ones request ids.
type retryingProducer struct {
	number       int
	values       []float64
	acknowledged atomic.Uint64
}

func (p *retryingProducer) run(ctx context.Context, nodes []natsNode, stop *atomic.Bool) error {
	for random := rand.New(rand.NewPCG(1, uint64(p.number))); !stop.Load(); time.Sleep(10 * time.Millisecond) {
		var round []*summaryv1.UpdateRequest
		for range 4 {
			update := exactUpdate(fmt.Sprint(p.number, "-", len(p.values)), float64(random.IntN(1e9)), float64(random.IntN(1e9)))
			if p.number%2 == 0 {
				update.RequestId, update.Producer, update.Offset = "", fmt.Sprint(p.number), uint64(len(p.values))
			}
			round, p.values = append(round, update), append(p.values, update.GetBatch().GetValues()...)
		}
		if err := whileUnavailable(ctx, func(ctx context.Context) error { return sendRound(ctx, nodes[rand.IntN(len(nodes))], round) }); err != nil {
			return err
		}
		p.acknowledged.Store(uint64(len(p.values)))
	}
	return nil
}

func sendRound(ctx context.Context, node natsNode, round []*summaryv1.UpdateRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := node.UpdateStream(ctx)
	for i := 0; i < len(round) && err == nil; i++ {
		_ = stream.Send(&summaryv1.UpdateStreamRequest{Update: round[i]}) // Recv has any error.
	}
	for i := 0; i < len(round) && err == nil; i++ {
		_, err = stream.Recv()
	}
	return err
}

func testKillsOnNATS(t *testing.T, summaryd servertest.Binary) {
	nats := natstest.Start(t)
	var nodes []natsNode
	for _, partitions := range []string{"0", "1", "0-1"} {
		nodes = append(nodes, startOnNATS(t, summaryd, nats, "--partition-count", "2", "--partitions", partitions))
	}
	var (
		producers [4]retryingProducer
		stop      atomic.Bool
		running   sync.WaitGroup
	)
	ctx, cancel := context.WithCancel(t.Context())
	defer running.Wait()
	defer cancel()
	for i := range producers {
		producers[i].number = i
		running.Go(func() {
			if err := producers[i].run(ctx, nodes, &stop); err != nil {
				t.Errorf("producer %d: %v", i, err)
			}
		})
	}
	// goOn waits until each producer has sent whole rounds, and checks that a read has all that were acknowledged.
	goOn := func(asked natsNode) {
		t.Helper()
		var acknowledged uint64
		for i := range producers {
			for before := producers[i].acknowledged.Load(); producers[i].acknowledged.Load() < before+16; time.Sleep(5 * time.Millisecond) {
				if t.Failed() {
					t.FailNow()
				}
			}
			acknowledged += producers[i].acknowledged.Load()
		}
		if got, err := asked.result(ctx); err != nil || got.GetCount() < acknowledged {
			t.Fatalf("got %v, %v; want at least the %d rows that were acknowledged", got, err, acknowledged)
		}
	}
	goOn(nodes[0])
	nodes[2].Kill()
	goOn(nodes[1])
	nodes[2].Restart()
	nats.StopLeader("summaryd-partition-0")
	goOn(nodes[2])
	nats.StartAll()
	goOn(nodes[1])
	nodes[1].Kill()
	nats.StopLeader("summaryd-partition-1")
	goOn(nodes[0])
	stop.Store(true)
	running.Wait()

	var values []float64
	for i := range producers {
		values = append(values, producers[i].values...)
	}
	wantValues(t, values, nodes[0], nodes[2], startOnNATS(t, summaryd, nats))
}

func testNATSOutage(t *testing.T, summaryd servertest.Binary) {
	nats := natstest.StartSingle(t)
	node := startOnNATS(t, summaryd, nats, "--partition-count", "2")
	node.send(t, exactUpdate("before", 1, 2))
	nats.StopAll()
	_, updateErr := node.Update(t.Context(), exactUpdate("during", 7))
	_, queryErr := node.Query(t.Context(), &summaryv1.QueryRequest{Name: natsSummary})
	for _, err := range []error{updateErr, queryErr} {
		if status.Code(err) != codes.Unavailable || !strings.Contains(err.Error(), "NATS") {
			t.Errorf("got %v, want UNAVAILABLE and a word of NATS", err)
		}
	}
	nats.StartAll()
	wantValues(t, []float64{1, 2}, node)
	node.send(t, exactUpdate("during", 7))
	node.send(t, exactUpdate("before", 1, 2))
	wantValues(t, []float64{1, 2, 7}, node)
}

func testLeftBehindAPurge(t *testing.T, summaryd servertest.Binary) {
	// The frozen reader cannot have asked ahead for this many batches.
	const rows, pastPrefetch, tooMany = 100_000, 12, 500
	nats := natstest.StartSingle(t)
	writer, frozen := startOnNATS(t, summaryd, nats, "--partition-count", "1"), startOnNATS(t, summaryd, nats)
	stream, err := nats.Connect().Stream(t.Context(), "summaryd-partition-0")
	check(t, err)
	batch := func(i int) *summaryv1.UpdateRequest {
		update := exactUpdate(fmt.Sprint(i), slices.Repeat([]float64{float64(i)}, rows)...)
		update.Spec.Kind = &summaryv1.Spec_Stats{Stats: &summaryv1.StatsOptions{}}
		return update
	}
	frozen.send(t, batch(0))
	frozen.Freeze()
	sent := 1
	for ; stream.CachedInfo().State.FirstSeq <= pastPrefetch; sent++ {
		if sent == tooMany {
			t.Fatal("the stream is never purged")
		}
		writer.send(t, batch(sent))
		_, err := stream.Info(t.Context())
		check(t, err)
	}
	want := writer.snapshot(t)
	writer.Kill()
	frozen.Thaw()

	if got, err := frozen.result(t.Context()); err != nil || got.GetCount() != uint64(sent*rows) || !bytes.Equal(frozen.snapshot(t), want) {
		t.Errorf("got %v, %v; want %d rows, in the other reader's bytes", got, err, sent*rows)
	}
	if reply := frozen.send(t, batch(pastPrefetch-1)); reply.GetRepeated() != rows {
		t.Errorf("a batch that it knows only from the checkpoint gave %v", reply)
	}
}
