package model

import (
	"bytes"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/summaries/spacesaving"
)

// forgery is the records of a snapshot with one origin and two cells.
type forgery struct {
	header storev1.SnapshotHeader
	origin storev1.Contribution
	cells  [2]storev1.Cell
}

func sketchBytes(t *testing.T, counters int, weight uint64) []byte {
	sketch, err := spacesaving.New(spacesaving.Options{Counters: counters})
	if err == nil {
		err = sketch.Add("item", weight)
	}
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := sketch.AppendBinary(nil)
	return encoded
}

// readForged writes a valid snapshot after a change, with a right checksum, and reads it as a merge does.
func readForged(t *testing.T, change func(*forgery)) error {
	f := &forgery{
		header: storev1.SnapshotHeader{Contributions: 1, Spec: &summaryv1.Spec{
			Labels: []string{"l"}, Kind: &summaryv1.Spec_Spacesaving{Spacesaving: &summaryv1.SpaceSavingOptions{Counters: new(uint32(2))}},
		}},
		origin: storev1.Contribution{Origin: make([]byte, 16), Version: 2, Runs: []*storev1.Run{{FirstVersion: 1}}},
		cells:  [2]storev1.Cell{{Labels: []string{"a"}, Sketch: sketchBytes(t, 2, 1)}, {Labels: []string{"b"}, Sketch: sketchBytes(t, 2, 1)}},
	}
	change(f)
	var file bytes.Buffer
	w, _ := snapshotFormat.NewWriter(&file) // A buffer takes every write.
	for _, record := range []proto.Message{&f.header, &f.origin, &f.cells[0], &f.cells[1], &storev1.Cell{}} {
		_ = w.Write(record)
	}
	_ = w.Finish()
	anySize := func(*Spec, Size) error { return nil }
	snapshot, err := OpenSnapshot(&file, anySize)
	if err == nil {
		view := snapshot.View()
		err = view.Parts(func(part Part) error {
			_, err := part.Contribution(t.Context(), view.Spec, NoHorizons, func(*Contribution) error { return nil })
			return err
		})
	}
	return err
}

func TestImpossibleSnapshotsAreRefused(t *testing.T) {
	if err := readForged(t, func(*forgery) {}); err != nil {
		t.Fatal(err)
	}
	for phrase, change := range map[string]func(*forgery){
		"no kind":                  func(f *forgery) { f.header.Spec.Kind = nil },
		"over the limit of 100000": func(f *forgery) { f.header.Contributions = 1 << 30 },
		"an origin has 3 bytes":    func(f *forgery) { f.origin.Origin = make([]byte, 3) },
		"runs do not fit":          func(f *forgery) { f.origin.Runs[0].FirstVersion = 3 },
		"more cells than rows":     func(f *forgery) { f.origin.Version = 1 },
		"damaged":                  func(f *forgery) { f.origin.Home, f.origin.Places = []byte("sixteen bytes, 1"), 1<<60 },
		"limit of 16 MiB":          func(f *forgery) { f.origin.Origin = make([]byte, 16<<20) },
		"out of order":             func(f *forgery) { f.cells[1].Labels[0] = "a" },
		"has 0 labels":             func(f *forgery) { f.cells[0].Labels = nil },
		"no row can reach":         func(f *forgery) { f.cells[1].Bucket = 1 },
		"a cell is empty":          func(f *forgery) { f.cells[0].Sketch = sketchBytes(t, 2, 0) },
		"not the spec's":           func(f *forgery) { f.cells[0].Sketch = sketchBytes(t, 3, 1) },
		"weighs more":              func(f *forgery) { f.cells[0].Sketch = sketchBytes(t, 2, 1<<63-1) },
	} {
		if err := readForged(t, change); fault.ReasonOf(err) != fault.InvalidSnapshot || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want a refusal with %q", err, phrase)
		}
	}
}
