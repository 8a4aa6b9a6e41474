package service_test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

func TestCreateFillsInDefaultsAndMayBeRepeated(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		for name, filled := range map[string]string{
			"median":      `median{}`,
			"quantile":    `quantile{accuracy:0.01}`,
			"cms":         `cms{counters:100 error:0.001 confidence:0.99}`,
			"spacesaving": `spacesaving{counters:1024}`,
			"hybrid":      `hybrid{counters:256 width:3900 depth:3}`,
		} {
			first, err := n.tryCreate(name, name+"{}")
			must(t, err)
			wantEqual(t, first.GetCreated(), true)
			wantMessage(t, first.GetSummary().GetSpec(), filled)
			restart()
			again, err := n.tryCreate(name, filled)
			must(t, err)
			wantEqual(t, again, &summaryv1.CreateSummaryResponse{Summary: first.GetSummary()})
		}
	})
}

func (n *node) page(size uint32, token string) (names []string, next string) {
	n.t.Helper()
	response, err := n.ListSummaries(n.t.Context(), &summaryv1.ListSummariesRequest{PageSize: size, PageToken: token})
	must(n.t, err)
	for _, summary := range response.GetSummaries() {
		names = append(names, summary.GetName())
	}
	return names, response.GetNextPageToken()
}

func TestPagesSkipNothingWhileSummariesComeAndGo(t *testing.T) {
	n := start(t)
	for _, name := range []string{"d", "b", "e", "c"} {
		n.create(name, `stats{}`)
	}
	names, token := n.page(2, "")
	wantEqual(t, names, []string{"b", "c"})
	n.delete("c")
	n.delete("b")
	n.create("a", `stats{}`)
	names, token = n.page(2, token)
	wantEqual(t, names, []string{"d", "e"})
	wantEqual(t, token, "")
}

func TestPageSizeHasADefaultAndALimit(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	for i := range 1001 {
		n.create(fmt.Sprint(i), `stats{}`)
	}
	for asked, want := range map[uint32]int{0: 100, 5000: 1000} {
		names, token := n.page(asked, "")
		if len(names) != want || token == "" {
			t.Errorf("page size %d gives %d summaries and token %q, want %d and a token", asked, len(names), token, want)
		}
	}
}

func TestServeAnswersOnAListenerUntilClose(t *testing.T) {
	n := start(t)
	n.update("s", `spec{stats{}} batch{rows:3}`)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	running, served := n.service, make(chan error, 1)
	go func() { served <- running.Serve(listener) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()

	n.SummaryServiceClient = summaryv1.NewSummaryServiceClient(conn)
	n.wantCount("s", 3)
	health, err := healthv1.NewHealthClient(conn).Check(t.Context(), &healthv1.HealthCheckRequest{Service: "summary.v1.SummaryService"})
	must(t, err)
	wantMessage(t, health, `status:SERVING`)

	// This stream stays open: Close must not wait for it for ever.
	reflection, err := reflectionv1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	must(t, err)
	must(t, reflection.Send(parse[reflectionv1.ServerReflectionRequest](t, `list_services:""`)))
	services, err := reflection.Recv()
	must(t, err)
	if !strings.Contains(services.String(), "summary.v1.SummaryService") {
		t.Errorf("reflection lists %v", services)
	}
	n.stop()
	must(t, <-served)
}

func TestCloseKeepsEveryAcknowledgedBatchOfABusyStream(t *testing.T) {
	n := start(t)
	n.create("s", `stats{}`)
	stream, err := n.UpdateStream(t.Context())
	must(t, err)
	for i := range 200 {
		must(t, stream.Send(parse[summaryv1.UpdateStreamRequest](t, fmt.Sprintf(`update{name:"s" producer:"p" offset:%d batch{rows:1}}`, i))))
	}
	for range 20 {
		must(t, errorOf(stream.Recv()))
	}
	n.restart()
	count := n.describe("s").GetCount()
	if count < 20 {
		t.Errorf("%d rows are left of 20 that were acknowledged", count)
	}
	n.wantProducer("s", "p", fmt.Sprint("offset:", count))
}
