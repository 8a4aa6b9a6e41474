package upstream

import (
	"context"
	"errors"
	"io"
	"time"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/model"
)

const (
	// originsAtOnce is how many one call pushes, so that a relay's first push can go on where it was cut off.
	originsAtOnce = 256
	// An upstream has so long to take a chunk, and so long to merge them all.
	chunkPatience = 2 * time.Minute
	mergePatience = 30 * time.Minute
)

// wanted returns the slots of an origin that are held as of a time, and that the upstream would keep.
func (st *standing) wanted(spec *model.Spec, levels model.Levels, asOfMs int64) model.Spans {
	buckets := levels.Widen(model.Span{From: st.oldest, To: model.AllBuckets.To})
	return spec.Held(levels, asOfMs).AllSlots().Intersect(levels.AllSlots(buckets))
}

// push sends what the upstream lacks of a summary that has been compared.
func (l *link) push(ctx context.Context, t *task) error {
	defer l.catalog.Pin()()
	var (
		held    model.Holding
		unsent  []model.Unsent
		changes uint64
	)
	nowMs := l.catalog.Now().TrustedMs
	t.summary.Locked(func(data *model.Summary) {
		held, changes = model.Holding{Spec: data.Spec, Marks: data.Marks}, data.Changes()
		asOfMs := data.HeldAsOf(nowMs)
		unsent = data.Unsent(t.had, func(levels model.Levels) model.Spans { return t.wanted(data.Spec, levels, asOfMs) })
	})
	held.Marks = held.Marks.Without(t.marks)
	for !t.exists || len(held.Marks)+len(unsent) > 0 {
		some := unsent[:min(len(unsent), originsAtOnce)]
		if err := l.send(ctx, t, held, some); err != nil {
			return err
		}
		l.lock.Lock()
		for _, sent := range some {
			t.had[sent.Until.Copy] = sent.Until
		}
		t.exists = true
		if len(held.Marks) > 0 {
			t.marks = t.marks.With(held.Marks)
		}
		l.lock.Unlock()
		held.Marks, unsent = nil, unsent[len(some):]
	}
	l.lock.Lock()
	defer l.lock.Unlock()
	t.unchecked, t.sent, t.sentMs = false, changes, nowMs
	return nil
}

func (l *link) send(ctx context.Context, t *task, held model.Holding, origins []model.Unsent) error {
	header := &peerv1.PushHeader{Name: t.name, Oldest: new(t.oldest)}
	for _, origin := range origins {
		held.Parts = append(held.Parts, origin.Part)
		header.Deltas = append(header.Deltas, &peerv1.Delta{Origin: origin.Origin[:], Since: origin.Since.Proto(), Until: origin.Until.Proto()})
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(chunkPatience, cancel)
	defer stalled.Stop()
	stream, err := l.client.Push(ctx, compressed)
	if err != nil {
		return err
	}
	err = chunks.Send(func(chunk []byte) error {
		stalled.Reset(chunkPatience)
		request := &peerv1.PushRequest{Header: header, Chunk: chunk}
		header = nil
		return stream.Send(request)
	}, func(w io.Writer) error { return model.WriteSnapshot(ctx, w, held.View()) })
	// After io.EOF, the reply says why the upstream ended the call.
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	stalled.Reset(mergePatience)
	reply, err := stream.CloseAndRecv()
	if reply.GetStale() {
		return model.ErrStale
	}
	return err
}
