package jetstream

import (
	"io"
	"log/slog"
	"strings"
	"testing"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/internal/natstest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openAlone returns a node that is not started, and takes any unused object for abandoned.
func openAlone(t *testing.T) *Node {
	n, err := Open(Config{Server: Server{URLs: natstest.StartSingle(t).URLs}, PartitionCount: 1, Replicas: 1, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(n.Close)
	return n
}

func writeChunks(w io.Writer) error {
	_, err := io.WriteString(w, strings.Repeat("a", objectChunkBytes)+"b")
	return err
}

func TestASweepKeepsOnlyObjectsInUse(t *testing.T) {
	n, ctx := openAlone(t), t.Context()
	used, err := n.putObject(ctx, checkpointKey(0), writeChunks)
	must(t, err)
	must(t, n.shared.replace(ctx, checkpointKey(0), &storev1.PartitionCheckpoint{Object: used.Name}, 0))
	_, err = n.putObject(ctx, checkpointKey(0), writeChunks)
	must(t, err)
	_, err = n.api.Publish(ctx, chunksPrefix+"unfinished", []byte("a"))
	must(t, err)

	must(t, n.sweep(ctx))
	must(t, n.checkObject(ctx, used.Name))
	stream, err := n.api.Stream(ctx, objectsStream)
	must(t, err)
	if got, want := stream.CachedInfo().State.Msgs, uint64(used.Chunks+1); got != want {
		t.Errorf("the store holds %d messages, want %d", got, want)
	}
}

func TestAnObjectWithItsChunksOutOfOrderIsFoundOut(t *testing.T) {
	n, ctx := openAlone(t), t.Context()
	object, err := n.putObject(ctx, checkpointKey(0), writeChunks)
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
