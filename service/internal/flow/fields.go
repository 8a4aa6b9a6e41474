package flow

import (
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// maxFields bounds how far a request swells: a field of two bytes can take a hundred once it is decoded.
const maxFields = 1 << 20

var batch = (*summaryv1.Batch)(nil).ProtoReflect().Descriptor()

// checkFields refuses a request that has too many fields outside its batch, which is never decoded.
func checkFields(data mem.BufferSlice, message any) error {
	if data.Len() <= 2*maxFields {
		return nil
	}
	switch message.(type) {
	case *wire.Update:
		message = (*summaryv1.UpdateRequest)(nil)
	case *wire.StreamUpdate:
		message = (*summaryv1.UpdateStreamRequest)(nil)
	}
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	if countFields(whole.ReadOnlyData(), message.(proto.Message).ProtoReflect().Descriptor(), maxDepth) > maxFields {
		return fault.New(fault.LimitExceeded, "the request has over %d fields; ask for less at a time", maxFields)
	}
	return nil
}

// maxDepth is deeper than any request nests.
const maxDepth = 32

// countFields stops at what is malformed, and leaves it to the decoder.
func countFields(data []byte, message protoreflect.MessageDescriptor, depth int) (count int) {
	for len(data) > 0 && depth > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		field := message.Fields().ByNumber(number)
		if wireType == protowire.BytesType && field != nil && field.Message() != nil && field.Message() != batch {
			_, _, tagLength := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tagLength:])
			count += countFields(content, field.Message(), depth-1)
		}
		count++
		data = data[length:]
	}
	return count
}
