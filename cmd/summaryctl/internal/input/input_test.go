package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/rows"
)

func valuesPlan(t *testing.T) *rows.Plan {
	plan, err := rows.NewPlan(&summaryv1.Spec{Kind: &summaryv1.Spec_Quantile{}}, rows.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestFormatFollowsTheName(t *testing.T) {
	for name, want := range map[string]rows.Format{
		"F.CSV": rows.CSV, "f.tsv.zst": rows.TSV, "f.ndjson": rows.JSONLines, "stdin": rows.Lines, "f.txt": rows.Lines,
		"access.log.1": rows.AccessLog, "access.log-20240131.gz": rows.AccessLog, "ssl_access_log.2.bz2": rows.AccessLog,
	} {
		if got := formatOf(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestSlowPipeIsSentWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		go func() {
			for _, text := range []string{"1\n", "2\n3", "4\n"} {
				fmt.Fprint(writer, text)
				time.Sleep(time.Minute)
			}
			writer.Close()
		}()
		start, batches := time.Now(), 0
		file, err := Open(t.Context(), "stdin", reader, valuesPlan(t))
		if err != nil {
			t.Fatal(err)
		}
		err = file.Batches(t.Context(), func(batch *rows.Batch) {
			if late := time.Since(start) - time.Duration(batches)*time.Minute; late > time.Second || batch.Rows != 1 {
				t.Errorf("batch %d has %d rows, %v after they were written", batches, batch.Rows, late)
			}
			batches++
		})
		if err != nil || batches != 3 {
			t.Errorf("got %d batches, error %v", batches, err)
		}
	})
}

func TestInterruptionTakesWhatThePipeHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer writer.Close()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		go fmt.Fprint(writer, "1\n2\n3")
		file, err := Open(ctx, "stdin", reader, valuesPlan(t))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var got summaryv1.Batch
		err = file.Batches(t.Context(), func(batch *rows.Batch) {
			if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(batch.Encoded, &got); err != nil {
				t.Error(err)
			}
		})
		if !slices.Equal(got.GetValues(), []float64{1, 2}) || !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, error %v", got.GetValues(), err)
		}
	})
}

func TestUnpack(t *testing.T) {
	const packed = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x4b\x95\x0b\xbb\x00\x00\x01\x48\x00\x00\x10\x30\x00\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x04\xb9\x50\xbb\xb0"
	for file, want := range map[string]string{
		packed + packed:        "1\n2\n1\n2\n<nil>",
		packed[:len(packed)-8]: "bzip2 data is cut short",
		"BZh is a word\n":      "BZh is a word\n<nil>",
		// This frame asks for a window of 1 GiB.
		zstdMagic + "\x00\xa0\x09\x00\x001": "zstd -dc --long=31",
	} {
		text, err := io.ReadAll(Unpack(strings.NewReader(file)))
		if got := fmt.Sprintf("%s%v", text, err); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", file, got, want)
		}
	}
}
