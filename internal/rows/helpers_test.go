package rows

import (
	"io"
	"path"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func hybridSpec(labels ...string) *summaryv1.Spec {
	return &summaryv1.Spec{Kind: &summaryv1.Spec_Hybrid{}, Labels: labels}
}

func quantileSpec() *summaryv1.Spec { return &summaryv1.Spec{Kind: &summaryv1.Spec_Quantile{}} }

func statsSpec() *summaryv1.Spec { return &summaryv1.Spec{Kind: &summaryv1.Spec_Stats{}} }

func mustPlan(t testing.TB, spec *summaryv1.Spec, options Options) *Plan {
	t.Helper()
	plan, err := NewPlan(spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// outcome is all that reading a file gave, with its batches decoded by the generated code and joined.
type outcome struct {
	*summaryv1.Batch
	labels  map[string][]string
	lines   []int
	skipped Skipped
	doubts  Doubts
	end     Mark
	err     error
}

func openText(t testing.TB, name, text string, plan *Plan, size int) (*Reader, error) {
	byExtension := map[string]Format{"": Lines, ".txt": Lines, ".csv": CSV, ".tsv": TSV, ".jsonl": JSONLines, ".log": AccessLog, ".json": JSONLines}
	again := func() io.Reader { return Decode(strings.NewReader(text), plan.Encoding) }
	file, err := newReader(t.Context(), name, ReadySource{again(), again}, byExtension[path.Ext(name)], plan, size)
	// A small block shows too few rows to tell their usual width.
	if err == nil && file.layout != nil && plan.SkipBad {
		file.layout.usualWidth = file.layout.most
	}
	return file, err
}

// withFlags returns an error's message as a command line would word it.
func withFlags(err error) string {
	if err == nil {
		return ""
	}
	return Message(err, "--")
}

func readText(t testing.TB, name, text string, plan *Plan, size int) outcome {
	t.Helper()
	file, err := openText(t, name, text, plan, size)
	if err != nil {
		return outcome{err: err}
	}
	return readRest(t, file)
}

func readRest(t testing.TB, file *Reader) outcome {
	t.Helper()
	got := outcome{Batch: new(summaryv1.Batch), labels: map[string][]string{}}
	got.err = file.Batches(t.Context(), func(batch *Batch) {
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(batch.Encoded, got.Batch); err != nil {
			t.Error(err)
		}
		for row := range batch.Rows {
			got.lines = append(got.lines, batch.Line(row))
		}
		got.skipped.Add(batch.Skipped)
		got.doubts.Add(batch.Doubts)
		got.end = batch.End
	})
	for _, column := range got.GetLabels() {
		got.labels[column.GetName()] = append(got.labels[column.GetName()], column.GetValues()...)
	}
	return got
}
