package jetstream

import (
	"bytes"
	"testing"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service/internal/clock"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

func (n testNode) mergeFrom(source testNode, name string) {
	var data bytes.Buffer
	must(n.t, source.Serialize(n.t.Context(), name, nil, func(chunk []byte) error {
		_, err := data.Write(chunk)
		return err
	}))
	snapshot, err := model.OpenSnapshot(&data, func(*model.Spec, model.Size) error { return nil })
	must(n.t, err)
	_, err = n.Merge(n.t.Context(), state.Merge{Name: name, View: snapshot.View()})
	must(n.t, err)
}

// The node starts with its clock a year ahead, so it has no leap to doubt.
func TestANodeWhoseClockIsAheadLosesNoRow(t *testing.T) {
	t.Parallel()
	config := configFor(natstest.StartSingle(t), 1)
	right, outside := start(t, config), openAlone(t)
	wrongConfig := config
	wrongConfig.Tuning.AbandonedAfter = time.Hour
	wrongConfig.Peers.Clock = clock.New(func() (wallMs, steadyMs int64) {
		wallMs, steadyMs = clock.System()
		return wallMs + (365 * 24 * time.Hour).Milliseconds(), steadyMs
	})
	wrong := start(t, wrongConfig)
	row := &summaryv1.Batch{Values: []float64{1}, TimesUnixMs: []int64{time.Now().Add(-time.Hour).UnixMilli()}}
	for _, n := range []testNode{right, outside} {
		n.create("s", "stats{} bucket{seconds:60} retain{seconds:86400}")
		must(t, n.tryAdd("s", 1, row))
	}
	unclaimed, err := right.putObject(t.Context(), summaryKey("s"), nil, writeChunks)
	must(t, err)

	must(t, wrong.tryAdd("s", 2, row))
	wrong.mergeFrom(outside, "s")
	must(t, wrong.sweep(t.Context()))
	must(t, wrong.partitions[0].compact(t.Context()))
	must(t, right.tryAdd("s", 3, row))
	must(t, right.checkObject(t.Context(), unclaimed.Name))
	for _, n := range []testNode{right, wrong, start(t, config)} {
		n.wantCount("s", 4)
	}
}
