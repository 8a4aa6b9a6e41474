package rows

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestBucketsRefuseAnUnusedColumnOfTimes(t *testing.T) {
	hourly := statsSpec()
	hourly.Buckets = &summaryv1.Spec_Bucket{Bucket: durationpb.New(time.Hour)}
	for _, c := range []struct{ name, text, flag string }{
		{"a.csv", "v,seen\n1,2024-05-06 07:08\n", "--time seen"},
		{"a.csv", "v,Zeit\n1,06.05.2024\n", "--time Zeit"},
		{"a.csv", "v,x\n1,May  6 07:08:09\n", "--time x"},
		{"a.csv", "v,x\n1,\n2,1714979289\n3,0\n", "--time x"},
		{"a.csv", "v,time\n1,202405060708\n", "--time time"},
		{"a.csv", "v,Order Date\n1,45418\n", "--time COL"},
		{"a.csv", "v,timestamp\n", "--time timestamp"},
		{"a.tsv", "Sales\nv\tday\n1\t2024-05-06\n", "--time day"},
		{"a.jsonl", `{"v":1}` + "\n" + `{"v":2,"meta":{"at":"2024-05-06T07:08:09Z"}}`, "--time meta.at"},
		{"a.jsonl", `{"v":1,"ts":1714979289123}`, "--time ts"},

		{"a.csv", "v,time,response_time\n1,0.25,130\n", ""},
		{"a.csv", "v,user_id,bytes\n1,1714979289,1714979289\n", ""},
		{"a.csv", "v,x\n1,1714979289\n2,17\n", ""},
		{"a.csv", "v,client,version,mac,update\n1,10.1.20.30,1.2.10,00:11:22:33:44:55,3\n", ""},
		{"a.csv", "v\n1714979289\n", ""},
		{"a.jsonl", `{"v":1714979289,"note":"due 2024-05-06"}`, ""},
	} {
		read := func(spec *summaryv1.Spec, timeColumn string) outcome {
			return readText(t, c.name, c.text, mustPlan(t, spec, Options{Value: "v", Time: timeColumn}), blockSize)
		}
		switch err := read(hourly, "").err; {
		case c.flag == "" && err != nil:
			t.Errorf("%q: %v", c.text, err)
		case c.flag != "" && (err == nil || !strings.Contains(withFlags(err), c.flag+" ") || !strings.Contains(withFlags(err), "--time now")):
			t.Errorf("%q: the error is %v; want it to name %s and --time now", c.text, err, c.flag)
		}
		for _, got := range []outcome{read(hourly, TimeOfArrival), read(statsSpec(), "")} {
			if got.err != nil || len(got.GetTimesUnixMs()) > 0 {
				t.Errorf("%q gives the times %v and the error %v; want neither", c.text, got.GetTimesUnixMs(), got.err)
			}
		}
	}
}
