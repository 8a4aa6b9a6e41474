package load

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// divide cuts a parcel into at most n runs of rows, the longer ones first. None is empty.
func (p *parcel) divide(n int) ([]*parcel, error) {
	// The reader's batches hold their columns already encoded.
	var whole summaryv1.Batch
	if err := proto.Unmarshal(p.request.GetBatch().ProtoReflect().GetUnknown(), &whole); err != nil {
		return nil, fmt.Errorf("divide the rows of %s: %w", p.file, err)
	}
	var shares []*parcel
	for first := 0; first < p.rows; {
		left := n - len(shares)
		rows := (p.rows - first + left - 1) / left
		shares = append(shares, &parcel{
			request: &summaryv1.UpdateRequest{
				Name: p.request.GetName(), Spec: p.request.GetSpec(), RequestId: fmt.Sprintf("%s.%d", p.request.GetRequestId(), first),
				Batch: cutBatch(&whole, first, first+rows),
			},
			file: p.file, batch: p.batch, first: first, rows: rows,
		})
		first += rows
	}
	return shares, nil
}

func cutBatch(whole *summaryv1.Batch, from, to int) *summaryv1.Batch {
	part := &summaryv1.Batch{
		Rows:        uint32(to - from),
		Values:      cutColumn(whole.GetValues(), from, to),
		Items:       cutColumn(whole.GetItems(), from, to),
		Weights:     cutColumn(whole.GetWeights(), from, to),
		TimesUnixMs: cutColumn(whole.GetTimesUnixMs(), from, to),
		Bins:        cutColumn(whole.GetBins(), from, to),
	}
	for _, label := range whole.GetLabels() {
		part.Labels = append(part.Labels, &summaryv1.LabelColumn{Name: label.GetName(), Values: cutColumn(label.GetValues(), from, to)})
	}
	return part
}

// cutColumn keeps a column that is absent, or whose one element applies to all rows.
func cutColumn[T any](column []T, from, to int) []T {
	if len(column) <= 1 {
		return column
	}
	return column[from:to]
}
