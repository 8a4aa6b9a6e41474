package rows

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// nginxFormats are directives of the server's configuration, and are given to the reader as they stand.
var nginxFormats = map[string]string{
	"timed": `log_format timed '$remote_addr - $remote_user [$time_local] "$request" '
		'$status $body_bytes_sent "$http_referer" '
		'"$http_user_agent" "$http_x_forwarded_for" $upstream_response_time $request_time';`,
	"tabs": `log_format tabs "$msec\t$remote_addr\t$remote_user\t$request\t$status\t$body_bytes_sent\t$http_user_agent\t"
		"$http_x_forwarded_for\t$request_time\t$upstream_response_time";`,
	"json": `log_format json escape=json '{"t":"$time_iso8601","ip":"$remote_addr","user":"$remote_user","request":"$request",'
		'"status":$status,"bytes":$body_bytes_sent,"agent":"$http_user_agent","via":"$http_x_forwarded_for",'
		'"rt":$request_time,"ut":"$upstream_response_time"}';`,
	"raw": `log_format raw escape=none '$remote_addr [$time_local] "$request" $status $body_bytes_sent "$http_user_agent" '
		'via="$http_x_forwarded_for" user="$remote_user" rt=$request_time ut="$upstream_response_time"';`,
	// This one is the oracle for times.
	"times": `log_format times '$request_time|$upstream_response_time';`,
}

// startNginx returns the address of a server, and the directory of its logs. The server inherits a
// listener, as in an upgrade of its binary, so no port has to stay free.
func startNginx(t *testing.T) (address, dir string) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	}
	if err != nil || testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it needs nginx, and no -short")
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	address, dir = listener.Addr().String(), t.TempDir()
	config := "daemon off; pid pid; error_log stderr crit; events {}\nhttp {\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;\n"
	}
	for name, directive := range nginxFormats {
		config += fmt.Sprintf("%s\naccess_log %s.log %[2]s;\n", directive, name)
	}
	config += fmt.Sprintf(`access_log combined.log combined;
		upstream twice { server %[1]s max_fails=0; server %[1]s max_fails=0; }
		server {
			listen %[1]s;
			location / { return 200 "hello"; }
			location /retried { proxy_pass http://twice/busy; proxy_next_upstream http_503; }
			location /busy { access_log off; return 503 "busy"; }
		}}`, address)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.Command(program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	server.Env, server.ExtraFiles, server.Stderr = []string{"NGINX=3;"}, []*os.File{socket}, t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt) // It may have ended already.
		_ = server.Wait()
	})
	return address, dir
}

// exchange returns a reply's status and the size of its body. nginx logs a request before it closes the connection.
func exchange(t *testing.T, address, request string) (status string, size int) {
	connection, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(time.Minute)) // It fails only on a closed connection.
	if _, err := io.WriteString(connection, request); err != nil {
		t.Fatal(err)
	}
	reply, err := io.ReadAll(connection)
	head, body, found := bytes.Cut(reply, []byte("\r\n\r\n"))
	if err != nil || !found {
		t.Fatalf("%q: got %q, %v", request, reply, err)
	}
	return strings.Fields(string(head))[1], len(body)
}

