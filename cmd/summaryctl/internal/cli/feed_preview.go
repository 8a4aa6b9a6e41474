package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/load"
	"github.com/summaryd/summaryd/cmd/summaryctl/internal/render"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/internal/rows"
)

const previewRows = 5

// preview is the first rows of one summary.
type preview struct {
	rows    []render.FedRow
	skipped rows.Skipped
}

// previewFeed reads until each summary has its first rows.
func (a *app) previewFeed(ctx context.Context, f *feed.Feed, paths []string) error {
	reading, enough := context.WithCancel(ctx)
	defer enough()
	previews := make([]preview, len(f.Summaries))
	var addErr error
	take := func(batch *rows.Batch) {
		for i, part := range batch.Parts {
			addErr = errors.Join(addErr, previews[i].add(f.Summaries[i].Name, part))
		}
		if !slices.ContainsFunc(previews, func(p preview) bool { return len(p.rows) < previewRows }) {
			enough()
		}
	}
	for _, path := range paths {
		if err := a.readBatches(reading, path, f.Plan(), take); err != nil && (reading.Err() == nil || ctx.Err() != nil) {
			return err
		}
	}
	all := []render.FedRow{}
	for i, p := range previews {
		about := a.about(f.Summaries[i].Name)
		_ = about.reportLoad(load.Result{Skipped: p.skipped}, nil) // It returns the error that it is given.
		if len(p.rows) == 0 {
			about.notef("It would get no rows.")
		}
		all = append(all, p.rows...)
	}
	return errors.Join(addErr, a.printFields(map[string]any{"rows": all}, render.FedRows(all)))
}

func (p *preview) add(summary string, part *rows.Batch) error {
	if len(p.rows) == previewRows {
		return nil
	}
	p.skipped.Add(part.Skipped)
	var batch summaryv1.Batch
	if err := proto.Unmarshal(part.Encoded, &batch); err != nil {
		return err
	}
	for i := range min(part.Rows, previewRows-len(p.rows)) {
		row := render.FedRow{
			Summary: summary, Line: part.Line(i), Labels: map[string]string{},
			Value: element(batch.GetValues(), i), Item: element(batch.GetItems(), i), Weight: element(batch.GetWeights(), i), Bin: element(batch.GetBins(), i),
		}
		if ms := element(batch.GetTimesUnixMs(), i); ms != nil {
			row.Time = new(time.UnixMilli(*ms).UTC().Format(time.RFC3339Nano))
		}
		for _, label := range batch.GetLabels() {
			row.Labels[label.GetName()] = *element(label.GetValues(), i)
		}
		p.rows = append(p.rows, row)
	}
	return nil
}

// element returns a row's part of a column, or nil if there is no such column.
func element[T any](column []T, row int) *T {
	if len(column) == 0 {
		return nil
	}
	return &column[min(row, len(column)-1)]
}
