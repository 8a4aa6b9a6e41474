package upstream

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	// One call compares up to so many summaries, or about so many origins and marks.
	summariesAtOnce = 256
	idsAtOnce       = 100_000
	comparePatience = time.Minute
)

var compressed = grpc.UseCompressor(gzip.Name)

// compareAll compares the summaries that have not been in this epoch.
func (l *link) compareAll(ctx context.Context, tasks []*task) error {
	var (
		some []*task
		ids  int
	)
	for _, t := range tasks {
		if t.err != nil || t.compared {
			continue
		}
		some = append(some, t)
		t.summary.Locked(func(data *model.Summary) { ids += data.WrittenOrigins() + len(data.Marks) })
		if len(some) < summariesAtOnce && ids < idsAtOnce {
			continue
		}
		if err := l.compare(ctx, some); err != nil {
			return err
		}
		some, ids = nil, 0
	}
	if len(some) == 0 {
		return nil
	}
	return l.compare(ctx, some)
}

// compare asks what the upstream has had of some summaries, and takes its marks.
func (l *link) compare(ctx context.Context, tasks []*task) error {
	request, marks := &peerv1.CompareRequest{}, make([]model.Marks, len(tasks))
	for i, t := range tasks {
		outline := &peerv1.Outline{Name: t.name}
		t.summary.Locked(func(data *model.Summary) {
			marks[i] = data.Marks
			for _, c := range data.Contributions() {
				outline.Copies = append(outline.Copies, c.Copy)
			}
		})
		for _, mark := range marks[i] {
			outline.Marks = append(outline.Marks, mark.ID)
		}
		request.Summaries = append(request.Summaries, outline)
	}
	asking, cancel := context.WithTimeout(ctx, comparePatience)
	defer cancel()
	reply, err := l.client.Compare(asking, request, compressed)
	if err != nil {
		return err
	}
	if len(reply.GetSummaries()) != len(tasks) {
		return errors.New("its reply does not fit the request")
	}
	for i, t := range tasks {
		t.err = l.learn(ctx, t, marks[i], reply.GetSummaries()[i])
	}
	return nil
}

// learn takes the answer to an outline that named some marks.
func (l *link) learn(ctx context.Context, t *task, ours model.Marks, reply *peerv1.Standing) error {
	if reply.GetError() != "" {
		return errors.New(reply.GetError())
	}
	theirs, err := model.MarksOf(reply.GetMarks()...)
	if len(theirs) > 0 {
		view := model.Holding{Spec: t.summary.Spec(), Marks: theirs}.View()
		_, err = l.catalog.Merge(ctx, state.Merge{Name: t.name, View: view, Confirmed: true, MustExist: true})
	}
	if err != nil {
		return err
	}
	lacked := slices.Sorted(slices.Values(reply.GetLackedMarks()))
	shared := slices.DeleteFunc(slices.Clone(ours), func(mark *model.Mark) bool {
		_, lacks := slices.BinarySearch(lacked, mark.ID)
		return lacks
	})
	had := map[uint64]model.Receipt{}
	for _, receipt := range model.ReceiptsOf(reply.GetReceipts()) {
		had[receipt.Copy] = receipt
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	t.compared, t.unchecked, t.exists = true, true, reply.GetExists()
	t.had, t.marks, t.oldest = had, shared.With(theirs), oldestOf(reply.Oldest)
	return nil
}

func oldestOf(stated *int64) int64 {
	if stated == nil {
		return model.AllBuckets.From
	}
	return *stated
}
