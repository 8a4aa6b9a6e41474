// Package wire carries batches as the bytes that encode them, from the reader of rows to the server's log.
// Decoding would allocate a string for each item, which costs several times more than counting it.
package wire

import "google.golang.org/protobuf/encoding/protowire"

// Batch is an encoded summary.v1.Batch. Nobody changes it once it is made.
type Batch []byte

// The fields of summary.v1.Batch, then those of LabelColumn.
const (
	ValuesField protowire.Number = 1 + iota
	ItemsField
	WeightsField
	TimesField
	BinsField
	LabelsField
	RowsField

	LabelNameField   protowire.Number = 1
	LabelValuesField protowire.Number = 2
)

// TextTag starts an item, and a label value too, since both are field 2.
const TextTag = byte(ItemsField)<<3 | byte(protowire.BytesType)

// AppendField appends a field that holds a text, a message or packed numbers.
func AppendField(data []byte, number protowire.Number, payload []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(data, number, protowire.BytesType), payload)
}

// payload undoes AppendField, for the valid field that data starts with.
func payload(data []byte) []byte {
	_, _, tagSize := protowire.ConsumeTag(data)
	content, _ := protowire.ConsumeBytes(data[tagSize:])
	return content
}

// AppendLabel appends a label's column, given its encoded values.
func AppendLabel(data []byte, name string, values []byte) []byte {
	data = appendHeader(data, LabelsField, protowire.SizeTag(LabelNameField)+protowire.SizeBytes(len(name))+len(values))
	return append(append(appendHeader(data, LabelNameField, len(name)), name...), values...)
}
