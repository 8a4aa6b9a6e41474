package wire

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// Join returns one batch with the rows of several, in order. Like Deal, it is for batches that this
// program encoded. They must have the same columns, and a label that has one value for all the rows of
// one batch must have that value in the others too.
func Join(batches []Batch) Batch {
	if len(batches) == 1 {
		return batches[0]
	}
	size := 0
	for _, batch := range batches {
		size += len(batch)
	}
	// Protobuf itself joins a repeated field that comes in pieces, but takes a label's pieces for two columns.
	joined := make(Batch, 0, size)
	var labels []labelPieces
	var total uint64
	for _, batch := range batches {
		var rows uint64
		for label := 0; len(batch) > 0; {
			number, _, length := protowire.ConsumeField(batch)
			switch number {
			case RowsField:
				rows, _ = protowire.ConsumeVarint(batch[protowire.SizeTag(RowsField):])
			case LabelsField:
				if label == len(labels) {
					labels = append(labels, labelPieces{})
				}
				labels[label].add(payload(batch), rows)
				label++
			default:
				joined = append(joined, batch[:length]...)
			}
			batch = batch[length:]
		}
		total += rows
	}
	for _, label := range labels {
		joined = AppendField(joined, LabelsField, bytes.Join(label.pieces, nil))
	}
	return protowire.AppendVarint(protowire.AppendTag(joined, RowsField, protowire.VarintType), total)
}

// labelPieces is a label's name and then its values.
type labelPieces struct {
	pieces [][]byte
	// constant means that one value stands for all rows.
	constant bool
}

func (l *labelPieces) add(column []byte, rows uint64) {
	_, _, nameSize := protowire.ConsumeField(column)
	values := column[nameSize:]
	l.constant = l.constant || rows > 1 && textSize(values) == len(values)
	if l.constant || l.pieces == nil {
		l.pieces = [][]byte{column}
		return
	}
	l.pieces = append(l.pieces, values)
}