func TestLogsOfNginx(t *testing.T) {
	address, dir := startNginx(t)
	get := func(target, user, agent string) string {
		return fmt.Sprintf("GET %s HTTP/1.0\r\nAuthorization: Basic %s\r\nUser-Agent: %s\r\nX-Forwarded-For: 203.0.113.5, 10.0.0.1\r\n\r\n",
			target, base64.StdEncoding.EncodeToString([]byte(user+":x")), agent)
	}
	began := time.Now().Truncate(time.Second)
	var statuses, paths []string
	var sizes []float64
	for _, r := range []struct{ request, path string }{
		{get("/plain?a=1", "eve", "Some Agent/1.0 (x; y)"), "/plain"},
		{get("/bracket", "ci[bot] [x]", "a] [b"), "/bracket"},
		{get("/spaces", " Eve  Lund - ", "- 200 1"), "/spaces"},
		{get("/quotes?q=\"x\"", `x] "GET /y" 1 2 \`, `say "hi" \`), "/quotes"},
		{get("/accents", "José", "é|\\x22"), "/accents"},
		{get("/retried", "eve", "x"), "/retried"},
		{"\x16\x03\x01\x02\x01\r\n\r\n", ""},
		{"get \"/lower\" 200 1\r\n\r\n", ""},
		{"GET /no-host HTTP/1.1\r\n\r\n", "/no-host"},
	} {
		status, size := exchange(t, address, r.request)
		statuses, paths, sizes = append(statuses, status), append(paths, r.path), append(sizes, float64(size))
	}
	readLog := func(name string) string {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
			text, err := os.ReadFile(filepath.Join(dir, name+".log"))
			if err == nil && countLines(text) == len(sizes) {
				return string(text)
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s has %q, error %v", name, text, err)
			}
		}
	}
	milliseconds := map[string][]float64{}
	for line := range strings.Lines(readLog("times")) {
		for i, list := range strings.Split(strings.TrimSpace(line), "|") {
			if list == "-" {
				continue
			}
			sum, err := time.ParseDuration(strings.ReplaceAll(list, ", ", "s") + "s")
			if err != nil || i == 1 && !strings.Contains(list, ", ") {
				t.Fatalf("%q is not a time, or those of two upstreams: %v", list, err)
			}
			name := []string{"request_time", "upstream_response_time"}[i]
			milliseconds[name] = append(milliseconds[name], float64(sum.Milliseconds()))
		}
	}

	spec := quantileSpec()
	spec.Labels = []string{"client", "status", "path", "agent"}
	for _, c := range [][3]string{
		{"combined", "format", "access-log"}, {"combined", "log-format", "combined"}, {"combined", "log-format", nginxCombined},
		{"timed", "log-format", nginxFormats["timed"]}, {"tabs", "log-format", nginxFormats["tabs"]},
		{"json", "log-format", nginxFormats["json"]}, {"raw", "log-format", nginxFormats["raw"]},
	} {
		name, text := c[0], readLog(c[0])
		got := readText(t, name, text, mustPlan(t, spec, given(t, c[1], c[2], "value", "bytes")), blockSize)
		if got.err != nil || !slices.Equal(got.GetValues(), sizes) || !slices.Equal(got.labels["status"], statuses) || !slices.Equal(got.labels["path"], paths) {
			t.Fatalf("%s: got %v and %q, error %v; want %v, %q and %q from\n%s", c, got.GetValues(), got.labels, got.err, sizes, statuses, paths, text)
		}
		if clients := slices.Compact(got.labels["client"]); !slices.Equal(clients, []string{"127.0.0.1"}) || got.labels["agent"][0] != "Some Agent/1.0 (x; y)" {
			t.Errorf("%s: got the clients %q and the agents %q", c, clients, got.labels["agent"])
		}
		// nginx caches the time, so it may be a little behind.
		if times := got.GetTimesUnixMs(); slices.Min(times) < began.Add(-time.Minute).UnixMilli() || slices.Max(times) > time.Now().Add(time.Minute).UnixMilli() {
			t.Errorf("%s: got the times %v, from %v", c, times, began)
		}
		if name == "combined" {
			continue
		}
		for column, want := range milliseconds {
			got := readText(t, name, text, mustPlan(t, quantileSpec(), given(t, c[1], c[2], "value", column, "unit", "ms")), blockSize)
			if got.err != nil || !slices.Equal(got.GetValues(), want) {
				t.Errorf("%s, %s: got %v, error %v; want %v", name, column, got.GetValues(), got.err, want)
			}
		}
		via := readText(t, name, text, mustPlan(t, hybridSpec(), given(t, c[1], c[2], "item", "http_x_forwarded_for")), blockSize)
		if via.err != nil || via.GetItems()[0] != "203.0.113.5" {
			t.Errorf("%s: got the forwarded addresses %q, error %v", name, via.GetItems(), via.err)
		}
	}
}
