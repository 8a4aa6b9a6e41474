package service

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service/internal/flow"
)

var roles = []string{"read", "write", "admin"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tokenFor(role string) string { return role + "-0123456789abcdef" }

func tokenFile(t *testing.T) string {
	var text strings.Builder
	for _, role := range roles {
		text.WriteString(role + " " + tokenFor(role) + "\n")
	}
	file := filepath.Join(t.TempDir(), "tokens")
	check(t, os.WriteFile(file, []byte(text.String()), 0o600))
	return file
}

func openAndDial(t *testing.T, config Config) (*Service, *grpc.ClientConn) {
	s, err := Open(config)
	check(t, err)
	conn, err := s.Dial()
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(conn.Close(), s.Close())) })
	return s, conn
}

// callAs sends an empty request to a method of any shape, with a role's token or, for "", with none.
func callAs(t *testing.T, conn *grpc.ClientConn, role, method string) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if role != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+tokenFor(role))
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	check(t, err)
	_ = stream.SendMsg(&emptypb.Empty{}) // A refusal comes with the reply.
	check(t, stream.CloseSend())
	if err := stream.RecvMsg(&emptypb.Empty{}); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// documentedRoles returns the role that the manual's table gives each method.
func documentedRoles(t *testing.T) map[string]string {
	page, err := os.ReadFile("../docs/security.md")
	check(t, err)
	roleOf := map[string]string{}
	for line := range strings.Lines(string(page)) {
		if words := strings.Split(line, "`"); words[0] == "| " && slices.Contains(roles, words[1]) {
			for _, method := range words[2:] {
				roleOf[method] = words[1]
			}
		}
	}
	return roleOf
}

func TestEveryMethodNeedsItsDocumentedRole(t *testing.T) {
	t.Parallel()
	roleOf, seen := documentedRoles(t), map[string]bool{}
	for _, nats := range []*NATSConfig{nil, {URLs: natstest.StartSingle(t).URLs, Unverified: true, PartitionCount: 1, Replicas: 1}} {
		s, conn := openAndDial(t, Config{InMemory: true, TokenFile: tokenFile(t), NATS: nats})
		for name, info := range s.server.GetServiceInfo() {
			for _, method := range info.Methods {
				seen[method.Name] = true
				checkGuard(t, conn, "/"+name+"/"+method.Name, roleOf[method.Name])
			}
		}
	}
	if !seen["Append"] || !seen["Query"] || !seen["Watch"] {
		t.Errorf("the walk found only %v", seen)
	}
}

func checkGuard(t *testing.T, conn *grpc.ClientConn, method, least string) {
	if path.Dir(method) == "/"+healthv1.Health_ServiceDesc.ServiceName {
		check(t, callAs(t, conn, "", method))
		return
	}
	if least == "" {
		t.Errorf("the manual gives %s no role", method)
	}
	for _, stranger := range []string{"", "unknown"} {
		if err := callAs(t, conn, stranger, method); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s as %q: got %v", method, stranger, err)
		}
	}
	for rank, role := range roles {
		err := callAs(t, conn, role, method)
		if code := status.Code(err); code == codes.Unauthenticated || (code == codes.PermissionDenied) != (rank < slices.Index(roles, least)) {
			t.Errorf("%s, which needs %s, as %s: got %v", method, least, role, err)
		}
	}
}

func TestUnlistedMethodsAreDenied(t *testing.T) {
	_, conn := openAndDial(t, Config{InMemory: true, TokenFile: tokenFile(t)})
	for _, method := range []string{"/summary.v1.SummaryService/Later", "/grpc.health.v1.Health/Later"} {
		for role, want := range map[string]codes.Code{"": codes.Unauthenticated, "admin": codes.PermissionDenied} {
			if err := callAs(t, conn, role, method); status.Code(err) != want {
				t.Errorf("%s as %q: got %v, want %v", method, role, err, want)
			}
		}
	}
}

// troubledAdmin and troubledCluster have handlers that no real service has.
type (
	troubledAdmin struct {
		summaryv1.UnimplementedAdminServiceServer
	}
	troubledCluster struct {
		summaryv1.UnimplementedClusterServiceServer
	}
)

func (troubledAdmin) Backup(*summaryv1.BackupRequest, summaryv1.AdminService_BackupServer) error {
	panic("in a stream")
}

func (troubledCluster) ListPeers(context.Context, *summaryv1.ListPeersRequest) (*summaryv1.ListPeersResponse, error) {
	panic("in a call")
}

