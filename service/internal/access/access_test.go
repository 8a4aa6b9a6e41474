package access

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/certtest"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	first  = "secret-0123456789"
	second = "secret#/+abcdefgh=="
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, vary := range map[string]func(string) string{
		"plain":    func(s string) string { return s },
		"no end":   strings.TrimSpace,
		"CR":       strings.NewReplacer("\n", "\r").Replace,
		"Notepad":  func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"spacing":  strings.NewReplacer(" ", " \t\u00a0", "read", "READ").Replace,
		"comments": func(s string) string { return "# caf\xe9\n\n  " + strings.ReplaceAll(s, "\n", " # a note\n \n") },
		"UTF-16": func(s string) string {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			must(t, err)
			return wide
		},
	} {
		tokens, err := ReadTokens(save(t, vary("read "+first+"\nadmin "+second+"\n")))
		if err != nil || tokens.roleOf(first) != Read || tokens.roleOf(second) != Admin || len(tokens.grants) != 2 {
			t.Errorf("%s: got %v, %v", name, tokens, err)
		}
		if token, err := ReadToken(save(t, vary(second+"\n"))); err != nil || token != second {
			t.Errorf("%s: got the token %q, %v", name, token, err)
		}
	}
}

func TestWrongFilesAreRefusedAndNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"# nobody\n":                          "holds no token",
		first + " read":                       ":1: write a role",
		"\r\n\r\nowner " + first:              ":3: write a role",
		"none " + first:                       ":1: write a role",
		"read " + first + " " + second:        ":1: write a role",
		"read secret":                         ":1: a token is 16 or more",
		"read “" + first + "”":                ":1: a token is 16 or more",
		"read " + first + "\nwrite " + first:  ":2: the token is on line 1 too",
		strings.Repeat("secret\n", 1<<20/7+1): "limit of 1 MiB",
	} {
		path := save(t, text)
		if _, err := ReadTokens(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
		if _, err := ReadToken(path); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q as one token: got %v", text, err)
		}
	}
}

func TestHeaders(t *testing.T) {
	var tokens Tokens
	tokens.add(first, Read)
	for _, test := range []struct {
		header []string
		want   fault.Reason
	}{
		{[]string{"Bearer " + first}, ""},
		{[]string{"bearer  " + first}, ""},
		{nil, fault.TokenMissing},
		{[]string{""}, fault.TokenMissing},
		{[]string{"Bearer"}, fault.TokenInvalid},
		{[]string{first}, fault.TokenInvalid},
		{[]string{"Basic " + first}, fault.TokenInvalid},
		{[]string{"Bearer " + first[:16]}, fault.TokenInvalid},
		{[]string{"Bearer " + first + "0"}, fault.TokenInvalid},
		{[]string{"Bearer " + first, "Bearer " + first}, fault.TokenInvalid},
	} {
		err := tokens.Check(summaryv1.SummaryService_Query_FullMethodName, test.header)
		if fault.ReasonOf(err) != test.want || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%q: got %v, want %q", test.header, err, test.want)
		}
	}
}

// connTo is a connection that only says where it leads.
type connTo struct {
	net.Conn
	ip string
}

func (c connTo) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.ip)} }

func TestPeerTokenStaysOnLoopbackWithoutTLS(t *testing.T) {
	for ip, allowed := range map[string]bool{"127.0.0.2": true, "::1": true, "192.0.2.1": false} {
		if _, _, err := transportOf(Peers{Token: first}).Clone().ClientHandshake(t.Context(), "localhost:1", connTo{ip: ip}); (err == nil) != allowed {
			t.Errorf("%s: got %v", ip, err)
		}
	}
}

func TestPeersFromDNSAreVerifiedByItsName(t *testing.T) {
	files := certtest.Issue(t, "nodes.test")
	server, err := files.Server()
	must(t, err)
	client, err := files.Client()
	must(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	must(t, err)
	defer listener.Close()
	address := listener.Addr().String()
	for _, fixed := range [][]string{nil, {address}} {
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_ = conn.(*tls.Conn).HandshakeContext(context.Background()) // The client's side is judged.
				conn.Close()
			}
		}()
		conn, err := net.Dial("tcp", address)
		must(t, err)
		_, _, err = transportOf(Peers{TLS: client, DNS: "nodes.test:1", Fixed: fixed}).ClientHandshake(t.Context(), address, conn)
		if conn.Close(); (err == nil) != (fixed == nil) {
			t.Errorf("with the fixed peers %v: got %v", fixed, err)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	var tokens Tokens
	for i := range 10 {
		tokens.add(strings.Repeat("t", 20+i), Write)
	}
	header := []string{"Bearer " + strings.Repeat("t", 29)}
	b.ReportAllocs()
	for b.Loop() {
		if err := tokens.Check(summaryv1.SummaryService_Update_FullMethodName, header); err != nil {
			b.Fatal(err)
		}
	}
}

func transportOf(peers Peers) peerTransport {
	return peerTransport{peers.credentials(), func() Peers { return peers }}
}
