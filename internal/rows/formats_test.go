package rows

import (
	"strings"
	"testing"
)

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
