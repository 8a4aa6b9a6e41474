package load

import (
	"context"
	"fmt"
	"os"

	"github.com/zeebo/xxh3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// fetchReloader returns the producer of a reload. It is not the ordinary one, whose places must stay, and
// whose rows a merge would take for loaded twice. Its name comes from the range and the number of the
// summary's marks. So a rerun goes on from its places, and one after another erase starts anew.
func (r *reader) fetchReloader(ctx context.Context) (*producer, error) {
	var marks uint64
	for _, node := range r.Servers() {
		reply, err := node.Client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: r.Name})
		if err != nil && status.Code(err) != codes.NotFound {
			return nil, node.blame(err)
		}
		marks += uint64(reply.GetSummary().GetMarks())
	}
	key := fmt.Sprintf("%q %v %v %d", r.ordinary.name, r.Plan.Times, r.Plan.Bins, marks)
	return fetchProducer(ctx, r.Job, fmt.Sprintf("reload/%016x", xxh3.HashString(key)))
}

// checkReload refuses a file that has rows of the range past its ordinary place, since the next ordinary
// load would count those a second time.
func (r *reader) checkReload(ctx context.Context) error {
	if r.ordinary == nil {
		return nil
	}
	for _, path := range r.Paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.Mode().IsRegular() {
			continue
		}
		mark, err := r.ordinaryMark(ctx, path)
		if err == nil && mark.Length > 0 {
			err = r.checkRest(ctx, path, mark)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ordinaryMark returns how far a file is counted, or the zero mark if not at all or to its end.
func (r *reader) ordinaryMark(ctx context.Context, path string) (rows.Mark, error) {
	file, err := r.open(ctx, path)
	if err != nil {
		return rows.Mark{}, err
	}
	defer file.close()
	start, err := file.Start(ctx)
	if err != nil {
		return rows.Mark{}, err
	}
	held, err := file.findHeld(ctx, r.ordinary.byFirstRow[start.FirstRow()])
	if len(held) == 0 || held[len(held)-1].match == rows.Ends {
		return rows.Mark{}, err
	}
	return held[len(held)-1].Mark, nil
}

func (r *reader) checkRest(ctx context.Context, path string, mark rows.Mark) error {
	file, err := r.open(ctx, path)
	if err != nil {
		return err
	}
	defer file.close()
	if _, err := file.Resume(ctx, mark); err != nil {
		return err
	}
	line := 0
	err = file.Batches(ctx, func(batch *rows.Batch) {
		if line == 0 && batch.Rows > 0 {
			line = batch.Line(0)
		}
	})
	if line > 0 {
		return fmt.Errorf("%s:%d: this row of the range has not been counted yet, so a later update would count it again; "+
			"first update without --again, then erase the range, then load it anew", path, line)
	}
	return err
}
