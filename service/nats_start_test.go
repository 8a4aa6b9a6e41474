package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	js "github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
)

// wantRefusedAtStart gives the node for ever, so an error that it took for a passing one would hang the test.
func wantRefusedAtStart(t *testing.T, config service.Config, phrases ...string) {
	t.Helper()
	opened, err := service.OpenContext(t.Context(), config)
	if err == nil {
		t.Fatal("the node started", opened.Close())
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func wantNoStreams(t *testing.T, api js.JetStream) {
	t.Helper()
	account, err := api.AccountInfo(t.Context())
	must(t, err)
	wantEqual(t, account.Streams, 0)
}

func (n *node) isHealthy() bool {
	reply, err := healthv1.NewHealthClient(n.conn).Check(n.t.Context(), &healthv1.HealthCheckRequest{})
	must(n.t, err)
	return reply.GetStatus() == healthv1.HealthCheckResponse_SERVING
}

func monitored(nats *natstest.Cluster, monitors ...string) service.Config {
	config := natsConfig(nats, nil)
	config.NATS.Unverified, config.NATS.Monitors = false, monitors
	return config
}

func TestANodeChecksThatEveryServerSyncs(t *testing.T) {
	t.Parallel()
	nats := natstest.Start(t, natstest.Monitored, func(options *server.Options) { options.SyncAlways = options.ServerName != "nats-2" })
	monitors, other := nats.Monitors(), natstest.StartSingle(t, natstest.Monitored)
	wantRefusedAtStart(t, monitored(nats), "--nats-monitor", "--nats-unverified")
	wantRefusedAtStart(t, monitored(nats, monitors...), strings.TrimPrefix(monitors[2], "http://"), "sync_interval: always")
	wantRefusedAtStart(t, monitored(nats, monitors[0], monitors[1], monitors[0]), "monitoring port of every server")
	wantRefusedAtStart(t, monitored(nats, other.Monitors()...), "does not show the server")
	wantRefusedAtStart(t, monitored(nats, "nats://user:secret@host"), "URL number 1")
	wantNoStreams(t, nats.Connect())

	// Behind this port, a server that syncs gives way to one that does not.
	var behind atomic.Pointer[string]
	behind.Store(&other.Monitors()[0])
	port := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, *behind.Load()+r.URL.Path, http.StatusFound)
	}))
	defer port.Close()
	n := startWith(t, monitored(other, port.URL))
	n.update("s", "spec{stats{}} batch{rows:1}")
	behind.Store(&monitors[2])
	eventually(t, "the node notices the new configuration", func() bool {
		_, err := n.tryUpdate("s", "batch{rows:1}")
		return status.Code(err) == codes.Unavailable && strings.Contains(err.Error(), "sync_interval: always") && !n.isHealthy()
	})
}

// logBuffer is a log that a test can read while it is written.
type logBuffer struct {
	lock sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) count(phrase string) int {
	l.lock.Lock()
	defer l.lock.Unlock()
	return strings.Count(l.text.String(), phrase)
}

func TestANodeOutlastsAWrongPassword(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t, func(options *server.Options) { options.Username, options.Password = "node", "secret" })
	setPassword := func(password string) {
		options := nats.Options(0).Clone()
		options.Password = password
		must(t, nats.Server(0).ReloadOptions(options))
	}
	var log logBuffer
	config := natsConfig(nats, nil)
	config.NATS.URLs = []string{strings.Replace(nats.URLs[0], "//", "//node:wrong@", 1)}
	wantRefusedAtStart(t, config, "Authorization Violation")
	config.NATS.URLs = []string{strings.Replace(nats.URLs[0], "//", "//node:secret@", 1)}
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	n := &node{t: t, config: config}
	n.open()
	n.update("s", "spec{stats{}} batch{rows:1}")

	setPassword("another")
	eventually(t, "it has been turned away again and again", func() bool {
		all, err := nats.Server(0).Varz(nil)
		must(t, err)
		return all.TotalConnections > 12 && !n.isHealthy()
	})
	setPassword("secret")
	eventually(t, "it is healthy", n.isHealthy)
	eventually(t, "it takes rows", func() bool { return errorOf(n.tryUpdate("s", `batch{rows:1} request_id:"r"`)) == nil })
	n.wantCount("s", 2)
	if log.count("authorization violation") == 0 || log.count("secret") > 0 {
		t.Errorf("want the client's error and no password in the log:\n%s", &log.text)
	}
}

func TestAnOldNATSIsRefusedBeforeAnythingIsMade(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("nats-server-2.9")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("nats-server-2.9 is not on PATH")
	}
	must(t, err)
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	old := exec.CommandContext(ctx, program, "--jetstream", "--addr", "127.0.0.1", "--port", "-1", "--store_dir", dir, "--ports_file_dir", dir)
	must(t, old.Start())
	defer func() { _ = old.Wait() }()
	defer stop()
	var ports struct{ NATS []string }
	eventually(t, "the server listens", func() bool {
		text, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("%s_%d.ports", filepath.Base(program), old.Process.Pid)))
		return err == nil && json.Unmarshal(text, &ports) == nil
	})

	wantRefusedAtStart(t, natsConfig(&natstest.Cluster{URLs: ports.NATS}, nil), "version 2.9", "2.10 or later")
	conn, err := natsgo.Connect(ports.NATS[0])
	must(t, err)
	defer conn.Close()
	api, err := js.New(conn)
	must(t, err)
	wantNoStreams(t, api)
}

func startWithAccount(t *testing.T, limits string) *natstest.Cluster {
	return natstest.StartSingle(t, natstest.Configured(t, "accounts { A { jetstream {"+limits+"}, users: [{user: u}] } }, no_auth_user: u"))
}

func TestANodeDeletesItsConsumersOnLeaving(t *testing.T) {
	t.Parallel()
	nats := startWithAccount(t, "max_consumers: 1")
	api, n := nats.Connect(), startWith(t, natsConfig(nats, nil))
	for round := range 2 {
		n.spread(10*round, 10*round+10)
		n.stop()
		for partition := range testPartitions {
			_, state := streamState(t, api, partition)
			wantEqual(t, state.Consumers, 0)
		}
		n.open()
	}
	n.wantCount("s", 20)
}

func TestAnAccountsLimitsAreNamed(t *testing.T) {
	t.Parallel()
	wantRefusedAtStart(t, natsConfig(startWithAccount(t, "max_streams: 4"), nil), "a stream for each partition")

	nats := startWithAccount(t, "max_bytes_required: true, max_file: 100MB")
	sized := func(mebibytes int64) service.Config {
		config := natsConfig(nats, nil)
		config.NATS.MaxBytes = mebibytes << 20
		return config
	}
	wantRefusedAtStart(t, sized(0), "--nats-max-bytes")
	wantRefusedAtStart(t, sized(5), "at least 11 MiB")
	n := startWith(t, sized(32))
	n.spread(0, 10)
	startWith(t, sized(64)).wantCount("s", 10)
	startWith(t, sized(0)).wantCount("s", 10)
	wantRefusedAtStart(t, sized(32), "would shrink")
	wantRefusedAtStart(t, sized(1000), "a lower --nats-max-bytes")
	stream, _ := streamState(t, nats.Connect(), 0)
	if limit := stream.CachedInfo().Config.MaxBytes; limit < 12<<20 {
		t.Errorf("a partition may take %d bytes", limit)
	}
}
