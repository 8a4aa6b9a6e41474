package service_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// TestMain makes the property tests repeatable and short. Flags on the command line are parsed
// later, so -rapid.seed=0 -rapid.checks=1000 searches further.
func TestMain(m *testing.M) {
	if err := cmp.Or(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "12"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	goleak.VerifyTestMain(m)
}

// tester is a *testing.T or a *rapid.T.
type tester interface {
	rapid.TB
	Cleanup(func())
	Context() context.Context
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// parse reads a message in protobuf text format.
func parse[T any, M interface {
	*T
	proto.Message
}](t tester, text string) M {
	t.Helper()
	message := M(new(T))
	must(t, prototext.Unmarshal([]byte(text), message))
	return message
}

func wantEqual[T any](t tester, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// wantMessage compares a whole message with one in text format.
func wantMessage(t tester, got proto.Message, text string) {
	t.Helper()
	want := got.ProtoReflect().Type().New().Interface()
	must(t, prototext.Unmarshal([]byte(text), want))
	wantEqual(t, got, want)
}

var codeOf = map[fault.Reason]codes.Code{
	fault.InvalidRequest:   codes.InvalidArgument,
	fault.InvalidSpec:      codes.InvalidArgument,
	fault.InvalidBatch:     codes.InvalidArgument,
	fault.InvalidQuery:     codes.InvalidArgument,
	fault.InvalidSnapshot:  codes.InvalidArgument,
	fault.SummaryNotFound:  codes.NotFound,
	fault.OriginNotFound:   codes.NotFound,
	fault.NameTaken:        codes.AlreadyExists,
	fault.SpecMismatch:     codes.FailedPrecondition,
	fault.OriginDiverged:   codes.FailedPrecondition,
	fault.OwnOrigin:        codes.FailedPrecondition,
	fault.ProducerRestored: codes.FailedPrecondition,
	fault.ProducerBusy:     codes.FailedPrecondition,
	fault.RequestIDReused:  codes.FailedPrecondition,
	fault.NotConfirmed:     codes.FailedPrecondition,
	fault.OffsetGap:        codes.OutOfRange,
	fault.WeightOverflow:   codes.OutOfRange,
	fault.LimitExceeded:    codes.ResourceExhausted,
	fault.StoreFull:        codes.ResourceExhausted,
	fault.PeerUnreachable:  codes.Unavailable,
	fault.DataLoss:         codes.DataLoss,
}

// wantFault checks an error's code, reason and message, and returns its metadata.
func wantFault(t tester, err error, reason fault.Reason, phrases ...string) map[string]string {
	t.Helper()
	got := status.Convert(err)
	var info *errdetails.ErrorInfo
	if details := got.Details(); len(details) > 0 {
		info, _ = details[0].(*errdetails.ErrorInfo)
	}
	if got.Code() != codeOf[reason] || info.GetReason() != string(reason) {
		t.Fatalf("got %v with reason %q, want %v with %s", err, info.GetReason(), codeOf[reason], reason)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Message(), phrase) {
			t.Errorf("%q does not say %q", got.Message(), phrase)
		}
	}
	return info.GetMetadata()
}

// node is a service on its own data directory, and a gRPC client of it. Its lower-case methods take
// messages in text format and fail the test on an error, except those named try.
type node struct {
	summaryv1.SummaryServiceClient
	t       tester
	config  service.Config
	service *service.Service
	conn    *grpc.ClientConn
	// running is service, for the links of other nodes.
	running atomic.Pointer[service.Service]
	links   links
}

func start(t tester) *node { return startWith(t, service.Config{}) }

func startWith(t tester, config service.Config) *node {
	t.Helper()
	if config.DataDir == "" && !config.InMemory {
		config.DataDir = tempDir(t)
	}
	config.Logger = slog.New(slog.DiscardHandler)
	n := &node{t: t, config: config}
	n.open()
	return n
}

func tempDir(t tester) string {
	dir, err := os.MkdirTemp("", "summaryd-test-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	return dir
}

func (n *node) open() {
	n.t.Helper()
	var err error
	n.service, err = service.Open(n.config)
	must(n.t, err)
	n.t.Cleanup(n.stop)
	n.running.Store(n.service)
	n.conn, err = n.service.Dial()
	must(n.t, err)
	n.SummaryServiceClient = summaryv1.NewSummaryServiceClient(n.conn)
}

func (n *node) stop() {
	if running := n.service; running != nil {
		n.service = nil
		must(n.t, n.conn.Close())
		// Over links there is no time to drain.
		if err := running.Close(); n.links == nil || !strings.Contains(fmt.Sprint(err), "may lack rows") {
			must(n.t, err)
		}
	}
}

// copyData returns the node's configuration with a copy of its data directory as it is now.
func (n *node) copyData() service.Config {
	config := n.config
	config.DataDir = tempDir(n.t)
	must(n.t, os.CopyFS(config.DataDir, os.DirFS(n.config.DataDir)))
	return config
}

func (n *node) restart() {
	n.t.Helper()
	n.stop()
	n.open()
}

// crash restarts an idle node from the files that a kill would have left.
func (n *node) crash() {
	n.t.Helper()
	n.config = n.copyData()
	n.restart()
}

// forEachRestart runs a test on a new node for each way in which a process can end.
func forEachRestart(t *testing.T, test func(t *testing.T, n *node, restart func())) {
	for name, restart := range map[string]func(*node){"clean": (*node).restart, "crash": (*node).crash} {
		t.Run(name, func(t *testing.T) {
			n := start(t)
			test(t, n, func() { restart(n) })
		})
	}
}

func (n *node) tryCreate(name, spec string) (*summaryv1.CreateSummaryResponse, error) {
	n.t.Helper()
	return n.CreateSummary(n.t.Context(), &summaryv1.CreateSummaryRequest{Name: name, Spec: parse[summaryv1.Spec](n.t, spec)})
}

func (n *node) create(name, spec string) {
	n.t.Helper()
	_, err := n.tryCreate(name, spec)
	must(n.t, err)
}

func (n *node) tryUpdate(name, request string) (*summaryv1.UpdateResponse, error) {
	n.t.Helper()
	message := parse[summaryv1.UpdateRequest](n.t, request)
	message.Name = name
	return n.Update(n.t.Context(), message)
}

func (n *node) update(name, request string) *summaryv1.UpdateResponse {
	n.t.Helper()
	response, err := n.tryUpdate(name, request)
	must(n.t, err)
	return response
}

func (n *node) tryQuery(name, request string) (*summaryv1.QueryResponse, error) {
	n.t.Helper()
	message := parse[summaryv1.QueryRequest](n.t, request)
	message.Name = name
	return n.Query(n.t.Context(), message)
}

func (n *node) query(name, request string) []*summaryv1.Result {
	n.t.Helper()
	response, err := n.tryQuery(name, request)
	must(n.t, err)
	return response.GetResults()
}

// result is the answer to a query that has exactly one.
func (n *node) result(name, request string) *summaryv1.Result {
	n.t.Helper()
	results := n.query(name, request)
	wantEqual(n.t, len(results), 1)
	return results[0]
}

func (n *node) wantCount(name string, count uint64) {
	n.t.Helper()
	wantEqual(n.t, n.result(name, "").GetCount(), count)
	wantEqual(n.t, n.describe(name).GetCount(), count)
}

func (n *node) describe(name string) *summaryv1.Summary {
	n.t.Helper()
	response, err := n.GetSummary(n.t.Context(), &summaryv1.GetSummaryRequest{Name: name})
	must(n.t, err)
	return response.GetSummary()
}

func (n *node) ownOrigin(name string) string {
	n.t.Helper()
	origins := n.describe(name).GetOrigins()
	own := slices.IndexFunc(origins, (*summaryv1.Origin).GetOwn)
	if own < 0 {
		n.t.Fatalf("%s has no origin of its own: %v", name, origins)
	}
	return origins[own].GetId()
}

func (n *node) delete(name string) {
	n.t.Helper()
	_, err := n.DeleteSummary(n.t.Context(), &summaryv1.DeleteSummaryRequest{Name: name})
	must(n.t, err)
}

func (n *node) tryForget(name, origin string) error {
	_, err := n.ForgetOrigin(n.t.Context(), &summaryv1.ForgetOriginRequest{Name: name, Origin: origin})
	return err
}

func (n *node) trySerialize(name string) (snapshot []byte, err error) {
	stream, err := n.Serialize(n.t.Context(), &summaryv1.SerializeRequest{Name: name})
	for err == nil {
		var piece *summaryv1.SerializeResponse
		piece, err = stream.Recv()
		snapshot = append(snapshot, piece.GetChunk()...)
	}
	if errors.Is(err, io.EOF) {
		return snapshot, nil
	}
	return nil, err
}

func (n *node) serialize(name string) []byte {
	n.t.Helper()
	snapshot, err := n.trySerialize(name)
	must(n.t, err)
	return snapshot
}

func (n *node) wantSnapshot(name string, want []byte) {
	n.t.Helper()
	if got := n.serialize(name); !bytes.Equal(got, want) {
		n.t.Fatalf("the snapshot of %s is\n%.400x, want\n%.400x", name, got, want)
	}
}

// tryMerge sends chunks of an odd size, so that they cut the snapshot's records.
func (n *node) tryMerge(name string, snapshot []byte) (*summaryv1.MergeResponse, error) {
	requests := []*summaryv1.MergeRequest{mergeHeader(name)}
	for chunk := range slices.Chunk(snapshot, 1021) {
		requests = append(requests, mergeChunk(chunk))
	}
	return n.tryMergeStream(requests...)
}

func mergeHeader(name string) *summaryv1.MergeRequest {
	return &summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Header{Header: &summaryv1.MergeHeader{Name: name}}}
}

func mergeChunk(chunk []byte) *summaryv1.MergeRequest {
	return &summaryv1.MergeRequest{Part: &summaryv1.MergeRequest_Chunk{Chunk: chunk}}
}

func (n *node) tryMergeStream(requests ...*summaryv1.MergeRequest) (*summaryv1.MergeResponse, error) {
	stream, err := n.Merge(n.t.Context())
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		if stream.Send(request) != nil {
			break // The reason comes with the reply.
		}
	}
	return stream.CloseAndRecv()
}

func (n *node) merge(name string, snapshot []byte) *summaryv1.MergeResponse {
	n.t.Helper()
	response, err := n.tryMerge(name, snapshot)
	must(n.t, err)
	return response
}

// snapshotOf returns a snapshot of a new origin that has had one update.
func (n *node) snapshotOf(spec, batch string) []byte {
	n.t.Helper()
	n.update("scratch", "spec{"+spec+"} batch{"+batch+"}")
	defer n.delete("scratch")
	return n.serialize("scratch")
}

// snapshots returns the snapshot of every summary by name, to show that a refusal changed nothing.
func (n *node) snapshots() map[string][]byte {
	n.t.Helper()
	page, err := n.ListSummaries(n.t.Context(), &summaryv1.ListSummariesRequest{})
	must(n.t, err)
	all := map[string][]byte{}
	for _, summary := range page.GetSummaries() {
		all[summary.GetName()] = n.serialize(summary.GetName())
	}
	return all
}

// wantNoChange runs calls that are to be refused, and checks memory and disk afterwards.
func (n *node) wantNoChange(calls func()) {
	n.t.Helper()
	before := n.snapshots()
	calls()
	wantEqual(n.t, n.snapshots(), before)
	n.crash()
	wantEqual(n.t, n.snapshots(), before)
}
