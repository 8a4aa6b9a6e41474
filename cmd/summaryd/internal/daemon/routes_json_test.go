package daemon

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
)

func TestEveryUnaryRPCIsRoutedAndDescribed(t *testing.T) {
	s := startSite(t, service.Config{})
	var openAPI struct{ Paths map[string]json.RawMessage }
	succeed(t, json.Unmarshal([]byte(s.get("/openapi.json").want(http.StatusOK).body), &openAPI))
	var unary int
	protoregistry.GlobalFiles.RangeFilesByPackage("summary.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				method := methods.Get(j)
				path := fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())
				refused := s.send(http.MethodPost, path, `{"surprise": 1}`)
				if method.IsStreamingClient() || method.IsStreamingServer() {
					refused.want(http.StatusNotFound)
					continue
				}
				refused.want(http.StatusBadRequest, "surprise", "INVALID_REQUEST")
				if unary++; openAPI.Paths[path] == nil {
					t.Errorf("the OpenAPI file lacks %s", path)
				}
			}
		}
		return true
	})
	if unary == 0 || unary != len(openAPI.Paths) {
		t.Errorf("there are %d unary RPCs and %d paths", unary, len(openAPI.Paths))
	}
}

func TestBadBodiesChangeNothing(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"exact": {}}, "batch": {"values": [1, 2, 6]}}`)
	for body, phrase := range map[string]string{
		`{"name": "n", "batch": {"values": [1, "NaN"]}}`:      "INVALID_BATCH",
		`{"name": "n", "batch": {"values": [1, "Infinity"]}}`: "INVALID_BATCH",
		`{"name": "n", "batch": {"value": [1]}}`:              "unknown field",
		`{"name": "n", "batch": {"values": [1]}} {}`:          "INVALID_REQUEST",
		`{"name": "n", "batch": {"values": [1]`:               "INVALID_REQUEST",
		"\xff":                                                "INVALID_REQUEST",
	} {
		s.call("Update", body).want(http.StatusBadRequest, phrase)
	}
	for _, body := range []string{
		`{"name": "n", "batch": {"values": [1]}}` + strings.Repeat(" ", 16<<20),
		// These 4 MiB are over 16 as protobuf.
		`{"name": "n", "batch": {"values": [1` + strings.Repeat(",1", 2<<20) + `]}}`,
	} {
		s.call("Update", body).want(http.StatusRequestEntityTooLarge, "16 MiB", "LIMIT_EXCEEDED")
	}
	s.call("Update", oneValue).want(http.StatusBadRequest, "SPEC_MISMATCH")
	s.call("Query", `{"name": "other"}`).want(http.StatusNotFound, "SUMMARY_NOT_FOUND")
	s.call("ListSummaries", "").want(http.StatusOK, `"n"`)

	var answer summaryv1.QueryResponse
	body := s.call("Query", `{"name": "n", "quantiles": [0.5]}`).want(http.StatusOK, `"unreachable"`).body
	succeed(t, protojson.Unmarshal([]byte(body), &answer))
	if result := answer.GetResults()[0]; result.GetCount() != 3 || result.GetQuantiles()[0].GetValue() != 2 {
		t.Errorf("got %v", result)
	}
}
