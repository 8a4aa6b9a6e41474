package service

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
		var got, want summaryv1.UpdateStreamRequest
		err := newCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(data)}, &got)
		if err == nil {
			err = proto.Unmarshal(encodedBatch(got.GetUpdate()), got.GetUpdate().GetBatch())
		}
		// The codec may take more: it joins the pieces of a repeated message before it reads them.
		if proto.Unmarshal(data, &want) != nil {
			return
		}
		filled := &summaryv1.UpdateRequest{Batch: &summaryv1.Batch{}}
		proto.Merge(filled, want.GetUpdate())
		if err != nil || !proto.Equal(got.GetUpdate(), filled) {
			t.Errorf("got %v, %v; want %v", got.GetUpdate(), err, filled)
		}
	})
}
