package cli

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

// runWanting runs a command line that must end with the given exit status, and returns its output.
func runWanting(t *testing.T, status int, stdin, line string, more ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := Run(t.Context(), append(strings.Fields(line), more...), strings.NewReader(stdin), &stdout, &stderr); got != status {
		t.Fatalf("%s: exit status %d, want %d\n%s", line, got, status, &stderr)
	}
	return stdout.String()
}

func TestOutliersTouchEveryLabelledAnomalyOfNAB(t *testing.T) {
	const data = "../../../../../shared/data/"
	labels, err := os.ReadFile(data + "nab_windows.json")
	if err != nil {
		t.Skipf("the NAB data is absent: %v", err)
	}
	dir := t.TempDir()
	runWanting(t, 0, "", "update aapl "+data+"nab_Twitter_volume_AAPL.csv --kind outlier --time timestamp --value value "+
		"--window 2h --slide 5m --measure mean --baseline trailing:24h --ratio 10 --data", dir)
	var (
		reply     summaryv1.QueryOutliersResponse
		anomalies map[string][][2]string
	)
	output := runWanting(t, 0, "", "outliers aapl --json --data", dir)
	if err := errors.Join(protojson.Unmarshal([]byte(output), &reply), json.Unmarshal(labels, &anomalies)); err != nil {
		t.Fatal(err)
	}
	touched := 0
	for _, anomaly := range anomalies["realTweets/Twitter_volume_AAPL.csv"] {
		if slices.ContainsFunc(reply.GetEpisodes(), func(e *summaryv1.Episode) bool {
			return e.GetStart().AsTime().Format(time.DateTime) < anomaly[1] && e.GetEnd().AsTime().Format(time.DateTime) > anomaly[0]
		}) {
			touched++
		}
	}
	if got, want := [3]int{len(reply.GetOutliers()), len(reply.GetEpisodes()), touched}, [3]int{125, 6, 4}; got != want {
		t.Errorf("the windows, episodes and anomalies touched are %v, want %v", got, want)
	}
}

func TestOutliersWithClusterFindsAClientThatSpreadsItsRequests(t *testing.T) {
	const rows = "time,client\n2025-01-01T00:00:00Z,bob\n2025-01-01T00:04:00Z,ann\n2025-01-01T00:09:00Z,eve\n2025-01-01T00:09:01Z,eve\n"
	var peers []string
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		node, err := service.Open(service.Config{InMemory: true, Peers: slices.Clone(peers)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { node.Close() })
		go func() { _ = node.Serve(listener) }()
		addr := listener.Addr().String()
		runWanting(t, 0, rows, "update hits --format csv --kind outlier --label client --time time --window 1m --addr "+addr)
		runWanting(t, 0, "", "outliers hits --exit-code --local --addr "+addr)
		peers = append(peers, addr)
	}
	table := runWanting(t, exitOutliers, "", "outliers hits --exit-code --addr "+peers[2])
	const want = "client START END WINDOWS VALUE BASELINE RATIO eve 2025-01-01T00:09:00Z 2025-01-01T00:10:00Z 1 6 1 6"
	if strings.Join(strings.Fields(table), " ") != want {
		t.Errorf("the table is\n%s", table)
	}
}
