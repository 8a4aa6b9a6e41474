package daemon

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/summaryd/summaryd/internal/natstest"
	"github.com/summaryd/summaryd/service"
)

// scrape reads a page with Prometheus's parser. A series is keyed as in "name a=1 b=2", without the prefix.
func (s site) scrape(path string) map[string]float64 {
	s.t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(s.get(path).want(http.StatusOK).body))
	succeed(s.t, err)
	series := map[string]float64{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			key := strings.TrimPrefix(name, "summaryd_")
			for _, label := range metric.GetLabel() {
				key += " " + label.GetName() + "=" + label.GetValue()
			}
			series[key] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue() + float64(metric.GetHistogram().GetSampleCount())
		}
	}
	return series
}

func (s site) wantSeries(path string, want map[string]float64) map[string]float64 {
	s.t.Helper()
	series := s.scrape(path)
	for key, value := range want {
		if got, found := series[key]; !found || got != value {
			s.t.Errorf("%s: %q is %v (found: %v), want %v", path, key, got, found, value)
		}
	}
	return series
}

// wantUpdatesCounted sends rows that meet every fate.
func (s site) wantUpdatesCounted() map[string]float64 {
	s.t.Helper()
	for range 2 {
		s.update(`{"name": "n", "spec": {"stats": {}, "labels": ["l"]}, "requestId": "a",
			"batch": {"values": [1, 2, 3], "labels": [{"name": "l", "values": ["x", "y", "x"]}]}}`)
	}
	s.update(`{"name": "old", "spec": {"stats": {}, "bucket": "60s", "retain": "60s"}, "batch": {"timesUnixMs": [1, 2]}}`)
	s.call("Update", oneValue).want(http.StatusBadRequest)
	series := s.wantSeries("/metrics", map[string]float64{
		"rows_total outcome=accepted": 3, "rows_total outcome=repeated": 3, "rows_total outcome=expired": 2, "update_seconds": 3,
		"refusals_total reason=SPEC_MISMATCH": 1, "refusals_total reason=OFFSET_GAP": 0, "cells": 2,
	})
	if series["memory_bytes"] <= 0 {
		s.t.Error("the cells take no memory")
	}
	return series
}

func TestMetricsOfANode(t *testing.T) {
	t.Parallel()
	live, silent := startSite(t, service.Config{}).grpc, silentPeer(t)
	s := startSite(t, service.Config{DataDir: t.TempDir(), MaxMemory: 1 << 30, Peers: []string{live, silent}})
	series := s.wantUpdatesCounted()
	if up, found := series["peer_up peer="+silent]; !found || up != 0 || series["peer_up peer="+live] != 1 ||
		series["commit_seconds"] < 2 || series["summaries"] != 2 || series["memory_limit_bytes"] != 1<<30 {
		t.Errorf("got %v", series)
	}
}

func TestMetricsOfTheLargestSummariesAndTheLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	t.Run("before a checkpoint", func(t *testing.T) {
		s := startSite(t, service.Config{DataDir: dir})
		s.update(`{"name": "wide", "spec": {"stats": {}, "labels": ["l"]}, "batch": {"values": [1, 2, 3], "labels": [{"name": "l", "values": ["x", "y", "z"]}]}}`)
		for i := range 100 {
			s.update(fmt.Sprintf(`{"name": "n%02d", "spec": {"stats": {}}, "batch": {"values": [1]}}`, i))
		}
		series := s.wantSeries("/metrics", map[string]float64{"refusing_writes": 0, "summary_disk_bytes summary=n98": 0, "cells": 103})
		_, hasSmallest := series["summary_memory_bytes summary=n99"]
		if hasSmallest || series["summary_memory_bytes summary=wide"] <= 0 || series["log_bytes"] <= 0 || series["checkpoint_age_seconds"] <= 0 {
			t.Errorf("got %v", series)
		}
	})
	t.Run("after one", func(t *testing.T) {
		s := startSite(t, service.Config{DataDir: dir})
		series := s.wantSeries("/metrics", map[string]float64{"log_bytes": 0})
		disk := series["summary_disk_bytes summary=wide"]
		s.call("GetSummary", `{"name": "wide"}`).want(http.StatusOK, fmt.Sprintf(`"%.0f"`, disk))
		if disk <= 0 {
			t.Errorf("got %v", series)
		}
		s.get("/summaries/wide").want(http.StatusOK, "disk", fmt.Sprintf(">%.0f B<", disk))
		s.get("/").want(http.StatusOK, "Disk")
	})
}

func TestMetricsShowThatWritesAreRefused(t *testing.T) {
	t.Parallel()
	const row = `{"name": "n", "spec": {"stats": {}}, "batch": {"values": [1]}}`
	dir := filepath.Join(t.TempDir(), "data")
	s := startSite(t, service.Config{DataDir: dir})
	// With its directory gone, the server cannot make its log.
	succeed(t, os.Rename(dir, dir+".away"))
	s.call("Update", row).want(http.StatusServiceUnavailable)
	s.wantSeries("/metrics", map[string]float64{"refusing_writes": 1})
	succeed(t, os.Rename(dir+".away", dir))
	s.update(row)
	s.wantSeries("/metrics", map[string]float64{"refusing_writes": 0})
}

