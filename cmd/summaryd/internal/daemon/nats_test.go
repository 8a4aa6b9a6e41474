package daemon

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
)

// logLines hands each line of a log to a test.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(line):
	default:
	}
	return len(line), nil
}

func (l logLines) await(t *testing.T, pattern string) []string {
	t.Helper()
	for wanted, tooLong := regexp.MustCompile(pattern), time.After(time.Minute); ; {
		select {
		case line := <-l:
			if match := wanted.FindStringSubmatch(line); match != nil {
				return match
			}
		case <-tooLong:
			t.Fatalf("the log has no %s", pattern)
		}
	}
}

// runOnNATS runs the daemon until stop, which checks that it ends well.
func runOnNATS(t *testing.T, url string) (log logLines, stop func()) {
	o, err := parseFlags([]string{
		"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data", t.TempDir(), "--nats", url, "--nats-unverified", "--replicas", "1", "--partition-count", "1",
	}, nil)
	succeed(t, err)
	log = make(logLines, 1000)
	o.service.Logger = slog.New(slog.NewTextHandler(log, nil))
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- run(ctx, o) }()
	return log, func() {
		cancel()
		succeed(t, <-ended)
	}
}

func TestANodeWaitsForNATSAndIsUnhealthyWithoutIt(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t)
	link := nats.Link(1 << 30)
	link.Down.Store(true)
	log, stop := runOnNATS(t, link.URL)
	log.await(t, "waiting for NATS")
	stop()

	log, stop = runOnNATS(t, link.URL)
	defer stop()
	addresses := log.await(t, `msg=starting grpc=(\S+) http=(\S+)`)
	log.await(t, "waiting for NATS")
	s := site{t: t, url: "http://" + addresses[2]}
	s.get("/healthz").want(http.StatusServiceUnavailable, "waiting for NATS")
	conn, err := grpc.NewClient(addresses[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
	succeed(t, err)
	defer conn.Close()
	health, err := healthv1.NewHealthClient(conn).Check(t.Context(), &healthv1.HealthCheckRequest{})
	_, listErr := summaryv1.NewSummaryServiceClient(conn).ListSummaries(t.Context(), &summaryv1.ListSummariesRequest{})
	if health.GetStatus() != healthv1.HealthCheckResponse_NOT_SERVING || status.Code(listErr) != codes.Unavailable {
		t.Errorf("the health check gives %v (%v), and a call %v", health, err, listErr)
	}

	link.Down.Store(false)
	log.await(t, "msg=serving grpc="+addresses[1]+" http="+addresses[2])
	s.get("/healthz").want(http.StatusOK)
	s.update(oneValue)
	nats.StopAll()
	log.await(t, "the node cannot serve")
	s.get("/healthz").want(http.StatusServiceUnavailable)
}

func startSiteOnNATS(t *testing.T, nats *natstest.Cluster, partitions ...int) site {
	s := startSite(t, service.Config{NATS: &service.NATSConfig{URLs: nats.URLs, Unverified: true, PartitionCount: 4, Replicas: 1, Partitions: partitions}})
	// The listener takes calls only once the node is on the roster.
	conn, err := net.Dial("tcp", s.grpc)
	succeed(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	succeed(t, err)
	return s
}

var (
	htmlRow = regexp.MustCompile(`(?s)<tr>.*?</tr>`)
	htmlTag = regexp.MustCompile(`<[^>]*>`)
)

func TestThePartitionsPageShowsEachReader(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t)
	s, other := startSiteOnNATS(t, nats, 0, 1), startSiteOnNATS(t, nats, 1, 2)
	succeed(t, nats.Connect().DeleteStream(t.Context(), "summaryd-partition-2"))
	want := []string{
		"Partition Reader Health Messages behind Problem",
		"0 this node reading 0",
		"1 this node reading 0",
		"1 " + other.grpc + " reading 0",
		"2 " + other.grpc + " stuck 0 the stream of partition 2 has been deleted",
		"3 no reader –",
	}
	var got []string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		_, table, _ := strings.Cut(s.get("/peers").want(http.StatusOK).body, "Partitions")
		got = htmlRow.FindAllString(table, -1)
		for i, row := range got {
			got[i], _, _ = strings.Cut(strings.Join(strings.Fields(htmlTag.ReplaceAllString(row, " ")), " "), ";")
		}
		if slices.Equal(got, want) {
			return
		}
	}
	t.Errorf("got the rows %q, want %q", got, want)
}

func TestABatchOverMaxPayloadIsTooLarge(t *testing.T) {
	t.Parallel()
	s := startSiteOnNATS(t, natstest.StartSingle(t, func(options *server.Options) { options.MaxPayload = 256 << 10 }))
	body := `{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1` + strings.Repeat(",1", 40_000) + `]}}`
	s.call("Update", body).want(http.StatusRequestEntityTooLarge, "max_payload", "LIMIT_EXCEEDED")
}
