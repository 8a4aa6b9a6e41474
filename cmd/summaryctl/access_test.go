package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"github.com/summaryd/summaryd/internal/certtest"
	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/internal/transport"
)

// secret is part of every token and password here. Nothing that a program prints may hold it.
const secret = "-hush-0123456789"

func testAccess(t *testing.T, summaryd servertest.Binary) {
	for name, test := range map[string]func(*testing.T, site){
		"Clients": testClientAccess, "Peers": testPeerAccess, "NATS": testNATSAccess,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, site{t, summaryd, certtest.Issue(t, "127.0.0.1")})
		})
	}
}

// site starts servers that require certificates and tokens.
type site struct {
	t        *testing.T
	summaryd servertest.Binary
	files    transport.Files
}

func (s site) save(text string) string {
	path := filepath.Join(s.t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s site) start(peerRole string, args ...string) *servertest.Server {
	server := s.summaryd.Start(s.t, append(args,
		"--tls-cert", s.files.Cert, "--tls-key", s.files.Key, "--tls-client-ca", s.files.CA, "--peer-ca", s.files.CA,
		"--tokens", s.save(fmt.Sprintf("read read%s\nwrite write%[1]s\nadmin admin%[1]s\n", secret)),
		"--peer-token-file", s.save(peerRole+secret))...)
	s.t.Cleanup(func() {
		if strings.Contains(server.Log(), secret) {
			s.t.Error("the log holds a secret")
		}
	})
	return server
}

// expect runs summaryctl on the rows 1 to 3, with a role's token and the given flags for TLS.
func (s site) expect(server *servertest.Server, role string, tls []string, line string, status int, want string) {
	s.t.Helper()
	command := summaryctl(s.t, server, slices.Concat(strings.Fields(line), tls)...)
	command.Stdin = strings.NewReader("1\n2\n3\n")
	if role != "" {
		command.Env = append(command.Env, "SUMMARYD_TOKEN="+role+secret+"\r")
	}
	printed, err := command.CombinedOutput()
	if got := string(printed); command.ProcessState.ExitCode() != status || !regexp.MustCompile(want).MatchString(got) || strings.Contains(got, secret) {
		s.t.Errorf("%s as %q: got %v, %q; want status %d and %q", line, role, err, got, status, want)
	}
}

func clientFlags(files transport.Files) []string {
	return []string{"--tls-ca", files.CA, "--tls-cert", files.Cert, "--tls-key", files.Key}
}

func testClientAccess(t *testing.T, s site) {
	server, mutual, foreign := s.start("read", "--http", "127.0.0.1:0"), clientFlags(s.files), certtest.Issue(t, "127.0.0.1")
	s.expect(server, "", mutual, "list", 1, "needs a token; put yours in SUMMARYD_TOKEN")
	s.expect(server, "other", mutual, "list", 1, "does not know the token")
	s.expect(server, "read read", mutual, "list", 2, "the token alone")
	s.expect(server, "read", mutual, "update n --kind exact", 1, "needs the role write, and the token has the role read")
	s.expect(server, "write", mutual, "update n --kind exact --show --json", 0, `"count":\s*"3"`)
	s.expect(server, "read", mutual, "distributed-median n --json", 0, `"value":\s*2\b`)
	s.expect(server, "write", mutual, "delete n", 1, "needs the role admin")
	s.expect(server, "admin", mutual, "delete n", 0, "")

	s.expect(server, "read", nil, "update n --kind exact", 1, "if it uses TLS, add --tls")
	s.expect(server, "read", clientFlags(foreign), "list", 1, "certificate is not trusted.*--tls-ca")
	s.expect(server, "read", mutual, "list --tls-server-name other", 1, "for another host")
	s.expect(server, "read", mutual[:2], "list", 1, "client certificate")
	s.expect(server, "read", slices.Concat(mutual[:2], clientFlags(foreign)[2:]), "list", 1, "client certificate")
	s.expect(s.summaryd.Start(t), "read", mutual, "list", 1, "does not use TLS")

	address := regexp.MustCompile(`\bhttp=(\S+)`).FindStringSubmatch(server.Log())[1]
	for files, allowed := range map[transport.Files]bool{s.files: true, {CA: s.files.CA}: false} {
		config, err := files.Client()
		if err != nil {
			t.Fatal(err)
		}
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
		response, err := client.Get("https://" + address + "/healthz")
		if err == nil {
			response.Body.Close()
		}
		if (err == nil && response.StatusCode == http.StatusOK) != allowed {
			t.Errorf("HTTP with %v: got %v, %v", files, response, err)
		}
	}
}

func testPeerAccess(t *testing.T, s site) {
	holder, mutual := s.start("read"), clientFlags(s.files)
	coordinator := s.start("read", "--peer", holder.Addr)
	s.expect(holder, "write", mutual, "update n --kind exact", 0, "")
	s.expect(coordinator, "write", mutual, "update n --kind exact --scatter", 0, "")
	s.expect(coordinator, "read", mutual, "query n --cluster --json", 0, `"count":\s*"6"`)

	// The nodes' own tokens only read, so each must be called with the caller's.
	s.expect(coordinator, "write", mutual, "update l --kind stats --label l --set l=x --scatter", 0, "")
	s.expect(coordinator, "write", mutual, "erase l --where l=x --cluster", 1, "needs the role admin")
	s.expect(coordinator, "write", mutual, "alter l --retain forever", 1, "needs the role admin")
	s.expect(coordinator, "admin", mutual, "erase l --where l=x --cluster --json", 0, `(?m)^  "count": "3"`)
	s.expect(s.start("other", "--peer", holder.Addr), "read", mutual, "query n --cluster", 1, "refuses this node's token")

	stranger := site{t, s.summaryd, certtest.Issue(t, "127.0.0.1")}
	stranger.expect(stranger.start("read", "--peer", holder.Addr), "read", clientFlags(stranger.files), "query n --cluster", 1, "did not answer.*unknown authority")
}

func testNATSAccess(t *testing.T, s site) {
	secure, err := s.files.Server()
	if err != nil {
		t.Fatal(err)
	}
	nats := natstest.StartSingle(t, func(options *natsserver.Options) {
		options.TLSConfig, options.TLSVerify, options.TLSTimeout = secure, true, 30
		options.Username, options.Password = "node", secret
	})
	join := func(peerRole, partitions string) *servertest.Server {
		return s.start(peerRole, "--nats-unverified", "--replicas", "1", "--nats", strings.Replace(nats.URLs[0], "//", "//node:"+secret+"@", 1),
			"--nats-ca", s.files.CA, "--nats-cert", s.files.Cert, "--nats-key", s.files.Key, "--partition-count", "2", "--partitions", partitions)
	}
	// Whichever partition the producer falls in, one of two nodes must pass its rows on.
	nodes, mutual := []*servertest.Server{join("admin", "0"), join("admin", "1")}, clientFlags(s.files)
	for i, node := range nodes {
		s.expect(node, "write", mutual, fmt.Sprint("update n", i, " --kind exact --producer p ", s.save("1\n2\n3\n")), 0, "")
		s.expect(nodes[1-i], "read", mutual, fmt.Sprint("query --json n", i), 0, `"count":\s*"3"`)
	}
}
