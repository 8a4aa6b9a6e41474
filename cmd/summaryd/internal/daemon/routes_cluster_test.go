package daemon

import (
	"net/http"
	"testing"

	"github.com/summaryd/summaryd/internal/servertest"
	"github.com/summaryd/summaryd/service"
)

func TestPagesCoverThePeers(t *testing.T) {
	peer := startSite(t, service.Config{})
	s := startSite(t, service.Config{Peers: []string{peer.grpc}})
	s.update(`{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1, 2, 3]}}`)
	peer.update(`{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1, 2, 3, 4]}}`)
	peer.update(`{"name": "far", "spec": {"stats": {}}, "batch": {"values": [1]}}`)
	s.update(`{"name": "mixed", "spec": {"stats": {}}, "batch": {"values": [1]}}`)
	peer.update(`{"name": "mixed", "spec": {"exact": {}}, "batch": {"values": [1]}}`)

	s.get("/").want(http.StatusOK, "<span>7</span>", `href="/summaries/far"`, "<span>conflict</span>")
	s.get("/?cluster=false").want(http.StatusOK, "<span>3</span>", "covers 1 of 2 nodes", `href="/summaries/n?cluster=false"`)
	s.get("/?cluster=maybe").want(http.StatusBadRequest, "true or false")
	s.get("/summaries/n").want(http.StatusOK, ">7</dd>")
	s.get("/summaries/n?cluster=true").want(http.StatusOK, ">7</dd>")
	s.get("/summaries/n?cluster=false").want(http.StatusOK, ">3</dd>", "covers 1 of 2 nodes", `value="false" checked`)
	s.get("/summaries/far").want(http.StatusOK, ">1</dd>")
	s.get("/summaries/mixed").want(http.StatusBadRequest, "the specs differ", "?cluster=false")
	s.get("/metrics/n").want(http.StatusOK, `summaryd_answer_count{summary="n"} 3`)
	s.get("/metrics/n?cluster=true").want(http.StatusOK, `summaryd_answer_count{summary="n"} 7`)
}

func TestPagesNameAPeerThatIsDown(t *testing.T) {
	down := servertest.FreeAddrs(t, 1)[0]
	s := startSite(t, service.Config{Peers: []string{down}})
	s.update(`{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1, 2, 3]}}`)
	s.get("/").want(http.StatusOK, "<span>3</span>", "This page is partial", down)
	s.get("/summaries/n").want(http.StatusServiceUnavailable, down, "Ask this node only", "Allow a partial answer", "<form")
	s.get("/summaries/n?allow_partial=true").want(http.StatusOK, ">3</dd>", "This page is partial", down)
}
