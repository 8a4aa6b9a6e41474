package jetstream

import (
	"bytes"
	"io"
	"strings"
	"testing"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func (n testNode) checkpoint() *storev1.PartitionCheckpoint {
	checkpoint := &storev1.PartitionCheckpoint{}
	_, err := n.shared.get(n.t.Context(), checkpointKey(0), checkpoint)
	must(n.t, err)
	return checkpoint
}

// withOldKey leaves 20 rows in a checkpoint and 10 in the stream, under the key of an earlier checkpoint, as
// a copy does that took the key-value store first. It returns the good checkpoint.
func withOldKey(n testNode) *storev1.PartitionCheckpoint {
	t, ctx := n.t, n.t.Context()
	n.create("s", "exact{}")
	var checkpoints []*storev1.PartitionCheckpoint
	for id := range 2 {
		must(t, n.tryAdd("s", id, values(10)))
		must(t, n.partitions[0].compact(ctx))
		checkpoints = append(checkpoints, n.checkpoint())
	}
	must(t, n.tryAdd("s", 2, values(10)))
	revision, err := n.shared.get(ctx, checkpointKey(0), &storev1.PartitionCheckpoint{})
	must(t, err)
	must(t, n.shared.replace(ctx, checkpointKey(0), checkpoints[0], revision))
	return checkpoints[1]
}

func TestADanglingKeyFallsBackToTheNewestWholeCheckpoint(t *testing.T) {
	t.Parallel()
	config := configFor(natstest.StartSingle(t), 1)
	first := start(t, config)
	good := withOldKey(first)
	_, err := first.putObject(t.Context(), checkpointKey(0), map[string]string{sequenceKey: "3"}, writeChunks)
	must(t, err)
	must(t, first.sweep(t.Context()))
	first.Close()

	fresh := start(t, config)
	fresh.wantCount("s", 30)
	must(t, fresh.sweep(t.Context()))
	objects, err := fresh.listObjects(t.Context())
	must(t, err)
	if key := fresh.checkpoint(); key.GetObject() != good.GetObject() || len(objects) != 1 || objects[0].Name != good.GetObject() {
		t.Errorf("the key is %v and there are %d objects, want only %v", key, len(objects), good)
	}
}

func TestWithNoWholeCheckpointRowsAreReportedLostAndNothingIsSwept(t *testing.T) {
	t.Parallel()
	config := configFor(natstest.StartSingle(t), 1)
	first := start(t, config)
	good, err := first.objects.GetInfo(t.Context(), withOldKey(first).GetObject())
	must(t, err)
	must(t, first.purgeObjects(t.Context(), chunksPrefix+good.NUID))
	first.Close()

	fresh := start(t, config)
	if _, err := fresh.tryCount("s"); fault.ReasonOf(err) != fault.DataLoss || !strings.Contains(err.Error(), "partition 0") {
		t.Errorf("got %v, want the loss of partition 0", err)
	}
	must(t, fresh.sweep(t.Context()))
	_, err = fresh.objects.GetInfo(t.Context(), good.Name)
	must(t, err)
}

func TestSweepsGetDeletedRowsOutOfJetStream(t *testing.T) {
	t.Parallel()
	n, ctx := openAlone(t), t.Context()
	for id, name := range []string{"kept", "gone"} {
		n.create(name, "hybrid{}")
		must(t, n.tryAdd(name, id, &summaryv1.Batch{Items: []string{"item of " + name}}))
	}
	must(t, n.Delete(ctx, "gone"))
	must(t, n.sweep(ctx))
	must(t, n.sweep(ctx))

	stream, err := n.stream(ctx, 0)
	must(t, err)
	object, err := n.getObject(ctx, n.checkpoint().GetObject())
	must(t, err)
	stored, err := io.ReadAll(object)
	must(t, err)
	if left := stream.CachedInfo().State.Msgs; left > 0 || bytes.Contains(stored, []byte("item of gone")) || !bytes.Contains(stored, []byte("item of kept")) {
		t.Errorf("the stream has %d messages, and the checkpoint is %q", left, stored)
	}
}
