package rows

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// fileCase is a file, the options to read it with as NAME=TEXT, and what that gives: its items, values
// or times, or after "!" a part of the message with which it is refused before any row counts.
type fileCase struct {
	name, text string
	options    []string
	want       string
}

func with(options ...string) []string { return options }

// read takes items if the options name one, else times if they name one, else values.
func (c fileCase) read(t *testing.T, size int) string {
	t.Helper()
	var pairs []string
	spec := quantileSpec()
	for _, option := range c.options {
		name, text, _ := strings.Cut(option, "=")
		pairs = append(pairs, name, text)
		switch name {
		case "item":
			spec = hybridSpec()
		case "time", "year":
			spec = statsSpec()
			spec.Buckets = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Hour)}
		}
	}
	got := readText(t, c.name, c.text, mustPlan(t, spec, given(t, pairs...)), size)
	var shown []string
	for _, ms := range got.GetTimesUnixMs() {
		if spec.GetBucket() != nil {
			shown = append(shown, time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.999"))
		}
	}
	for _, value := range got.GetValues() {
		if spec.GetBucket() == nil {
			shown = append(shown, fmt.Sprint(value))
		}
	}
	if got.err != nil {
		return strings.Join(append(shown, got.GetItems()...), "|") + "!" + withFlags(got.err)
	}
	return strings.Join(append(shown, got.GetItems()...), "|")
}

func checkCases(t *testing.T, sizes []int, cases []fileCase) {
	t.Helper()
	for _, c := range cases {
		for _, size := range sizes {
			got := c.read(t, size)
			gotRows, gotMessage, failed := strings.Cut(got, "!")
			wantRows, wantMessage, fails := strings.Cut(c.want, "!")
			if gotRows != wantRows || failed != fails || !strings.Contains(gotMessage, wantMessage) {
				t.Errorf("%s %q with %q, block size %d:\ngot  %s\nwant %s", c.name, c.text, c.options, size, got, c.want)
				break
			}
		}
	}
}

// These depend on what the first lines show, so they are read in one block.
var oneBlock = []int{blockSize}
