package service

import (
	"context"
	"testing"

	"github.com/summaryd/summaryd/service/internal/catalog"
)

// idleBackend acknowledges every batch at once.
type idleBackend struct{ backend }

func (idleBackend) NewSender() catalog.Sender {
	wait := func(context.Context) (catalog.Receipt, error) { return catalog.Receipt{Accepted: 1000}, nil }
	return func(context.Context, catalog.Update) (catalog.Wait, error) { return wait, nil }
}

// BenchmarkMeteredBatch measures what the metrics add to one batch.
func BenchmarkMeteredBatch(b *testing.B) {
	send := meteredBackend{idleBackend{}, newMeters(Config{})}.NewSender()
	for b.Loop() {
		wait, err := send(b.Context(), catalog.Update{})
		if err == nil {
			_, err = wait(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
