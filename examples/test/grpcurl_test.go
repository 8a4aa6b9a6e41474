package test

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/servertest"
)

// testGrpcurl gives grpcurl no proto files, so all that it knows comes through reflection.
func testGrpcurl(t *testing.T, summaryd servertest.Binary, grpcurl program) {
	const service = "summary.v1.SummaryService"
	source, target := summaryd.Start(t), summaryd.Start(t)
	call := func(server *servertest.Server, method, requests string) string {
		return grpcurl.output(t, "-d", requests, server.Addr, service+"/"+method)
	}

	if services := strings.Fields(grpcurl.output(t, source.Addr, "list")); !slices.Contains(services, service) {
		t.Errorf("%s is not among %q", service, services)
	}
	methods := strings.Fields(grpcurl.output(t, source.Addr, "list", service))
	declared := pb.File_summary_v1_summary_service_proto.Services().ByName("SummaryService").Methods()
	for i := range declared.Len() {
		if method := string(declared.Get(i).FullName()); !slices.Contains(methods, method) {
			t.Errorf("%s is not among %q", method, methods)
		}
	}

	call(source, "CreateSummary", `{"name": "ping", "spec": {"exact": {}}}`)
	for range 2 {
		call(source, "UpdateStream", `
			{"update": {"name": "ping", "producer": "probe", "offset": 0, "batch": {"values": [12, 9, 30]}}}
			{"update": {"name": "ping", "producer": "probe", "offset": 3, "batch": {"values": [11, 15]}}}`)
		call(target, "Merge", `{"header": {"name": "ping"}}`+call(source, "Serialize", `{"name": "ping"}`))
	}
	for _, server := range []*servertest.Server{source, target} {
		var answer pb.QueryResponse
		if err := protojson.Unmarshal([]byte(call(server, "Query", `{"name": "ping", "quantiles": [0.5]}`)), &answer); err != nil {
			t.Fatal(err)
		}
		result := answer.GetResults()[0]
		expect(t, result.GetCount(), 5)
		expect(t, result.GetQuantiles()[0].GetValue(), 12)
	}
}
