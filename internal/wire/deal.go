package wire

import (
	"google.golang.org/protobuf/encoding/protowire"
)

// Deal divides the rows of a batch among n batches, one to each in turn, starting at row from. It copies
// their bytes as they are. A batch that gets no row is nil.
//
// It is for a batch that this program encoded: a valid one, with each column in one piece.
func (b Batch) Deal(from, rows, n int) []Batch {
	d := dealer{from: from, hands: make([]Batch, n), parts: make([][]byte, n)}
	room := (len(b) + len(b)/8) / n
	for i := range d.hands {
		d.parts[i] = make([]byte, 0, room)
		d.hands[i] = protowire.AppendTag(make(Batch, 0, room), RowsField, protowire.VarintType)
		d.hands[i] = protowire.AppendVarint(d.hands[i], uint64(Share(from+i, rows, n)))
	}
	for len(b) > 0 {
		b = d.dealField(b)
	}
	for i := range d.hands {
		if from+i >= rows {
			d.hands[i] = nil
		}
	}
	return d.hands
}

// Share returns how many of the rows go to the batch that gets row first, when they are dealt among n.
func Share(first, rows, n int) int { return max(0, (rows-first+n-1)/n) }

type dealer struct {
	from  int
	hands []Batch
	// parts holds each hand's share of the column that is being dealt.
	parts [][]byte
}

// dealField deals the column that data starts with, and returns what follows it.
func (d *dealer) dealField(data []byte) []byte {
	number, _, size := protowire.ConsumeField(data)
	switch number {
	case RowsField:
		return data[size:]
	case ItemsField:
		rest := d.split(nil, data, textSize)
		for i, part := range d.parts {
			d.hands[i] = append(d.hands[i], part...)
		}
		return rest
	case LabelsField:
		label := payload(data)
		_, _, nameSize := protowire.ConsumeField(label)
		d.split(label[:nameSize], label[nameSize:], textSize)
	case ValuesField, BinsField:
		d.split(nil, payload(data), doubleSize)
	default:
		d.split(nil, payload(data), varintSize)
	}
	for i, part := range d.parts {
		d.hands[i] = AppendField(d.hands[i], number, part)
	}
	return data[size:]
}

// split starts each part with head, and deals out the elements that data starts with. It returns the rest.
// sizeOf gives the size of the next element, or a negative number if there is none.
func (d *dealer) split(head, data []byte, sizeOf func([]byte) int) []byte {
	for i := range d.parts {
		d.parts[i] = append(d.parts[i][:0], head...)
	}
	// A column's only element applies to all rows.
	if size := sizeOf(data); size > 0 && sizeOf(data[size:]) < 0 {
		for i := range d.parts {
			d.parts[i] = append(d.parts[i], data[:size]...)
		}
		return data[size:]
	}
	turn := -d.from
	for size := sizeOf(data); size > 0; size = sizeOf(data) {
		if turn >= 0 {
			d.parts[turn] = append(d.parts[turn], data[:size]...)
		}
		data = data[size:]
		turn++
		if turn == len(d.parts) {
			turn = 0
		}
	}
	return data
}

func doubleSize(data []byte) int {
	_, size := protowire.ConsumeFixed64(data)
	return size
}

func textSize(data []byte) int {
	if len(data) == 0 || data[0] != TextTag {
		return -1
	}
	_, size := protowire.ConsumeBytes(data[1:])
	return 1 + size
}

func varintSize(data []byte) int {
	_, size := protowire.ConsumeVarint(data)
	return size
}
