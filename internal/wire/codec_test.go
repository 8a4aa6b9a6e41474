package wire

import (
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func FuzzCodecAgreesWithUnmarshal(f *testing.F) {
	seed, err := proto.Marshal(&summaryv1.UpdateStreamRequest{Update: &summaryv1.UpdateRequest{
		Name: "s", Producer: "p", Offset: 3, Batch: &summaryv1.Batch{Values: []float64{1}, Items: []string{"a"}},
	}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add(append(seed, seed...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got StreamUpdate
		var want summaryv1.UpdateStreamRequest
		err := Codec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(data)}, &got)
		if err == nil {
			got.Request.Batch = new(summaryv1.Batch)
			err = proto.Unmarshal(got.Batch, got.Request.Batch)
		}
		// The codec may take more: it joins the pieces of a repeated message before it reads them.
		if proto.Unmarshal(data, &want) != nil {
			return
		}
		filled := &summaryv1.UpdateRequest{Batch: &summaryv1.Batch{}}
		proto.Merge(filled, want.GetUpdate())
		if err != nil || !proto.Equal(got.Request, filled) {
			t.Errorf("got %v, %v; want %v", got.Request, err, filled)
		}
	})
}

func TestAStreamUpdateIsSentAsItsMessage(t *testing.T) {
	for _, batch := range []*summaryv1.Batch{{}, {Values: make([]float64, 5000), Items: []string{"a"}}} {
		encoded, err := proto.Marshal(batch)
		if err != nil {
			t.Fatal(err)
		}
		sent, err := Codec().Marshal(&StreamUpdate{Request: &summaryv1.UpdateRequest{Name: "s", Offset: 3}, Batch: encoded})
		if err != nil {
			t.Fatal(err)
		}
		var got summaryv1.UpdateStreamRequest
		want := &summaryv1.UpdateRequest{Name: "s", Offset: 3, Batch: batch}
		if err := proto.Unmarshal(sent.Materialize(), &got); err != nil || !proto.Equal(got.GetUpdate(), want) {
			t.Errorf("got %v, %v; want %v", &got, err, want)
		}
	}
}
