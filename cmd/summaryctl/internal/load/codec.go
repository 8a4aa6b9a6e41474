package load

import (
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec is the protobuf codec, except that it marshals into memory of the right size. gRPC's pool
// would clear a whole mebibyte for every batch over 32 KiB.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	wire, err := proto.Marshal(message.(proto.Message))
	return mem.BufferSlice{mem.SliceBuffer(wire)}, err
}