func TestPanicFailsOneCall(t *testing.T) {
	var log strings.Builder
	s, _ := openAndDial(t, Config{InMemory: true})
	calls := newInterceptor(0, slog.New(slog.NewTextHandler(&log, nil)), s.meters)
	server, listener := s.newServer(guard{}, calls), bufconn.Listen(pipeBytes)
	admin, cluster := summaryv1.AdminService_ServiceDesc, summaryv1.ClusterService_ServiceDesc
	admin.ServiceName, cluster.ServiceName = "Admin", "Cluster"
	server.RegisterService(&admin, troubledAdmin{})
	registrar{server, calls}.RegisterService(&cluster, troubledCluster{})
	go func() { _ = server.Serve(listener) }()
	conn, err := grpc.NewClient("passthrough:///summaryd", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	check(t, err)
	defer conn.Close()

	for _, method := range []string{"/Admin/Backup", "/Cluster/ListPeers"} {
		if err := callAs(t, conn, "", method); status.Code(err) != codes.Internal || strings.Contains(err.Error(), ".go:") {
			t.Errorf("%s: got %v", method, err)
		}
		check(t, callAs(t, conn, "", summaryv1.SummaryService_ListSummaries_FullMethodName))
	}
	if server.Stop(); strings.Count(log.String(), "access_test.go") < 2 {
		t.Errorf("the log lacks the stacks: %s", &log)
	}
}

func wantLimit(t *testing.T, err error, phrase string) {
	t.Helper()
	if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want a refusal that says %q", err, phrase)
	}
}

func TestLimitOnUnaryCalls(t *testing.T) {
	calls, method := newInterceptor(0, nil, newMeters(Config{})), summaryv1.SummaryService_Query_FullMethodName
	for range 2 { // The second round shows that all places came back.
		depth := 0
		var nested func() error
		nested = func() error {
			depth++
			return calls.run(method, calls.calls, nested)
		}
		err := calls.run(method, calls.calls, nested)
		if wantLimit(t, err, "16384 concurrent unary calls"); depth != maxCalls {
			t.Errorf("%d calls ran at once", depth)
		}
	}
}

// cuttable is a connection whose writes can be made to go nowhere, as when a cable is pulled.
type cuttable struct {
	net.Conn
	cut *atomic.Bool
}

func (c cuttable) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestStreamsAreLimitedAndThoseOfAVanishedClientEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const stream = summaryv1.SummaryService_Merge_FullMethodName
		s, other := openAndDial(t, Config{InMemory: true})
		var cut atomic.Bool
		greedy, err := grpc.NewClient("passthrough:///summaryd", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, err := s.pipe.DialContext(ctx)
			return cuttable{conn, &cut}, err
		}))
		check(t, err)
		defer greedy.Close()
		for range flow.MaxStreams {
			_, err := summaryv1.NewSummaryServiceClient(greedy).Merge(t.Context())
			check(t, err)
		}
		time.Sleep(2 * time.Minute) // A client that is merely idle keeps its streams.
		wantLimit(t, callAs(t, other, "", stream), "4096 concurrent streams")
		check(t, callAs(t, other, "", healthv1.Health_Watch_FullMethodName))
		check(t, callAs(t, other, "", summaryv1.SummaryService_ListSummaries_FullMethodName))

		cut.Store(true)
		time.Sleep(51 * time.Second)
		if err := callAs(t, other, "", stream); status.Code(err) != codes.InvalidArgument {
			t.Errorf("an empty merge got %v", err)
		}
	})
}

func TestDataDirectoryIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	for name, test := range map[string]struct {
		prepare func(t *testing.T, dir string)
		want    os.FileMode
	}{
		"missing": {func(t *testing.T, dir string) { check(t, os.Remove(dir)) }, 0o700},
		"empty":   {func(*testing.T, string) {}, 0o700},
		"copied": {func(t *testing.T, dir string) {
			s, err := Open(Config{DataDir: dir})
			check(t, err)
			check(t, errors.Join(s.Close(), os.Chmod(dir, 0o755), os.Chmod(filepath.Join(dir, dataFile), 0o644)))
		}, 0o700},
		"working": {func(t *testing.T, dir string) { t.Chdir(dir) }, 0o755},
		"shared":  {func(t *testing.T, dir string) { check(t, os.WriteFile(filepath.Join(dir, "notes"), nil, 0o600)) }, 0o755},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.Chmod(dir, 0o755))
			test.prepare(t, dir)
			var log strings.Builder
			s, err := Open(Config{DataDir: dir, Logger: slog.New(slog.NewTextHandler(&log, nil))})
			check(t, err)
			check(t, s.Close())
			for path, want := range map[string]os.FileMode{dir: test.want, filepath.Join(dir, dataFile): 0o600} {
				if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
					t.Errorf("%s: got %v, %v; want %v", path, info, err, want)
				}
			}
			if strings.Contains(log.String(), "open to other users") != (test.want != 0o700) {
				t.Errorf("the log is %q", &log)
			}
		})
	}
}

func TestMalformedNATSURLIsNotQuoted(t *testing.T) {
	for _, password := range []string{"secret%zz", "secret/x", "secret x", "1/secret", "1#secret", "1?secret", "secret,x"} {
		_, err := Open(Config{InMemory: true, NATS: &NATSConfig{URLs: []string{"nats://127.0.0.1:" + password + "@127.0.0.1:0"}}})
		if err == nil || !strings.Contains(err.Error(), "percent-encode") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", password, err)
		}
	}
}
