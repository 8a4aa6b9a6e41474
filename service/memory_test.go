package service

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var exactSpec = &summaryv1.Spec{Kind: &summaryv1.Spec_Exact{Exact: &summaryv1.ExactOptions{}}}

func updateOf(rows int) *summaryv1.UpdateRequest {
	values := make([]float64, rows)
	for i := range values {
		values[i] = 1 / float64(i+1)
	}
	return &summaryv1.UpdateRequest{Name: "values", Spec: exactSpec, Batch: &summaryv1.Batch{Values: values}}
}

// dialSmall returns a client with the smallest window, so that a reader that stops soon stalls the server.
func dialSmall(t *testing.T, s *Service, slow *atomic.Bool) summaryv1.SummaryServiceClient {
	conn, err := grpc.NewClient("passthrough:///summaryd", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(64<<10), grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := s.pipe.DialContext(ctx)
			return trickling{conn, slow}, err
		}))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return summaryv1.NewSummaryServiceClient(conn)
}

// trickling is a connection whose writes can be slowed to a few kilobytes a second.
type trickling struct {
	net.Conn
	slow *atomic.Bool
}

func (c trickling) Write(data []byte) (int, error) {
	if c.slow.Load() {
		time.Sleep(time.Duration(len(data)) * time.Second / 4096)
	}
	return c.Conn.Write(data)
}

func TestAReaderThatStopsIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := openAndDial(t, Config{InMemory: true, MaxMemory: leastMemory})
		client := dialSmall(t, s, new(atomic.Bool))
		_, err := client.Update(t.Context(), updateOf(200_000))
		check(t, err)
		readAfter := func(pause time.Duration) error {
			stream, err := client.Serialize(t.Context(), &summaryv1.SerializeRequest{Name: "values"})
			for time.Sleep(pause); err == nil; {
				_, err = stream.Recv()
			}
			return err
		}
		if err := readAfter(stallPatience - time.Second); !errors.Is(err, io.EOF) {
			t.Errorf("a reader that paused got %v", err)
		}
		if err := readAfter(stallPatience + time.Second); status.Code(err) != codes.DeadlineExceeded || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("a reader that stopped got %v", err)
		}
	})
}

func TestOnlyLargeBatchesWaitBehindAStalledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := openAndDial(t, Config{InMemory: true, MaxMemory: leastMemory})
		var slow atomic.Bool
		slow.Store(true)
		defer time.Sleep(time.Minute) // The last slow write ends.
		stalling, client := dialSmall(t, s, &slow), dialSmall(t, s, new(atomic.Bool))
		// Until it is unpacked, a compressed batch has room for the largest, which is all that there is.
		stalled := make(chan error)
		go func() {
			_, err := stalling.Update(t.Context(), updateOf(200_000), grpc.UseCompressor(gzip.Name))
			stalled <- err
		}()
		time.Sleep(30 * time.Second)
		timed := func(rows int, options ...grpc.CallOption) time.Duration {
			start := time.Now()
			_, err := client.Update(t.Context(), updateOf(rows), options...)
			check(t, err)
			return time.Since(start)
		}
		if took := timed(1000) + timed(1000, grpc.UseCompressor(gzip.Name)); took > 0 {
			t.Errorf("small batches waited %v", took)
		}
		if took := timed(10_000); took < stallPatience/2 {
			t.Errorf("a large batch waited only %v", took)
		}
		if err := <-stalled; status.Code(err) != codes.DeadlineExceeded {
			t.Errorf("the stalled batch got %v", err)
		}
		reply, err := client.GetSummary(t.Context(), &summaryv1.GetSummaryRequest{Name: "values"})
		if count := reply.GetSummary().GetCount(); err != nil || count != 12_000 {
			t.Errorf("got %d rows and %v, want 12000", count, err)
		}
	})
}

func TestRequestsThatWouldSwellAreRefused(t *testing.T) {
	_, conn := openAndDial(t, Config{InMemory: true, MaxMemory: leastMemory})
	client := summaryv1.NewSummaryServiceClient(conn)
	_, err := client.Query(t.Context(), &summaryv1.QueryRequest{Name: "values", CountOf: make([]string, 1<<20+1)})
	wantLimit(t, err, "fields")
	_, err = client.Query(t.Context(), &summaryv1.QueryRequest{Name: strings.Repeat("a", 16<<20)}, grpc.UseCompressor(gzip.Name))
	wantLimit(t, err, "16777216 bytes")

	update := updateOf(2)
	update.Spec = &summaryv1.Spec{Kind: exactSpec.GetKind(), Buckets: &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Second)}}
	update.Batch.TimesUnixMs = []int64{0, 99_000_000}
	_, err = client.Update(t.Context(), update)
	check(t, err)
	series := &summaryv1.QuerySeriesRequest{Name: "values", Metrics: slices.Repeat([]*summaryv1.Metric{{Figure: &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_COUNT}}}, 5)}
	_, err = client.QuerySeries(t.Context(), series)
	wantLimit(t, err, "the read needs more than the 96 MiB")
}

func TestAReplyIsLimitedWithoutABudgetToo(t *testing.T) {
	_, conn := openAndDial(t, Config{InMemory: true})
	client, hosts := summaryv1.NewSummaryServiceClient(conn), strings.Split("abcdefghijklmnopqrst", "")
	_, err := client.Update(t.Context(), &summaryv1.UpdateRequest{
		Name: "items", Spec: &summaryv1.Spec{Kind: &summaryv1.Spec_Cms{Cms: &summaryv1.CmsOptions{}}, Labels: []string{"host"}},
		Batch: &summaryv1.Batch{Items: hosts, Labels: []*summaryv1.LabelColumn{{Name: "host", Values: hosts}}},
	})
	check(t, err)
	_, err = client.Query(t.Context(), &summaryv1.QueryRequest{
		Name: "items", Selection: &summaryv1.Selection{By: []string{"host"}}, CountOf: slices.Repeat([]string{strings.Repeat("x", 4096)}, 1000),
	})
	wantLimit(t, err, "20 results are over the limit of 64 MiB")
}
