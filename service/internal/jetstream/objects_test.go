package jetstream

import (
	"io"
	"slices"
	"strings"
	"testing"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/internal/natstest"
)

func openAlone(t *testing.T) testNode { return start(t, configFor(natstest.StartSingle(t), 1)) }

func writeChunks(w io.Writer) error {
	_, err := io.WriteString(w, strings.Repeat("a", objectChunkBytes)+"b")
	return err
}

func TestASweepKeepsOnlyObjectsInUse(t *testing.T) {
	n, ctx := openAlone(t), t.Context()
	used, err := n.putObject(ctx, checkpointKey(0), nil, writeChunks)
	must(t, err)
	must(t, n.shared.replace(ctx, checkpointKey(0), &storev1.PartitionCheckpoint{Object: used.Name}, 0))
	_, err = n.putObject(ctx, checkpointKey(0), nil, writeChunks)
	must(t, err)
	_, err = n.api.Publish(ctx, chunksPrefix+"unfinished", []byte("a"))
	must(t, err)

	must(t, n.sweep(ctx))
	must(t, n.checkObject(ctx, used.Name))
	left, err := subjectsUnder(ctx, n.api, objectsStream, "$O.summaryd.")
	must(t, err)
	if left = slices.DeleteFunc(left, func(subject string) bool { return strings.HasPrefix(subject, "C."+reservePrefix) }); len(left) != 2 {
		t.Errorf("the store holds %q, want one object and its chunks", left)
	}
	if bytes, err := n.reserved(ctx); err != nil || bytes == 0 {
		t.Errorf("the reserve has %d bytes (%v)", bytes, err)
	}
}

func TestAnObjectWithItsChunksOutOfOrderIsFoundOut(t *testing.T) {
	n, ctx := openAlone(t), t.Context()
	object, err := n.putObject(ctx, checkpointKey(0), nil, writeChunks)
	must(t, err)
	must(t, n.purgeObjects(ctx, chunksPrefix+object.NUID))
	for _, chunk := range []string{"b", strings.Repeat("a", objectChunkBytes)} {
		_, err = n.api.Publish(ctx, chunksPrefix+object.NUID, []byte(chunk))
		must(t, err)
	}
	if err := n.checkObject(ctx, object.Name); err == nil || !strings.Contains(err.Error(), "digest") {
		t.Errorf("got %v, want a wrong digest", err)
	}
}
