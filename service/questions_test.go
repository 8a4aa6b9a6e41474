package service_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func TestVersusWidensBothRangesToWhatIsLeft(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.create("s", "stats{} "+keptSpec)
	n.update("s", rowsAt("a", daysAgo(1, "5h5m"), daysAgo(1, "9h"), daysAgo(8, "5h5m"), daysAgo(8, "9h"), daysAgo(8, "20h40m")))
	asked := "selection{" + between(daysAgo(1, "5h30m"), daysAgo(1, "20h30m")) + "} "
	week := n.result("s", asked+"versus{seconds:604800}")
	wantEqual(t, []uint64{week.GetCount(), week.GetEarlier().GetCount()}, []uint64{2, 3})
	wantEqual(t, week.GetStart().AsTime(), daysAgo(1, "5h"))
	wantEqual(t, week.GetEarlier().GetEnd().AsTime(), daysAgo(8, "21h"))

	_, err := n.tryQuery("s", asked+"versus{seconds:604860}")
	wantFault(t, err, fault.InvalidQuery, "a versus that is a multiple of 1h")
	_, err = n.tryQuery("s", asked+"versus{seconds:604800} interval{duration{seconds:1800}}")
	wantFault(t, err, fault.InvalidQuery, "ask for the interval 1h", daysAgo(8, "5h").Format(time.RFC3339))
}

func TestARateAllowsForTheTimeStillToCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startWithSteadyRows(t, "stats{} bucket{seconds:600}", 65*time.Minute-time.Millisecond)
		n.update("s", "batch{values:2}")
		for _, point := range n.series("s", "metrics{figure{statistic:STATISTIC_RATE}}")[0].GetPoints() {
			wantEqual(t, point.GetValue(), 0.1)
		}
		const asked = "selection{last{seconds:600}} versus{seconds:1800} "
		wantEqual(t, n.result("s", asked+`sort:"change:count"`).GetSortValue(), -30)
		wantEqual(t, n.result("s", asked+`sort:"change:rate"`).SortValue, new(0.0))
	})
}

func TestSeriesKeepTheFirstGroupsAndMergeTheRest(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	for label, readings := range map[string]string{"a": "1, 2, 3", "b": "5, 90, 10", "c": "10, 20, 40", "(other)": "100, 100, 101"} {
		n.update("s", fmt.Sprintf(`spec{exact{} labels:"l" bucket{seconds:60}}
			batch{values:[%s] times_unix_ms:[0, 60000, 120000] labels{name:"l" values:%q}}`, readings, label))
	}
	lines := func(request string, figure func(*summaryv1.Point) float64) (lines []string) {
		for _, series := range n.series("s", `selection{by:"l"} sort:"max" limit:1 others:true `+request) {
			line := series.GetLabels()["l"] + " " + series.GetMetric()
			for _, point := range series.GetPoints() {
				line += fmt.Sprintf(" %.2f", figure(point))
			}
			lines = append(lines, line)
		}
		return lines
	}
	wantEqual(t, lines("metrics{figure{statistic:STATISTIC_BELOW value:10}}", (*summaryv1.Point).GetValue),
		[]string{"b below:10 1.00 0.00 1.00", "(other) below:10 0.67 0.33 0.33"})
	wantEqual(t, lines("counter:true counter_max:128", (*summaryv1.Point).GetDerivative), []string{"b last 0.00 85.00 48.00", "(other) last 0.00 11.00 22.00"})
}

func TestAWrongQuestionSaysWhatWouldWork(t *testing.T) {
	n := startWith(t, service.Config{InMemory: true})
	n.create("plain", "quantile{}")
	n.create("items", `hybrid{} labels:"l" bucket{seconds:60} retain{seconds:86400}`)
	const hour = "selection{last{seconds:3600}} "
	for _, c := range []struct{ name, request, phrase string }{
		{"plain", "below:nan", "give one such as 300"},
		{"plain", `sort:"rate"`, "use count"},
		{"plain", `sort:"slowest"`, "use count, sum"},
		{"plain", "others:true", "give a limit too"},
		{"plain", "versus{seconds:60}", "create one with a bucket width"},
		{"items", "below:1", "kinds quantile and exact do"},
		{"items", `sort:"p99"`, "it has count, rate"},
		{"items", `sort:"change:count"`, "with versus"},
		{"items", "versus{seconds:60}", "give last or from"},
		{"items", hour + "versus{seconds:90}", "give a multiple of that"},
		{"items", hour + "versus{seconds:86400}", "have expired; give a shorter versus"},
		{"items", "selection{from_bin:2025}", "a Unix time"},
	} {
		_, err := n.tryQuery(c.name, c.request)
		wantFault(t, err, fault.InvalidQuery, c.phrase)
	}
	_, err := n.ListLabelValues(t.Context(), &summaryv1.ListLabelValuesRequest{Name: "items", Label: "route"})
	wantFault(t, err, fault.InvalidQuery, "the summary has l")
}
