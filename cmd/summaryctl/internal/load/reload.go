package load

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

// fetchReloader returns the producer of a reload. It is not the ordinary one, whose places must stay, and
// whose rows a merge would take for loaded twice. Its name comes from the range and the summary's own
// origins, which an erase replaces. So a rerun goes on from its places, and one after another erase starts anew.
func (r *reader) fetchReloader(ctx context.Context) (*producer, error) {
	var origins []string
	for _, node := range r.Servers() {
		own, err := r.ownOrigins(ctx, node)
		if err != nil {
			return nil, node.blame(err)
		}
		origins = append(origins, own...)
	}
	slices.Sort(origins)
	key := fmt.Sprintf("%q %v %v %q", r.ordinary.name, r.Plan.Times, r.Plan.Bins, origins)
	return fetchProducer(ctx, r.Job, fmt.Sprintf("reload/%016x", xxh3.HashString(key)))
}

// ownOrigins makes the summary if the job would, so that a rerun finds the same origins.
func (r *reader) ownOrigins(ctx context.Context, node Node) (ids []string, _ error) {
	if r.Create != nil {
		if _, err := node.Client.Update(ctx, &summaryv1.UpdateRequest{Name: r.Name, Spec: r.Create}); err != nil {
			return nil, err
		}
	}
	reply, err := node.Client.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: r.Name})
	for _, origin := range reply.GetSummary().GetOrigins() {
		if origin.GetOwn() {
			ids = append(ids, origin.GetId())
		}
	}
	return ids, err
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
