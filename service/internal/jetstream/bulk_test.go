package jetstream

import (
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/summaryd/summaryd/internal/natstest"
)

// The server's limit on what may wait is a fifth of its default, and the streams hold three times that.
func TestCatchingUpOverASlowLinkStaysWithinOneBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("it moves over 100 MB")
	}
	t.Parallel()
	const batches, rows = 48, 100_000
	nats := natstest.StartSingle(t, func(options *server.Options) { options.MaxPending, options.WriteDeadline = 13<<20, time.Minute })
	config := configFor(nats, 16)
	first := start(t, config)
	first.create("s", "stats{}")
	for id := range batches {
		must(t, first.tryAdd("s", id, values(rows)))
	}
	first.Close()

	config.Server.URLs = []string{nats.Link(50 << 20).URL}
	late := start(t, config)
	late.wantCount("s", batches*rows)
	if cut := nats.Server(0).NumSlowConsumers(); cut > 0 {
		t.Errorf("the server cut %d connections", cut)
	}
	if requests, bulk := late.conn.Stats().InBytes, late.bulk.Stats().InBytes; requests > bulk/10 {
		t.Errorf("%d bytes came on the connection for requests, and %d on the other", requests, bulk)
	}
}
