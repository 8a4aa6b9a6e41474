package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

// post sends a body that claims to be of the given length, to a gateway that has no service behind it.
func post(t *testing.T, patience time.Duration, length int, body string) (code int, text string) {
	t.Helper()
	limits, mux := web.Limits{Memory: 128 << 20, Patience: patience}, http.NewServeMux()
	if err := Register(mux, nil, web.NewBodies(limits)); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(web.Bound(limits, mux))
	defer server.Close()
	conn, err := net.Dial("tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST /summary.v1.SummaryService/Update HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", length, body)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return reply.StatusCode, string(data)
}

func TestAnUnfinishedBodyIsCutOff(t *testing.T) {
	if code, text := post(t, 20*time.Millisecond, 100, `{"name":`); code != http.StatusGatewayTimeout || !strings.Contains(text, "did not arrive") {
		t.Errorf("got %d %s", code, text)
	}
}

func TestABodyThatWouldSwellIsRefused(t *testing.T) {
	body := `{"batch":{"labels":[` + strings.Repeat("{},", maxMembers) + `{}]}}`
	if code, text := post(t, time.Minute, len(body), body); code != http.StatusBadRequest || !strings.Contains(text, "objects and keys") {
		t.Errorf("got %d %s", code, text)
	}
	if members, elements := web.CountJSON([]byte(`{"items":["{:,\"{", "\\", "{"]}`)); members != 2 || elements != 2 {
		t.Errorf("texts were taken for %d members and %d elements", members, elements)
	}
}
