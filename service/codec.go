package service

import (
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress. The limit on a message holds for it unpacked.
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// The numbers of UpdateStreamRequest.update and UpdateRequest.batch.
const (
	updateField protowire.Number = 1
	batchField  protowire.Number = 2
)

// codec is the protobuf codec, except that it leaves an update's batch as the bytes that arrived.
// Those are read in place and logged as they are, which costs far less than a string for each item.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	switch request := message.(type) {
	case *summaryv1.UpdateRequest:
		return unmarshalUpdate(data.Materialize(), request)
	case *summaryv1.UpdateStreamRequest:
		update, _, err := cutField(data.Materialize(), updateField)
		if err != nil {
			return err
		}
		request.Update = &summaryv1.UpdateRequest{}
		return unmarshalUpdate(update, request.Update)
	default:
		return c.CodecV2.Unmarshal(data, message)
	}
}

func unmarshalUpdate(data []byte, request *summaryv1.UpdateRequest) error {
	batch, rest, err := cutField(data, batchField)
	if err != nil {
		return err
	}
	if err := proto.Unmarshal(rest, request); err != nil {
		return err
	}
	request.Batch = &summaryv1.Batch{}
	request.Batch.ProtoReflect().SetUnknown(batch)
	return nil
}

// encodedBatch returns the bytes that the codec left in a request.
func encodedBatch(request *summaryv1.UpdateRequest) []byte {
	return request.GetBatch().ProtoReflect().GetUnknown()
}

// cutField splits an encoded message into the content of one message field, and all other fields.
// A field that occurs twice is joined, which is how protobuf merges it.
func cutField(data []byte, wanted protowire.Number) (content, rest []byte, err error) {
	for len(data) > 0 {
		number, wireType, length := protowire.ConsumeField(data)
		if length < 0 {
			return nil, nil, protowire.ParseError(length)
		}
		field := data[:length:length]
		data = data[length:]
		if number != wanted || wireType != protowire.BytesType {
			rest = append(rest, field...)
			continue
		}
		_, _, tagLength := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tagLength:])
		if content == nil {
			content = value
		} else {
			content = append(content, value...)
		}
	}
	return content, rest, nil
}
