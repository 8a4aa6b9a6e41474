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

func TestTablesThatCouldBeMisread(t *testing.T) {
	n, who := with("value=n"), with("item=who")
	checkCases(t, oneBlock, []fileCase{
		{"f.tsv", "who\tn\nx\t5\n\"Long pipe\t1\ntap\t2\nhose 3\"\t4\n", n, "!f.tsv:3: a quote here and one below"},
		{"f.tsv", "who\tn\n\"two\nlines\"\t4\n", who, "two\nlines"},
		{"f.txt", "\ufeffeve\nkim\n\ufeffeve\n", with("item="), "eve|kim|eve"},
		{"f.csv", "\ufeff\"who\",n\neve,1\n\ufeff\"who\",n\nkim,2\n", who, "eve|kim"},
		{"f.jsonl", "\ufeff{\"n\":1}\n\ufeff{\"n\":2}\n", n, "1|2"},
		{"f.csv", "who,url\neve,/x\nURL,Who\n/y,eve\n", who, "!f.csv:3: the row is a header with other columns"},
		{"f.csv", "who\neve\nwho\nkim\n", who, "!f.csv:3: the row is the same as the header"},
		{"f.csv", "who\neve\nwho\n", with("item=who", "keep-totals=true"), "eve|who"},
		{"f.csv", "n\n1\nn\n2\n", n, "1|2"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", n, "!f.csv:4: the row is named like totals, but its amounts are not the sums of the rows above it; if it is data, give --keep-totals"},
		{"f.csv", "who,n\nEni,1.5\nOMV,2\nTotal,2\n", n, "!f.csv:4: the row is named like totals"},
		{"f.csv", "who,n\nEni,1.5\nOMV,-1.5\nTotal,0\n", n, "1.5|-1.5"},
		{"f.csv", "rank,who,n\n1,Eni,7\n2,OMV,8\n3,Total,9\n", n, "7|8|9"},
		{"f.csv", "who,rank,n\nEni,1,7\nOMV,2,8\nTotal,3,9\nBP,4,1\n", n, "!f.csv:4: the row is named like totals"},
		{"f.csv", "who,year,n,note\nEni,2024,7,\nTotal,2024,9,\n", who, "!f.csv:3: the row is named like totals"},
		{"f.csv", "who,n,mean\nEni,7,2\nOMV,8,4\nTotal,15,3\n", n, "7|8"},
		{"f.csv", "who,n,mean\nEni,7,2\nOMV,8,4\nGrand total,15,3\n", who, "Eni|OMV"},
		{"f.csv", "who,m,n,mean\nEni,1,7,2\nOMV,5,8,4\nTotal,6,15,3\n", who, "Eni|OMV"},
		{"f.tsv", "4\ta\n8\tb\n12\ttotal\n", with("no-header=true", "value=1"), "4|8"},
		{"f.tsv", "4\ta\n8\tb\n5\ttotal\n", with("no-header=true", "value=1"), "4|8|5"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", with("value=n", "keep-totals=true"), "7|8|9"},
		{"f.csv", "who,n\nEni,7\nOMV,8\nTotal,9\n", with("value=n", "keep=who!=Total"), "7|8"},
		{"f.csv", "who,n\nTotal,15\nEni,7\nOMV,8\n", n, "!f.csv:2: the row is named like totals"},
		{"f.csv", "who,n\na,7\nWest Total,7\nb,8\nEast Total,9\nc,1\n", n, "!f.csv:5: the row is named like totals"},
		{"f.csv", "Guests in May\n\nwho\neve\nkim\n", with("item="), "!may be a title, as an empty line follows; name the column with --item"},
		{"f.csv", "Guests in May\n\nwho\neve\nkim\n", who, "eve|kim"},
		{"f.csv", "who\n\neve\n\nkim\n", with("item="), "eve|kim"},
		{"f.csv", "who,n,note\nx,3,\ny,2,500,\n", n, "!f.csv:3: the row has 4 fields, more than the header and the other rows"},
		{"f.csv", "who,n,note\nx,2,500,000,\ny,3,\nz,4,\n", with("value=n", "skip-bad=true"), "3|4"},
		{"f.csv", "who,n\nx,3,\ny,2,\n", n, "3|2"},
		{"f.csv", "url,ms\n/x,1\n/y,2\n", with("item=1"), "!numbers need --no-header"},
		{"f.csv", "Sales\nwho,2024\nx,5\n", with("value=2024"), "5"},
		{"f.csv", "198.51.100.7\n198.51.100.8\n", with("item="), "!--no-header"},
		{"f.csv", "2025-01-02 10:00\n2025-01-02 11:00\n", with("item="), "!--no-header"},
		{"f.csv", "eve@example.org\nkim@example.org\n", with("item="), "!--no-header"},
		{"f.csv", "sep=;\r\nwho\r\nx,y\r\n", with("item="), "x,y"},
		{"f.csv", "\"sep=|\"\nwho|n\nx|2\n", n, "2"},
		{"f.csv", "#Fields: a n\n1 2 \n", with("value=n", "delimiter= "), "!--format w3c"},
		{"f.csv", "```csv\nwho\neve\n```\n", with("item="), "!Markdown fence"},
		{"f.csv", "```csv\nwho\neve\n```\n", who, "!Markdown fence, for --comment '```'"},
		{"f.csv", "```csv\nwho\neve\n```\n", with("item=who", "comment=```"), "eve"},
		{"f.csv", strings.Repeat("# note\n", 35) + "who,n\nx,1\n", n, "!give --comment '#'"},
		{"f.csv", strings.Repeat("# note\n", 35) + "who,n\nx,1\n", with("value=n", "comment=#"), "1"},
		{"f.csv", "who,n\nx\x00y,1\n", who, "!f.csv:2: column \"who\": \"x\\x00y\" has a zero byte"},
		{"f.csv", "w\x00h\x00o\x00\n\x00", who, "!--encoding, such as utf-16le"},
		{"f.csv", "\xfd7zXZ\x00\x00", who, "!xz -dc"},
		{"f.csv", "PAR1\x15\x04", who, "!Parquet"},
		{"f.csv", "PK\x03\x04\x14", who, "!.xlsx"},
		{"f.txt", "Eve \u00a0Lund\nEve  Lund\n", with("item="), "Eve  Lund|Eve  Lund"},
	})
	for _, text := range []string{"who,n\n,kg\na,1\nb,2\n", "About,Amounts\nwho,n\na,1\nb,2\n"} {
		if got := readText(t, "f.csv", text, mustPlan(t, statsSpec(), Options{}), blockSize); !strings.Contains(withFlags(got.err), "units or a second header") {
			t.Errorf("%q: counted %d rows, error %v", text, got.GetRows(), got.err)
		}
	}
}

func TestNumbersAsWritten(t *testing.T) {
	n := with("value=n")
	checkCases(t, oneBlock, []fileCase{
		{"f.csv", "who;n\na;1.000\nb;730,25\n", n, "1000|730.25"},
		{"f.tsv", "who\tn\na\t4.321\nb\t0,5\n", n, "4321|0.5"},
		{"f.tsv", "who\tn\tm\na\t4.321\t0,5\n", n, "!give --decimal-point or --decimal-comma"},
		{"f.tsv", "who\tn\na\t4,321\nb\t0.5\n", n, "4321|0.5"},
		{"f.tsv", "who\tn\na\t2.5\nb\t0,5\n", n, "!--decimal-comma"},
		{"f.csv", "who,n\na,\"$1,000.25\"\nb,-$2\nc,$-3\nd,0\n", n, "1000.25|-2|-3|0"},
		{"f.csv", "who;n\na;12,50\u00a0€\n", n, "12.5"},
		{"f.csv", "who,n\na,$1\nb,€2\n", n, "!currency sign that the first rows do not all share"},
		{"f.csv", "who,n\na,1\nb,NA\nc,#N/A\nd,None\ne,\\N\n", n, "1"},
		{"f.csv", "who,n\na,1 234\n", n, "1234"},
		{"f.txt", "7\n301 640\n", nil, "!f.txt:2: \"301 640\" may be one number or two; for columns give --format columns"},
		{"f.txt", "301 640\n", with("decimal-point=true"), "301640"},
		{"f.txt", "250ms\n0.118 s\n1m30s\n40µs\n7\n-\n", with("unit=ms"), "250|118|90000|0.04|7"},
		{"f.txt", "0.1, 0.2\n0.5 : -\n-, -\n", with("unit=s"), "0.3|0.5"},
		{"f.txt", "5 kg\n", with("unit=s"), "!is not a number or a duration"},
		{"f.txt", "0.1, 0.2\n", nil, "!--unit"},
	})
}

func TestJSON(t *testing.T) {
	n, array := with("value=n"), with("value=n", "format=json")
	checkCases(t, blockSizes, []fileCase{
		{"f.jsonl", `{"n":2,"n":3}` + "\n" + `{"n":4}`, n, "3|4"},
		{"f.jsonl", `{"a":{"n":1}}` + "\n" + `{"a":{"n":2},"a":{}}`, with("value=a.n"), "1"},
		{"f.jsonl", `{"msg":"{\"a\":[{\"n\":6}]}"}`, with("value=msg.a.0.n"), "6"},
		{"f.jsonl", `{"n":1}` + "\n" + strings.Repeat("[", 1002), n, "1!f.jsonl:2: it nests over 1000 levels"},
		{"f.json", "[5,6,7]\n", nil, "!--format json"},
		{"f.json", "[5,6,7]\n", with("format=json"), "5|6|7"},
		{"f.json", "[\r\n {\"s\": \"],\\\"\\\\\",\n \"n\": 1},\n {\"n\": 2}\n]\n[{\"n\":3}]", array, "1|2|3"},
		{"f.json", " [ ] ", array, ""},
		{"f.json", `[{"n":1},{"n":2} {"n":3}]`, array, "1!f.json: element 2: it is not valid JSON"},
		{"f.json", `[{"n":1},{"n":2`, array, "1!cut short"},
		{"f.json", `{"rows":[{"n":1}]}`, array, "!outside a JSON array"},
		{"f.log", `{"n":1}`, with("value=bytes"), "!--format jsonl"},
		{"f.json", "[[1,2],[3,4]]\n", with("value=1"), "!a JSON array, for --format json"},
	})
	if got := readText(t, "f", "[5,6]", mustPlan(t, statsSpec(), Options{Format: JSON}), blockSize); len(got.GetValues()) != 2 {
		t.Errorf("stats took the values %v from an array of numbers, error %v", got.GetValues(), got.err)
	}
}

func TestLineFormats(t *testing.T) {
	const iis = "#Software: Microsoft Internet Information Services 10.0\r\n#Fields: date time c-ip cs(User-Agent) time-taken\r\n" +
		"2025-05-06 07:08:09 198.51.100.1 \"odd+agent 250 \r\n#Fields: time-taken time date\r\n1500 10:00:00 2025-05-07\r\n"
	const cloudFront = "#Version: 1.0\n#Fields: date time x-edge-location cs-uri-query time-taken\n2025-05-06\t07:08:09\tAMS1\t\t0.002\n"
	checkCases(t, blockSizes, []fileCase{
		{"f", "at=info msg=\"a \\\"b\\\" c=1\" took=12ms\nnote took=1s took=2s\r\n", with("format=logfmt", "value=took", "unit=ms"), "12|2000"},
		{"f", "msg=\"a \\\"b\\\" c=1\"\nmsg=" + strings.Repeat("x", 600) + "\nmsg=\"open\nmsg=z\n", with("format=logfmt", "item=msg", "skip-bad=true"),
			"a \"b\" c=1|" + strings.Repeat("x", 600) + "|z"},
		{"f", `a="x=y" url=/a?b=1&c=\2 key=YQ== n=3`, with("format=logfmt", "item=url"), `/a?b=1&c=\2`},
		{"f", "url=/a?b=1 n=3\nn=4 a==\n", with("format=logfmt", "value=n"), "3|4"},
		{"f", "a=1 b=x\"y n=3\n", with("format=logfmt", "value=n"), "!f:1: the line is not logfmt"},
		{"f", "n=1\npanic: boom\n", with("format=logfmt", "value=n"), "1!f:2: the line has no key=value pair"},
		{"f", "job 7 took 3.5s\r\n\nwaited 2s\n", with(`pattern=took (?P<d>\S+)$|waited (?<d>\S+)`, "unit=s"), "3.5|2"},
		{"f", "took 1\nidle\n", with(`pattern=took (?P<d>\d+)`), "1!f:2: the line does not match --pattern"},
		{"f.csv", "# made by \"x\na,n\n1,2\n  # again,\"\n3,4\n\"x\n# y\",5\n", with("value=n", "comment=#"), "2|4|5"},
		{"f.txt", "1\n// note\n2\n", with("comment=//"), "1|2"},
		{"f.log", "\x00\x00\x00\x00" + combinedLine + "\n", with("item=client"), "198.51.100.9"},
	})
	checkCases(t, oneBlock, []fileCase{
		{"f.txt", strings.Repeat("7", 1<<16), with("rewrite=line:7="), "!has over 256 matches of --rewrite"},
	})
	checkCases(t, []int{128, blockSize}, []fileCase{
		{"f", iis, with("format=w3c", "value=time-taken"), "250|1500"},
		{"f", iis, with("format=w3c", "value=time-taken", "unit=s"), "0.25|1.5"},
		{"f", iis, with("format=w3c", "time=time", "zone=Asia/Tokyo"), "2025-05-06T07:08:09|2025-05-07T10:00:00"},
		{"f", cloudFront, with("format=w3c", "value=time-taken", "unit=ms"), "2"},
		{"f", "#Fields: a n\n\"x y\" 1\n2\n", with("format=w3c", "value=n"), "1!f:3: the row has 1 fields, but #Fields has 2"},
	})
}

func TestAlignedColumns(t *testing.T) {
	const disks = "Filesystem   Size  Use% Mounted on\n/dev/sda1     120   40% /\ntmpfs           8    1% /run/old disk\n"
	const tasks = "VSZ RSS COMMAND\n 10  12 sh -c x\n1234567 40960 big\n  5   7 sleep 5\n"
	const towns = "town       note   n\n---------  ----  --\nSan José          5\nBonn       old   12\n"
	checkCases(t, oneBlock, []fileCase{
		{"f", disks, with("format=columns", "value=size"), "120|8"},
		{"f", disks, with("format=columns", "item=mounted on"), "/|/run/old disk"},
		{"f", tasks, with("format=columns", "value=rss"), "12|40960|7"},
		{"f", tasks, with("format=columns", "item=command"), "sh -c x|big|sleep 5"},
		{"f", "  7 a.go\n 12 b.go\n 19 total\n", with("format=columns", "no-header=true", "value=1"), "7|12"},
		{"f", "procs ---memory---\n r   free\n 1    640\n12     80\n", with("format=columns", "value=free"), "640|80"},
		{"f", "Towns in May\n\n" + towns, with("format=columns", "value=n"), "5|12"},
		{"f", "who what\nn   5\nm   6\n", with("format=columns", "item=n"), `!there is no column "n"`},
		{"f", towns, with("format=columns", "item=town"), "San José|Bonn"},
		{"f", towns, with("format=columns", "value=n"), "5|12"},
		{"f", "a b\n1000 2\n3\t4\n", with("format=columns", "value=b"), "2|4"},
		{"f", "301 640\n4 1280\n", with("format=columns", "no-header=true", "value=2"), "640|1280"},
		{"f", "a b\n1000 2\n10 20 30\n", with("format=columns", "value=b"), "2!f:3: the row's words neither line up"},
	})
}

func TestEnvelopes(t *testing.T) {
	docker := func(stream, text string) string {
		return fmt.Sprintf(`{"log":%q,"stream":%q,"time":"2025-05-06T07:08:09.5Z"}`+"\n", text, stream)
	}
	cri := func(lines ...string) string {
		return "2025-05-06T07:08:09Z " + strings.Join(lines, "\n2025-05-06T07:08:09Z ") + "\n"
	}
	item := func(envelope string) []string { return with("item=", "unwrap="+envelope) }
	checkCases(t, blockSizes, []fileCase{
		{"f.log", docker("stdout", combinedLine+"\r\n"), with("item=client", "unwrap=docker"), "198.51.100.9"},
		{"f", docker("stdout", `a\n`) + docker("stderr", "x\n") + docker("stdout", "b\n") + docker("stdout", "end"), item("docker"), `x|a\nb|end`},
		{"f", cri("stdout P a ", "stderr P x", "stdout P b", "stderr F y", "stdout F", "stdout F c"), item("cri"), "xy|a b|c"},
		{"f", cri("stdout F # note", "stdout F who,n", "stdout F a,1", "stdout F Total,1"), with("value=n", "unwrap=cri", "format=csv", "comment=#"), "1"},
		{"f", cri("stdout F 5"), with("year=2000", "unwrap=cri"), "2025-05-06T07:08:09"},
		{"f", cri("stdout F 5") + "6\n", with("unwrap=cri"), "5!f:2: it is not a line of a CRI log"},
		{"f", "5\n", with("unwrap=docker"), "!f:1: it is not a line of Docker's"},
		{"f", "May  6 07:08:09 web2 app[31]: a: b\n<134>May 16 07:08:09 app: c\n2025-05-06T07:08:09.123456+02:00 ::1 app: d\n" +
			`<165>1 2025-05-06T07:08:09Z web2 app 31 ID7 [x@1 k="a\"] b"][y@1] ` + "\ufeffe\n<14>1 - - - - - - f\n", item("syslog"), "a: b|c|d|e|f"},
		{"f", "Dec 31 23:59:59 h app: 1\nJan  1 00:00:01 h app: 2\n", with("year=2025", "unwrap=syslog"), "2025-12-31T23:59:59|2026-01-01T00:00:01"},
		{"f", "May  6 07:08:09 h app: a\nMay  6 07:08:19 h app: message repeated 3 times: [ a]\n", item("syslog"), "a!stands for several rows"},
	})
	checkCases(t, oneBlock, []fileCase{
		{"f.log", docker("stdout", combinedLine+"\n"), with("item=client"), "!--unwrap docker"},
		{"f.log", "May  6 07:08:09 h nginx: " + combinedLine, with("item=client"), "!--unwrap syslog"},
	})
}

func TestLongRowsAreRefusedInEveryFormat(t *testing.T) {
	long := strings.Repeat("x", 2*maxRecord)
	for _, c := range []fileCase{
		{text: strings.Repeat("T stdout P "+long[:1000]+"\n", 2000), options: with("unwrap=cri")},
		{text: strings.Repeat(`{"log":"`+long[:16000]+`","stream":"stdout"}`+"\n", 130), options: with("unwrap=docker")},
		{text: `["` + long + `"]`, options: with("format=json")},
		{text: "a=" + long, options: with("format=logfmt")},
		{text: long, options: with("log-format=$a")},
		{text: long, options: with("pattern=(?P<a>x)")},
		{text: long, options: with("format=columns")},
		{text: long, options: with("format=w3c")},
		{text: long[:4000], options: with("rewrite=line:x=" + long[:1000])},
	} {
		if got := c.read(t, blockSize); !strings.Contains(got, "over the limit of 1 MiB") {
			t.Errorf("%.40q: got %.200s", c.options, got)
		}
	}
}

func TestTotalsFarDownAPipe(t *testing.T) {
	row := strings.Repeat("x", 1000) + ",2\n"
	for rows, want := range map[int]string{1000: "", longestRecording/len(row) + 1000: "only in its first 16 MiB"} {
		text := "who,n\n" + strings.Repeat(row, rows) + fmt.Sprintf("Total,%d\n", 2*rows)
		file, err := NewReader(t.Context(), "stdin", ReadySource{Text: strings.NewReader(text)}, CSV, mustPlan(t, statsSpec(), Options{Value: "n"}))
		if err != nil {
			t.Fatal(err)
		}
		got := readRest(t, file)
		if len(got.GetValues()) != rows || (got.err == nil) != (want == "") || !strings.Contains(withFlags(got.err), want) {
			t.Errorf("%d rows: got %d, error %v", rows, len(got.GetValues()), got.err)
		}
	}
}

func TestOptionsThatCannotWork(t *testing.T) {
	for want, pairs := range map[string][]string{
		"not both":           {"log-format", "common", "pattern", "(?P<a>.)"},
		"leave out --format": {"log-format", "common", "format", "csv"},
		"has no lines":       {"format", "json", "unwrap", "cri"},
		"needs its # lines":  {"format", "w3c", "comment", "#"},
		"or give --year":     {"time-format", "%d.%m."},
	} {
		if _, err := NewPlan(statsSpec(), given(t, pairs...)); !strings.Contains(withFlags(err), want) {
			t.Errorf("%q: got %v, want %s", pairs, err, want)
		}
	}
	for pattern, want := range map[string]string{`(\d+)`: "no named group", `(?P<a>x)(?=y)`: "`(?=`"} {
		if _, err := parsePattern(pattern); !strings.Contains(withFlags(err), want) {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
	}
}
