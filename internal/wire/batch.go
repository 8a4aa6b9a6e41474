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
