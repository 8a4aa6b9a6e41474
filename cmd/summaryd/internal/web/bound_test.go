package web

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"
)

// stall starts a server whose replies outgrow any socket's buffers, and a request that reads none.
func stall(t *testing.T, patience time.Duration) (server *httptest.Server, written <-chan error) {
	results, reply := make(chan error, 2), make([]byte, 64<<20)
	server = httptest.NewServer(Bound(Limits{Memory: 128 << 20, Patience: patience}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, err := w.Write(reply)
		results <- err
	})))
	t.Cleanup(server.Close)
	get(t, server)
	return server, results
}

func get(t *testing.T, server *httptest.Server) int {
	reply, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reply.Body.Close() })
	return reply.StatusCode
}

func TestAReaderThatStopsIsCutOff(t *testing.T) {
	_, written := stall(t, 300*time.Millisecond)
	if err := <-written; !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the write ended with %v", err)
	}
}

func TestAReplyWithNoRoomIsRefused(t *testing.T) {
	server, _ := stall(t, time.Minute)
	if code := get(t, server); code != http.StatusTooManyRequests {
		t.Errorf("got the status %d", code)
	}
}
