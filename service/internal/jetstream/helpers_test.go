package jetstream

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually repeats a check until it returns nil.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}

// configFor returns that of a node that reads all of some partitions, and sweeps only when told to.
func configFor(nats *natstest.Cluster, partitions int) Config {
	tuning := DefaultTuning
	tuning.SweepEvery, tuning.AbandonedAfter = time.Hour, -time.Hour
	return Config{
		Server: Server{URLs: nats.URLs}, PartitionCount: partitions, Replicas: len(nats.URLs), DefaultMaxCells: 1e6,
		Peers:  cluster.Config{NodeID: "node", Clock: clock.New(clock.System), Accept: func(*model.Spec, model.Size) error { return nil }},
		Logger: slog.New(slog.DiscardHandler), Tuning: tuning,
	}
}

type testNode struct {
	*Node
	t *testing.T
}

func start(t *testing.T, config Config) testNode {
	t.Helper()
	n, err := Open(t.Context(), config)
	must(t, err)
	t.Cleanup(n.Close)
	n.Start(t.Context())
	return testNode{n, t}
}

func (n testNode) spec(text string) *model.Spec {
	var message summaryv1.Spec
	must(n.t, prototext.Unmarshal([]byte(text), &message))
	spec, err := model.NewSpec(&message)
	must(n.t, err)
	return spec
}

func (n testNode) create(name, spec string) {
	n.t.Helper()
	_, _, err := n.Create(n.t.Context(), name, n.spec(spec))
	must(n.t, err)
}

// tryAdd sends a batch as a client should: again while it gets no answer.
func (n testNode) tryAdd(name string, id int, batch *summaryv1.Batch) error {
	encoded, err := proto.Marshal(batch)
	must(n.t, err)
	return n.whileUnavailable(func() error {
		wait, err := n.NewSender()(n.t.Context(), state.Update{Name: name, RequestID: fmt.Sprint(id), Batch: encoded})
		if err == nil {
			_, err = wait(n.t.Context())
		}
		return err
	})
}

func (n testNode) whileUnavailable(call func() error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := call()
		if reason := fault.ReasonOf(err); (reason != fault.StorageFailed && reason != fault.PeerUnreachable) || time.Now().After(deadline) {
			return err
		}
	}
}

func (n testNode) tryCount(name string) (count int, err error) {
	err = n.whileUnavailable(func() error {
		summary, _, err := n.Describe(n.t.Context(), name, false)
		count = int(summary.GetCount())
		return err
	})
	return count, err
}

func (n testNode) wantCount(name string, want int) {
	n.t.Helper()
	if got, err := n.tryCount(name); err != nil || got != want {
		n.t.Fatalf("%s has %d rows (%v), want %d", name, got, err, want)
	}
}

// values returns a batch of 8 bytes a row.
func values(rows int) *summaryv1.Batch {
	batch := &summaryv1.Batch{Values: make([]float64, rows)}
	for i := range rows {
		batch.Values[i] = float64(i%100) + 0.1
	}
	return batch
}
