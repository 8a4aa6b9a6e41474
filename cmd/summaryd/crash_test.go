//go:build linux

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/service"
)

var (
	kills    = flag.Int("kills", 12, "how many rounds each test of kills runs")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the moments of the kills")
)

func TestFaults(t *testing.T) {
	summaryd := servertest.Build(t)
	for name, test := range map[string]func(*testing.T, servertest.Binary){
		"Kills":              testKills,
		"KillsInCheckpoints": testKillsInCheckpoints,
		"KillsInEvictions":   testKillsInEvictions,
		"KillsInAFeed":       testKillsInAFeed,
		"OTLPExporters":      testExportersAcrossAKill,
		"Reload":             testReload,
		"KillsInMigration":   testKillsInTheMigration,
		"FullDiskDelete":     testDeleteFreesAFullDisk,
		"FirstStart":         testKillsInTheFirstStart,
		"FullDisk":           testFullDisk,
		"Limits":             testLimitsUnderACap,
	} {
		t.Run(name, func(t *testing.T) { test(t, summaryd) })
	}
}

const batchRows = 50

func specOf(t *testing.T, text string) *summaryv1.Spec {
	spec := &summaryv1.Spec{}
	check(t, prototext.Unmarshal([]byte(text), spec))
	return spec
}

// A tally follows one summary, whose row i has the value i. Its count and sum then show any row that
// is lost or counted twice.
type tally struct {
	name, spec string
	// minutes is how many time buckets the rows go round. With none they go to bins.
	minutes uint64
	// send goes on from the rows that are acknowledged, so it starts by retrying. It ends with an error.
	send               func(*tally, context.Context, summaryv1.SummaryServiceClient) error
	acknowledged, sent uint64
}

func (y *tally) batchAt(first uint64) *summaryv1.UpdateRequest {
	batch := &summaryv1.Batch{}
	for i := first; i < first+batchRows; i++ {
		batch.Values = append(batch.Values, float64(i))
		if y.minutes > 0 {
			batch.TimesUnixMs = append(batch.TimesUnixMs, int64(i%y.minutes)*60_000)
		} else {
			batch.Bins = append(batch.Bins, float64(i%31))
		}
	}
	y.sent = max(y.sent, first+batchRows)
	return &summaryv1.UpdateRequest{Name: y.name, Batch: batch}
}

func (y *tally) sendWithIDs(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	for {
		request := y.batchAt(y.acknowledged)
		request.RequestId = fmt.Sprint(y.acknowledged)
		if _, err := client.Update(ctx, request); err != nil {
			return err
		}
		y.acknowledged += batchRows
	}
}

func (y *tally) sendAsProducer(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	const inFlight = 4
	stream, err := client.UpdateStream(ctx)
	for next := y.acknowledged; err == nil; {
		for ; next < y.acknowledged+inFlight*batchRows; next += batchRows {
			request := y.batchAt(next)
			request.Producer, request.Offset = "p", next
			_ = stream.Send(&summaryv1.UpdateStreamRequest{Update: request}) // Recv gives the cause.
		}
		if _, err = stream.Recv(); err == nil {
			y.acknowledged += batchRows
		}
	}
	return err
}

// copyStreamed merges ever newer snapshots of the summary "streamed".
func (y *tally) copyStreamed(ctx context.Context, client summaryv1.SummaryServiceClient) error {
	for {
		from, err := client.Serialize(ctx, &summaryv1.SerializeRequest{Name: "streamed"})
		if err != nil {
			return err
		}
		to, err := client.Merge(ctx)
		if err != nil {
			return err
		}
		err = to.Send(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: &summaryv1.MergeHeader{Name: y.name}}})
		for err == nil {
			var piece *summaryv1.SerializeResponse
			if piece, err = from.Recv(); err == nil {
				err = to.Send(&summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Chunk{Chunk: piece.GetChunk()}})
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		reply, err := to.CloseAndRecv()
		if err != nil {
			return err
		}
		y.acknowledged = reply.GetCount()
	}
}

