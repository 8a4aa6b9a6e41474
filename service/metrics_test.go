package service

import (
	"context"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/state"
)

// idleBackend acknowledges every batch at once.
type idleBackend struct{ backend }

func (idleBackend) NewSender() state.Sender {
	reply := &summaryv1.UpdateResponse{Accepted: 1000}
	wait := func(ctx context.Context) (*summaryv1.UpdateResponse, error) { return reply, ctx.Err() }
	return func(context.Context, state.Update) (state.Wait, error) { return wait, nil }
}

// BenchmarkMeteredBatch measures what the metrics add to one batch.
func BenchmarkMeteredBatch(b *testing.B) {
	send := meteredBackend{idleBackend{}, newMeters(Config{})}.NewSender()
	for b.Loop() {
		wait, err := send(b.Context(), state.Update{})
		if err == nil {
			_, err = wait(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
