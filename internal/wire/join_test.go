package wire

import (
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestJoinKeepsRowsInOrder(t *testing.T) {
	batchOf := func(paths ...string) *summaryv1.Batch {
		batch := &summaryv1.Batch{Items: paths, Labels: []*summaryv1.LabelColumn{{Name: "host", Values: []string{"a"}}, {Name: "path", Values: paths}}}
		for _, path := range paths {
			batch.Weights = append(batch.Weights, uint64(len(path)))
		}
		return batch
	}
	var batches []Batch
	for _, paths := range [][]string{{"/"}, {"/a", "", "/bb"}, {"/ccc"}} {
		encoded := protowire.AppendVarint(protowire.AppendTag(nil, RowsField, protowire.VarintType), uint64(len(paths)))
		encoded, err := proto.MarshalOptions{}.MarshalAppend(encoded, batchOf(paths...))
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, encoded)
	}
	got, want := new(summaryv1.Batch), batchOf("/", "/a", "", "/bb", "/ccc")
	want.Rows = 5
	if err := proto.Unmarshal(Join(batches), got); err != nil || !proto.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
