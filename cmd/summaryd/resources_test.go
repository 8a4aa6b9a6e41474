//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// setLimit sets a soft limit of the running server, and returns the one before.
func setLimit(t *testing.T, server *servertest.Server, resource int, value uint64) uint64 {
	var old unix.Rlimit
	check(t, unix.Prlimit(server.PID(), resource, nil, &old))
	check(t, unix.Prlimit(server.PID(), resource, &unix.Rlimit{Cur: value, Max: old.Max}, nil))
	return old.Cur
}

func wantRefusal(t *testing.T, err error, code codes.Code, phrase string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %v with %q", err, code, phrase)
	}
}

func testFullDisk(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t)
	client, rows := dial(t, server), &tally{name: "rows"}
	_, err := client.CreateSummary(t.Context(), &summaryv1.CreateSummaryRequest{Name: rows.name, Spec: specOf(t, `stats{} bin:1`)})
	check(t, err)
	unlimited := setLimit(t, server, unix.RLIMIT_FSIZE, 128<<10)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	wantRefusal(t, rows.sendWithIDs(ctx, client), codes.Unavailable, "nothing was changed")
	rows.sent = rows.acknowledged
	rows.verify(t, client)

	setLimit(t, server, unix.RLIMIT_FSIZE, unlimited)
	retry := rows.batchAt(rows.acknowledged)
	retry.RequestId = fmt.Sprint(rows.acknowledged)
	_, err = client.Update(ctx, retry)
	check(t, err)
	rows.acknowledged = rows.sent
	server.Restart()
	rows.verify(t, dial(t, server))
}

func testDeleteFreesAFullDisk(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t, "--max-cells", "1000")
	client, spec := dial(t, server), specOf(t, `stats{} bucket{seconds:60}`)
	setLimit(t, server, unix.RLIMIT_FSIZE, 2<<20)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	names, random := []string{"a", "b"}, rand.New(rand.NewPCG(1, 1))
	// fill writes new cells until the disk refuses them, and returns how many batches it took.
	fill := func() (batches int) {
		for minute := int64(0); ; batches++ {
			batch := &summaryv1.Batch{}
			for range 500 {
				minute++
				batch.Values = append(batch.Values, random.Float64())
				batch.TimesUnixMs = append(batch.TimesUnixMs, minute*60_000)
			}
			if _, err := client.Update(ctx, &summaryv1.UpdateRequest{Name: names[batches%2], Spec: spec, Batch: batch}); err != nil {
				wantRefusal(t, err, codes.Unavailable, "nothing was changed")
				return batches
			}
		}
	}
	first := fill()
	for _, name := range names {
		_, err := client.DeleteSummary(ctx, &summaryv1.DeleteSummaryRequest{Name: name})
		check(t, err)
	}
	second := fill()
	if second < first/2 {
		t.Errorf("the disk took %d batches, and only %d after the deletes", first, second)
	}
	server.Restart()
	list, err := dial(t, server).ListSummaries(ctx, &summaryv1.ListSummariesRequest{})
	check(t, err)
	if all := list.GetSummaries(); len(all) != 2 || all[0].GetCount()+all[1].GetCount() != uint64(500*second) {
		t.Errorf("%d batches were acknowledged, and a restart has %v", second, all)
	}
}

// Each request here would take gigabytes, or minutes, if it were not refused.
func testLimitsUnderACap(t *testing.T, summaryd servertest.Binary) {
	server := summaryd.Start(t, "--max-memory", "64MiB")
	setLimit(t, server, unix.RLIMIT_DATA, 1<<30)
	client := dial(t, server)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	update := func(name, spec string, batch *summaryv1.Batch) error {
		_, err := client.Update(ctx, &summaryv1.UpdateRequest{Name: name, Spec: specOf(t, spec), Batch: batch})
		return err
	}
	ramp := func(n int) (numbers []float64) {
		for i := range n {
			numbers = append(numbers, float64(i))
		}
		return numbers
	}
	labels := func(n int) []*summaryv1.LabelColumn {
		return []*summaryv1.LabelColumn{{Name: "l", Values: strings.Fields(strings.Trim(fmt.Sprint(ramp(n)), "[]"))}}
	}

	wantRefusal(t, update("s", `hybrid{width:4000000000}`, nil), codes.InvalidArgument, "width")
	wantRefusal(t, update("s", `spacesaving{counters:4000000000}`, nil), codes.InvalidArgument, "100000")
	wantRefusal(t, update("s", `stats{}`, &summaryv1.Batch{Rows: 4_000_000_000}), codes.InvalidArgument, "1000000")
	wantRefusal(t, update("s", `stats{}`, &summaryv1.Batch{Values: make([]float64, 2<<20)}), codes.ResourceExhausted, "16777216")
	wantRefusal(t, update("s", `quantile{} bin:1`, &summaryv1.Batch{Values: ramp(200_000), Bins: ramp(200_000)}), codes.ResourceExhausted, "--max-memory")

	// The widest sketches cost little while they hold little.
	const groups = 5000
	check(t, update("wide", `cms{error:0.00001} labels:"l"`, &summaryv1.Batch{Items: labels(groups)[0].GetValues(), Labels: labels(groups)}))
	long := strings.Repeat("x", 4096)
	_, err := client.Query(ctx, &summaryv1.QueryRequest{
		Name: "wide", Selection: &summaryv1.Selection{By: []string{"l"}}, CountOf: strings.Fields(strings.Repeat(long+" ", 1000)),
	})
	wantRefusal(t, err, codes.ResourceExhausted, "the read needs more than the 96 MiB")

	check(t, update("far", `stats{} bin:1`, &summaryv1.Batch{Bins: []float64{0, 1e14}}))
	_, err = client.Query(ctx, &summaryv1.QueryRequest{Name: "far", Interval: &summaryv1.Interval{}})
	wantRefusal(t, err, codes.ResourceExhausted, "the limit is 100000")
}
