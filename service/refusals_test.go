package service_test

import (
	"fmt"
	"strings"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

// startWithSamples returns a node with one summary of each shape.
func startWithSamples(t *testing.T) *node {
	n := start(t)
	n.update("values", `spec{quantile{}} batch{values:1}`)
	n.update("items", `spec{hybrid{}} batch{items:"a"}`)
	n.update("timed", `spec{stats{} labels:"host" bucket{seconds:1}} batch{labels{name:"host" values:"a"}}`)
	n.update("binned", `spec{stats{} bin:1} batch{values:1}`)
	return n
}

func TestBadBatchesAreRefusedWhole(t *testing.T) {
	n, long := startWithSamples(t), strings.Repeat("x", 4097)
	n.wantNoChange(func() {
		for _, test := range []struct{ name, batch, phrase, row string }{
			{"values", `values:[1, nan, inf, 3]`, "row 2: the value is NaN", "2"},
			{"values", `values:[1, 2, -inf]`, "row 3: the value is -Inf", "3"},
			{"values", `values:1.1e100`, "up to 1e+100", "1"},
			{"values", `values:[1, 2] times_unix_ms:[0, 1700000000000000]`, "Unix milliseconds", "2"},
			{"values", `items:"a"`, "kind quantile takes", ""},
			{"values", `rows:2`, "no values", ""},
			{"values", `values:[1, 2] weights:1`, "weights has length 1, but the batch has 2 rows", ""},
			{"values", `values:[1, 2, 3] times_unix_ms:[1, 2]`, "times_unix_ms has length 2", ""},
			{"values", `values:[1, 2] rows:3`, "values has length 2", ""},
			{"values", `values:1 bins:1`, "no bin width", ""},
			{"values", `values:1 labels{name:"host" values:"a"}`, `unknown label "host"`, ""},
			{"items", `items:"a" values:1`, "kind hybrid takes no values", ""},
			{"items", `items:["a", "` + long + `", "c"]`, "row 2: the item has 4097 bytes", "2"},
			{"timed", `values:1`, `label "host" has no column`, ""},
			{"timed", `labels{name:"hots" values:"a"}`, `unknown label "hots"; the summary has host`, ""},
			{"timed", `labels{name:"host" values:"a"} labels{name:"host" values:"b"}`, "two columns", ""},
			{"timed", `rows:3 labels{name:"host" values:["a", "b"]}`, "label host has length 2", ""},
			{"timed", `labels{name:"host" values:["a", "` + long + `"]}`, "label host has 4097 bytes", "2"},
			{"timed", `rows:1000001 labels{name:"host" values:"a"}`, "over 1000000 rows", ""},
			{"binned", `values:1 weights:2`, "kind stats takes no weights", ""},
			{"binned", `rows:1`, "no bins", ""},
			{"binned", `bins:[1, nan]`, "NaN has no bin", "2"},
			{"binned", `values:[1, 1e50]`, "1e+50 has no bin", "2"},
		} {
			_, err := n.tryUpdate(test.name, "batch{"+test.batch+"}")
			wantEqual(t, wantFault(t, err, fault.InvalidBatch, test.phrase)["row"], test.row)
		}
		_, err := n.tryUpdate("new", `spec{stats{}} batch{values:nan}`)
		wantFault(t, err, fault.InvalidBatch, "row 1")
	})
}

// The generated encoder refuses to write these, so they travel as unknown fields.
func TestBadlyEncodedBatchesAreRefused(t *testing.T) {
	n := startWithSamples(t)
	n.wantNoChange(func() {
		for encoded, phrase := range map[string]string{
			"\x12\x01a\x12\x02b\xff":   `row 2: the item, "b\xff", is not valid UTF-8`,
			"\x12\x01\xc3\x12\x01\xa9": "row 1",
			"\x12\x05a":                "not a valid protobuf message",
		} {
			batch := &summaryv1.Batch{}
			batch.ProtoReflect().SetUnknown([]byte(encoded))
			_, err := n.Update(t.Context(), &summaryv1.UpdateRequest{Name: "items", Batch: batch})
			wantFault(t, err, fault.InvalidBatch, phrase)
		}
	})
}

func TestBadRetryFieldsAreRefused(t *testing.T) {
	n := startWithSamples(t)
	n.wantNoChange(func() {
		for fields, phrase := range map[string]string{
			`request_id:"r" producer:"p"`:                  "not both",
			`offset:1`:                                     "need a producer",
			fmt.Sprintf(`request_id:"%257d"`, 0):           "256 bytes",
			fmt.Sprintf(`producer:"p" cursor:"%4097d"`, 0): "4097 bytes",
		} {
			_, err := n.tryUpdate("values", fields+` batch{values:1}`)
			wantFault(t, err, fault.InvalidRequest, phrase)
		}
		_, err := n.tryUpdate("new", `spec{stats{}} producer:"p" offset:1 batch{values:1}`)
		wantEqual(t, wantFault(t, err, fault.OffsetGap)["expected_offset"], "0")
	})
}

func TestBadSpecsAreRefusedWithTheAllowedRange(t *testing.T) {
	n := start(t)
	n.wantNoChange(func() {
		for spec, phrase := range map[string]string{
			``:                                   "no kind",
			`quantile{accuracy:1e-17}`:           "from 0.00001 to 0.5",
			`quantile{accuracy:nan}`:             "accuracy NaN",
			`median{learning_rate:0}`:            "above 0",
			`cms{confidence:1}`:                  "at most 0.999999",
			`spacesaving{counters:0}`:            "from 1 to 100000",
			`hybrid{width:4000000000}`:           "width is 4000000000",
			`stats{} labels:["a", "a"]`:          `"a" is named twice`,
			`stats{} labels:"a=b"`:               "not a label name",
			`stats{} bucket{}`:                   "from 1ms",
			`stats{} bucket{nanos:1500000}`:      "whole milliseconds",
			`stats{} bin:-1`:                     "bin is -1",
			`stats{} bin:nan`:                    "bin is NaN",
			`stats{} retain{seconds:1}`:          "needs a bucket",
			`stats{} bucket{seconds:1} retain{}`: "retain is 0s",
			`stats{} labels:` + column(9, func(i int) string { return fmt.Sprint(i) }): "limit is 8",
		} {
			_, err := n.tryCreate("s", spec)
			wantFault(t, err, fault.InvalidSpec, phrase)
			_, err = n.tryUpdate("s", "spec{"+spec+"}")
			wantFault(t, err, fault.InvalidSpec, phrase)
		}
	})
}

func TestBadQueriesAreRefusedAloneOrWithABatch(t *testing.T) {
	n := startWithSamples(t)
	batches := map[string]string{"values": `values:1`, "items": `items:"a"`, "timed": `labels{name:"host" values:"a"}`, "binned": `values:1`}
	n.wantNoChange(func() {
		for _, test := range []struct{ name, query, phrase string }{
			{"values", `quantiles:99`, "the 99th percentile is 0.99"},
			{"values", `quantiles:nan`, "quantile NaN"},
			{"values", `quantiles:` + column(10001, func(int) int { return 1 }), "at most 10000"},
			{"values", `top:3`, "kind quantile does not count items"},
			{"values", `selection{last{seconds:1}}`, "no time buckets"},
			{"items", `quantiles:0.5`, "kind hybrid has no quantiles"},
			{"timed", `selection{by:"hots"}`, `by: unknown label "hots"`},
			{"timed", `selection{where{name:"hots"}}`, `where: unknown label "hots"`},
			{"timed", `selection{from{seconds:2} to{seconds:2}}`, "must be before"},
			{"timed", `selection{from{} last{seconds:1}}`, "not both"},
			{"timed", `selection{last{seconds:-1}}`, "last is -1s"},
			{"timed", `selection{to{seconds:1700000000000}}`, "years 1 to 9999"},
			{"timed", `selection{from_bin:1}`, "no numeric bins"},
			{"binned", `selection{from_bin:2 to_bin:1}`, "must be below"},
			{"binned", `selection{to_bin:nan}`, "must be numbers"},
		} {
			_, err := n.tryQuery(test.name, test.query)
			wantFault(t, err, fault.InvalidQuery, test.phrase)
			_, err = n.tryUpdate(test.name, "batch{"+batches[test.name]+"} query{"+test.query+"}")
			wantFault(t, err, fault.InvalidQuery, test.phrase)
		}
		_, err := n.tryUpdate("values", `batch{values:1} query{name:"items"}`)
		wantFault(t, err, fault.InvalidQuery, `"items"`)
	})
}

func errorOf[T any](_ T, err error) error { return err }

// errorsOfUsing makes every call that needs the summary to exist.
func (n *node) errorsOfUsing(name string) []error {
	ctx := n.t.Context()
	return []error{
		errorOf(n.GetSummary(ctx, &summaryv1.GetSummaryRequest{Name: name})),
		errorOf(n.DeleteSummary(ctx, &summaryv1.DeleteSummaryRequest{Name: name})),
		errorOf(n.GetProducer(ctx, &summaryv1.GetProducerRequest{Name: name, Producer: "p"})),
		errorOf(n.tryUpdate(name, `batch{values:1}`)),
		errorOf(n.tryQuery(name, "")),
		errorOf(n.trySerialize(name)),
		n.tryForget(name, strings.Repeat("0", 32)),
	}
}

func TestMissingSummariesAndBadNamesAreRefusedByEveryCall(t *testing.T) {
	n := start(t)
	snapshot := n.snapshotOf(`stats{}`, `rows:1`)
	n.create(strings.Repeat("aZ0_.-x9", 25), `stats{}`)
	n.wantNoChange(func() {
		for _, err := range n.errorsOfUsing("missing") {
			wantFault(t, err, fault.SummaryNotFound, "missing")
		}
		for _, name := range []string{"", "-a", "a/b", "a\n", "é", strings.Repeat("a", 201)} {
			for _, err := range append(n.errorsOfUsing(name),
				errorOf(n.tryCreate(name, `stats{}`)), errorOf(n.tryUpdate(name, `spec{stats{}}`)), errorOf(n.tryMerge(name, snapshot))) {
				wantFault(t, err, fault.InvalidRequest, "not a summary name")
			}
		}
	})
}