func TestMetricsOnNATS(t *testing.T) {
	t.Parallel()
	nats := natstest.StartSingle(t)
	s := startSite(t, service.Config{NATS: &service.NATSConfig{URLs: nats.URLs, Unverified: true, PartitionCount: 2, Replicas: 1}})
	s.wantUpdatesCounted()
	s.wantSeries("/metrics", map[string]float64{"partition_readers partition=1": 1, "partition_behind partition=1": 0, "summaries": 2})
	s.get("/peers").want(http.StatusOK, "Partitions", "reading")
	nats.StopAll()
	s.wantSeries("/metrics", map[string]float64{"rows_total outcome=accepted": 3, "peer_up peer=(the roster)": 0})
}

func TestAnswersAsMetrics(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "lat", "spec": {"exact": {}, "labels": ["path"], "bucket": "60s"},
		"batch": {"values": [1, 2, 10], "labels": [{"name": "path", "values": ["/a", "/a", "/b"]}]}}`)
	s.wantSeries("/metrics/lat?last=5m&quantiles=0.5,0.5,1&by=path", map[string]float64{
		"answer_quantile path=/a quantile=0.5 summary=lat": 1.5, "answer_quantile_low path=/a quantile=0.5 summary=lat": 1,
		"answer_quantile path=/b quantile=1 summary=lat": 10, "answer_count path=/a summary=lat": 2, "answer_sum path=/a summary=lat": 3,
	})
	if empty := s.wantSeries("/metrics/lat?where=path=/c", map[string]float64{"answer_count summary=lat": 0, "answer_unreachable summary=lat": 0}); len(empty) != 2 {
		t.Errorf("no rows give %v", empty)
	}

	var columns []string
	for i, label := range []string{"item", "a b", "a_b", "__name__", "1"} {
		columns = append(columns, fmt.Sprintf(`{"name": %q, "values": [%q]}`, label, fmt.Sprint(i, awkward)))
	}
	s.update(fmt.Sprintf(`{"name": "top", "spec": {"hybrid": {}, "labels": ["item", "a b", "a_b", "__name__", "1"]},
		"batch": {"items": [%q, "b"], "weights": [7, 1], "labels": [%s]}}`, awkward, strings.Join(columns, ",")))
	s.wantSeries("/metrics/top?top=1&count_of=b&by=item,a+b,a_b,__name__,1", map[string]float64{
		fmt.Sprintf("answer_item a_b=2%[1]s item=%[1]s label_1=4%[1]s label___name__=3%[1]s label_a_b=1%[1]s label_item=0%[1]s summary=top", awkward): 7,
	})
	s.wantSeries("/metrics/top?count_of=b", map[string]float64{"answer_item item=b summary=top": 1})
}

func TestAScrapeStatesItsRangeAndKeepsPrometheussLabelsFree(t *testing.T) {
	s := startSite(t, service.Config{})
	s.update(`{"name": "n", "spec": {"median": {}, "labels": ["job", "instance"], "bucket": "3600s"}, "batch": {"values": [4, 8],
		"timesUnixMs": [3600000, 7300000], "labels": [{"name": "job", "values": ["a", "b"]}, {"name": "instance", "values": ["i"]}]}}`)
	series := s.wantSeries("/metrics/n?by=job,instance", map[string]float64{
		"answer_count label_instance=i label_job=a summary=n": 1, "answer_start_time_seconds summary=n": 3600, "answer_end_time_seconds summary=n": 10800,
	})
	const group = " label_instance=i label_job=b summary=n"
	if low, high := series["answer_median_low"+group], series["answer_median_high"+group]; low < 7.8 || low > 8 || high < 8 || high > 8.2 {
		t.Errorf("the median of 8 lies from %v to %v", low, high)
	}
	s.wantSeries("/metrics/n?from=1970-01-01T00:30&to=1970-01-01T10:30", map[string]float64{
		"answer_start_time_seconds summary=n": 0, "answer_end_time_seconds summary=n": 39600,
	})
	s.get("/metrics/n?last=5m").want(http.StatusBadRequest, "ask for 1h or more")

	s.update(`{"name": "bins", "spec": {"stats": {}, "bin": 5}, "batch": {"values": [7, 12]}}`)
	s.wantSeries("/metrics/bins", map[string]float64{"answer_bin_start summary=bins": 5, "answer_bin_end summary=bins": 15})
}

func TestBadScrapesSayWhy(t *testing.T) {
	s := startSite(t, service.Config{})
	var many []string
	for i := range 1500 {
		many = append(many, fmt.Sprintf(`"%d"`, i))
	}
	s.update(fmt.Sprintf(`{"name": "n", "spec": {"stats": {}, "labels": ["l"]},
		"batch": {"values": [%[1]s], "labels": [{"name": "l", "values": [%[1]s]}]}}`, strings.Join(many, ",")))
	for query, phrase := range map[string]string{
		"by=l": "over 10000 series", "lats=5m": `no parameter "lats"`, "last=5": "a number and a unit", "top=-1": "whole number", "top=1&top=2": "once",
		"quantiles=99": "0.99", "where=l": "LABEL=VALUE", "by=%ff": "UTF-8", "by=%": "escape", "cluster=maybe": "true or false", "zone=Mars": "zone",
	} {
		s.get("/metrics/n?"+query).want(http.StatusBadRequest, phrase)
	}
	s.get("/metrics/other").want(http.StatusNotFound, "other")
}
