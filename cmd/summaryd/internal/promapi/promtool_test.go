package promapi

import (
	"os"
	"os/exec"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/service"
)

func TestPromtool(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if testing.Short() || (err != nil && os.Getenv("CI") == "") {
		t.Skip("this test runs promtool")
	}
	succeed(t, err)
	n := smallShop(t, service.Config{})
	for _, c := range []struct {
		args []string
		want string
	}{
		{
			[]string{"instant", "--time", closing, n.url, `sum by (route) (increase(web_lat_sum[3m]))`},
			"{route=\"/\"} => 11 @[1700000220]\n{route=\"/cart\"} => 20 @[1700000220]\n",
		},
		{
			[]string{"range", "--start", opening, "--end", closing, "--step", "1m", n.url, `summary_top(1, clients[1m])`},
			"{item=\"ann\"} =>\n2 @[1700000100]\n1 @[1700000220]\n",
		},
		{
			[]string{"series", "--start", opening, "--match", `web_lat_count{route="/cart"}`, n.url},
			"{__name__=\"web_lat_count\", http_status=\"500\", route=\"/cart\"}\n{__name__=\"web_lat_count\", route=\"/cart\"}\n",
		},
		{[]string{"labels", "--start", opening, n.url, "http_status"}, "200\n500\n"},
	} {
		output, err := exec.CommandContext(t.Context(), promtool, append([]string{"query"}, c.args...)...).CombinedOutput()
		if diff := cmp.Diff(c.want, string(output)); err != nil || diff != "" {
			t.Errorf("promtool query %v: %v (-want +got):\n%s", c.args, err, diff)
		}
	}
}