func (y *tally) verify(t *testing.T, client summaryv1.SummaryServiceClient) {
	t.Helper()
	answer, err := client.Query(t.Context(), &summaryv1.QueryRequest{Name: y.name})
	check(t, err)
	count, sum := answer.GetResults()[0].GetCount(), answer.GetResults()[0].GetStats().GetSum()
	if count < y.acknowledged || count > y.sent || count%batchRows != 0 || sum != float64(count*(count-1)/2) {
		t.Fatalf("%s has %d rows with sum %.0f, after %d were sent and %d acknowledged", y.name, count, sum, y.sent, y.acknowledged)
	}
}

func within(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

func testKills(t *testing.T, summaryd servertest.Binary) {
	killUnderLoad(t, summaryd.Start(t), `quantile{} bin:1`, `exact{} bin:1`, 0)
}

// A checkpoint is due each time that the head has grown by a quarter of the budget.
func testKillsInCheckpoints(t *testing.T, summaryd servertest.Binary) {
	killUnderLoad(t, summaryd.Start(t, "--max-memory", "1MiB"), `quantile{} bucket{seconds:60}`, `stats{} bucket{seconds:60}`, 3001)
}

// Every third batch waits for an eviction, and after one round of the minutes each brings its cells back.
func testKillsInEvictions(t *testing.T, summaryd servertest.Binary) {
	killUnderLoad(t, summaryd.Start(t, "--max-cells", "120"), `quantile{} bucket{seconds:60}`, `stats{} bucket{seconds:60}`, 401)
}

func killUnderLoad(t *testing.T, server *servertest.Server, streamedSpec, calledSpec string, minutes uint64) {
	streamed := &tally{name: "streamed", spec: streamedSpec, minutes: minutes, send: (*tally).sendAsProducer}
	merged := &tally{name: "merged", spec: streamedSpec, send: (*tally).copyStreamed}
	called := &tally{name: "called", spec: calledSpec, minutes: minutes, send: (*tally).sendWithIDs}
	tallies := []*tally{streamed, merged, called}
	random := rand.New(rand.NewPCG(*killSeed, 0))
	for _, y := range tallies {
		_, err := dial(t, server).CreateSummary(t.Context(), &summaryv1.CreateSummaryRequest{Name: y.name, Spec: specOf(t, y.spec)})
		check(t, err)
	}
	stops := 0
	for round := 0; ; round++ {
		conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
		check(t, err)
		client := summaryv1.NewSummaryServiceClient(conn)
		for _, y := range tallies {
			y.verify(t, client)
		}
		// On a slow machine it may take more and longer rounds for every sender to get anywhere.
		if round >= *kills && streamed.acknowledged > 0 && merged.acknowledged > 0 && called.acknowledged > 0 {
			t.Logf("%d rounds, %d of them in a shutdown, of which %d ended before the kill; %d rows acknowledged",
				round, stops, strings.Count(server.Log(), "msg=stopped"), streamed.acknowledged+called.acknowledged)
			check(t, conn.Close())
			return
		}
		ctx, cancel := context.WithCancel(t.Context())
		var senders sync.WaitGroup
		for _, y := range tallies {
			senders.Go(func() {
				if err := y.send(y, ctx, client); status.Code(err) != codes.Unavailable && status.Code(err) != codes.Canceled {
					t.Errorf("round %d, %s: %v", round, y.name, err)
				}
			})
		}
		time.Sleep(within(random, 60*time.Millisecond<<min(max(round-*kills, 0), 8)))
		if round%3 == 2 { // A shutdown takes a checkpoint.
			stops++
			cancel()
			server.Signal(syscall.SIGTERM)
			time.Sleep(within(random, 40*time.Millisecond))
		}
		server.Kill()
		cancel()
		senders.Wait()
		check(t, conn.Close())
		merged.sent = streamed.sent
		server.Restart()
	}
}

func testKillsInTheFirstStart(t *testing.T, summaryd servertest.Binary) {
	random := rand.New(rand.NewPCG(*killSeed, 1))
	for range *kills {
		dir := filepath.Join(t.TempDir(), "data")
		made := func() bool {
			_, err := os.Stat(dir)
			return err == nil
		}
		killOnceReady(t, summaryd, dir, made, within(random, 2*time.Millisecond))
		reopened, err := service.Open(service.Config{DataDir: dir})
		check(t, err)
		check(t, reopened.Close())
	}
}
