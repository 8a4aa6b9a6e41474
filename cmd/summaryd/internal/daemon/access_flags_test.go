package daemon

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/summaryd/summaryd/internal/certtest"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service"
)

// TestAccessFlags only parses, and listens nowhere.
func TestAccessFlags(t *testing.T) {
	const secure = " --tls-cert c --tls-key k"
	for args, want := range map[string]string{
		"":                                       "",
		"--listen [::1]:1 --http localhost:2":    "",
		"--listen 127.9.9.9:1 --http off":        "",
		"--listen :1 --insecure":                 "",
		"--listen :1 --tokens t" + secure:        "",
		"--http :1 --tls-client-ca a" + secure:   "",
		"--listen :1":                            "--listen :1 is beyond loopback, which needs encryption (--tls-cert and --tls-key) and auth",
		"--listen 0.0.0.0:1 --tokens t":          "needs encryption (--tls-cert and --tls-key);",
		"--listen [::]:1" + secure:               "needs authentication",
		"--http 192.0.2.1:1":                     "--http 192.0.2.1:1 is beyond loopback",
		"--http localhost.example:1":             "beyond loopback",
		"--allow-host *.example":                 "not one host's name",
		"--allow-host http://u:secret@n":         "not one host's name",
		"--listen=":                              "HOST:PORT",
		"--tokens=":                              "--tokens is empty",
		"--tls-client-ca=" + secure:              "--tls-client-ca is empty",
		"--tls-cert c":                           "--tls-cert needs --tls-key",
		"--tls-client-ca a":                      "--tls-client-ca needs --tls-cert",
		"--nats-ca a":                            "--nats-ca needs --nats",
		"--nats n --nats-cert c":                 "--nats-cert needs --nats-key",
		"--nats=":                                "empty URL",
		"--tokens t --peer n:1":                  "--peer-token-file",
		`--tokens t --nats nats://u:"secret@n:1`: "--peer-token-file",
		"--nats n nats://u:secret@n:1":           "unexpected argument",
	} {
		_, err := parseFlags(strings.Fields(args), io.Discard)
		if (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret"))) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestTLSFiles(t *testing.T) {
	files, other := certtest.Issue(t, "a"), certtest.Issue(t, "b")
	for _, path := range []string{files.CA, files.Cert, files.Key} {
		text, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := (accessFlags{server: files}).load(&service.Config{}); err != nil {
		t.Errorf("as Notepad saves them: %v", err)
	}
	for want, wrong := range map[string]transport.Files{
		"its unencrypted key":      {Cert: files.Cert, Key: other.Key},
		"holds no PEM certificate": {Cert: files.Cert, Key: files.Key, CA: files.Key},
		files.Key + ".missing":     {Cert: files.Cert, Key: files.Key + ".missing"},
	} {
		if _, err := (accessFlags{server: wrong}).load(&service.Config{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
