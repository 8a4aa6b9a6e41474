package feed

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestMistakeNamesItsLine(t *testing.T) {
	const web = "feeds:\n  web:\n    source: http\n    dedupe: body\n"
	const spans = "feeds:\n  a:\n    source: otlp-spans\n"
	summary := func(keys ...string) string {
		return "    summaries:\n      s:\n        " + strings.Join(keys, "\n        ") + "\n"
	}
	for text, want := range map[string]string{
		"":                                    "f:1: it is empty",
		"feed: {}":                            `f:1: unknown key "feed"`,
		"feeds: {}\n---\nfeeds: {}":           "a second document",
		"feeds:\n  a/b: {}":                   `f:2: "a/b" is no name`,
		"feeds:\n  web:\n    source: http\n":  "f:2: feed web needs dedupe",
		"feeds:\n  web:\n    source: kafka\n": `f:3: source "kafka": the sources are`,
		web:                                   "f:2: feed web needs summaries",
		web + "\tformat: csv":                 "f:5: ",
		web + "    dedupe: none":              `f:5: "dedupe" is on line 4 too`,
		web + "    time:":                     "f:5: time has no value",
		web + "    format: [csv]":             "f:5: format takes one value",
		web + "    rewrite:\n      - a:b=c\n      - a:(=c":                                          `f:7: rewrite "a:(=c"`,
		web + summary("value: ms"):                                                                  "f:6: summary s: it needs a kind",
		web + summary("kind: histogram"):                                                            `f:7: kind "histogram": the kinds are`,
		web + summary("kind: stats", "colour: red"):                                                 `f:8: unknown key "colour"`,
		web + summary("kind: stats", "label: a"):                                                    "f:8: the key for labels is labels",
		web + summary("kind: stats", "bucket: soon"):                                                `f:8: bucket "soon"`,
		web + summary("kind: stats", "format: csv"):                                                 "f:8: format holds for all",
		web + summary("kind: stats", "counters: 5"):                                                 "f:6: summary s: counters is not an option of kind stats",
		web + summary("kind: hybrid", "value: ms"):                                                  "f:6: summary s: kind hybrid takes items",
		web + "    format: access-log\n" + summary("kind: cms", "item: x"):                          `f:7: summary s: its rows: there is no column "x"`,
		web + "    log-format: combined\n" + summary("kind: cms", "item: y"):                        `there is no column "y"`,
		spans + "    dedupe: none":                                                                  "f:4: dedupe",
		spans + "    format: csv":                                                                   "f:4: spans are not text",
		spans + summary("kind: quantile"):                                                           "f:5: summary s: it needs a value",
		spans + summary("kind: stats", "labels: [route]"):                                           `f:5: summary s: there is no field "route"`,
		spans + summary("kind: stats") + "  b: {source: otlp-spans, summaries: {s: {kind: stats}}}": "f:7: summary s: feed a gives it every span",
	} {
		if _, err := parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func only(t testing.TB, text string) *Feed {
	feeds, err := parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return feeds[0]
}

func TestSummaryOverridesItsFeed(t *testing.T) {
	f := only(t, `
feeds:
  web:
    source: http
    dedupe: none
    bucket: 1m
    labels: &usual [a, b]
    summaries:
      first: {kind: stats, bucket: 1h, labels: [c], set: {c: x}}
      second: {kind: stats}
      third: {kind: outlier, window: 5m, labels: *usual}`)
	var got []string
	for _, s := range f.Summaries {
		got = append(got, s.Name, s.Spec.GetBucket().AsDuration().String(), strings.Join(s.Spec.GetLabels(), "+")+s.Plan.Set["c"])
	}
	if got := strings.Join(got, " "); got != "first 1h0m0s cx second 1m0s a+b third 1m0s a+b" {
		t.Errorf("got %s", got)
	}
}

func TestEachSummaryReadsTimesItsOwnWay(t *testing.T) {
	f := only(t, `
feeds:
  web:
    source: http
    dedupe: none
    format: csv
    kind: stats
    time: t
    time-format: unix
    summaries: {a: {}, b: {time-format: unix-ms}, c: {time: u}, d: {keep: 'k=""'}}`)
	read, err := f.Read(t.Context(), []byte("t,u,k\n1,7,\n1,8,x\n2,8,\n"), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	var times [][]int64
	for _, part := range read.Parts {
		var batch summaryv1.Batch
		if err := proto.Unmarshal(part.Batches[0], &batch); err != nil {
			t.Fatal(err)
		}
		times = append(times, batch.GetTimesUnixMs())
	}
	if got := fmt.Sprint(times); got != "[[1000 1000 2000] [1 1 2] [7000 8000 8000] [1000 2000]]" {
		t.Errorf("got %s", got)
	}
}

func TestReadingStopsAtItsLimits(t *testing.T) {
	f := only(t, "feeds: {web: {source: http, dedupe: none, summaries: {s: {kind: stats}}}}")
	for rows, maxBytes := range map[int]int64{1000: 7000, MaxRows + 1: 1 << 30} {
		if _, err := f.Read(t.Context(), []byte(strings.Repeat("1\n", rows)), maxBytes); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d rows: got %v", rows, err)
		}
	}
}

func FuzzSpans(f *testing.F) {
	spans := only(f, `feeds: {s: {source: otlp-spans, summaries: {s: {
  kind: stats, value: duration_ms, labels: [service, name, kind, status, attributes.a, resource.a]}}}}`)
	f.Add([]byte("\x0a\x28\x12\x26\x12\x24\x2a\x01n\x30\x02\x39\x01\x00\x00\x00\x00\x00\x00\x00\x41\x02\x00\x00\x00\x00\x00\x00\x00\x4a\x0b\x0a\x01a\x12\x06\x0a\x04\"\\\n}"))
	f.Fuzz(func(t *testing.T, request []byte) {
		read, err := spans.Read(t.Context(), request, 1<<30)
		if err != nil && !errors.Is(err, errMalformed) {
			t.Fatal(err)
		}
		if part := read.Parts[0]; part.Rows+read.Skipped != read.Records || strings.Contains(part.Cause(), "JSON") {
			t.Errorf("got %+v", read)
		}
	})
}
