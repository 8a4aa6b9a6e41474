package wire

import (
	"google.golang.org/grpc/encoding"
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

// Update is an UpdateRequest whose batch stays encoded.
type Update struct {
	// Request has every field but the batch.
	Request *summaryv1.UpdateRequest
	Batch   Batch
}

// StreamUpdate is an Update that travels as an UpdateStreamRequest.
type StreamUpdate Update

// Codec returns the protobuf codec, extended to send a *StreamUpdate and to receive that or an *Update.
func Codec() encoding.CodecV2 { return codec{encoding.GetCodecV2(protocodec.Name)} }

type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	update, ok := message.(*StreamUpdate)
	if !ok {
		return c.CodecV2.Marshal(message)
	}
	head, err := proto.Marshal(update.Request)
	head = appendHeader(head, batchField, len(update.Batch))
	envelope := appendHeader(nil, updateField, len(head)+len(update.Batch))
	return mem.BufferSlice{mem.SliceBuffer(envelope), mem.SliceBuffer(head), mem.SliceBuffer(update.Batch)}, err
}

// appendHeader appends what comes before a field's payload, which then need not be copied.
func appendHeader(data []byte, number protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(data, number, protowire.BytesType), uint64(size))
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	switch update := message.(type) {
	case *Update:
		return update.unmarshal(data.Materialize())
	case *StreamUpdate:
		content, _, err := cutField(data.Materialize(), updateField)
		if err != nil {
			return err
		}
		return (*Update)(update).unmarshal(content)
	default:
		return c.CodecV2.Unmarshal(data, message)
	}
}

func (u *Update) unmarshal(data []byte) error {
	batch, rest, err := cutField(data, batchField)
	if err != nil {
		return err
	}
	*u = Update{Request: new(summaryv1.UpdateRequest), Batch: batch}
	return proto.Unmarshal(rest, u.Request)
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
		value := payload(field)
		if content == nil {
			content = value
		} else {
			content = append(content, value...)
		}
	}
	return content, rest, nil
}
