package rows

import (
	"strings"
	"testing"
)

const (
	combinedLine  = `198.51.100.9 - - [06/May/2025:07:08:09 +0200] "GET /a?b=1 HTTP/1.1" 200 640 "-" "Some Agent/1.0"`
	nginxCombined = `$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"`
	haproxyLine   = `2001:db8::7:50112 [06/May/2025:07:08:09.250] web~ app/s2 3/0/1/-1/+42 504 194 - - sH-- 2/2/1/1/0 0/0 {example.org|a b} "GET /x HTTP/1.1"`
)

func TestLogFormats(t *testing.T) {
	read := func(format, line, option, want string, more ...string) fileCase {
		return fileCase{"f.log", line + "\n", append(with("log-format="+format, option), more...), want}
	}
	const forged = `198.51.100.9 - x [01/Jan/2001:00:00:00 +0000] \"GET /\" 1 1 [06/May/2025:07:08:09 +0000] "GET / HTTP/1.1" 401 - "-" "-"`
	checkCases(t, oneBlock, []fileCase{
		read(nginxCombined+" $request_time", combinedLine+" 0.118", "value=request_time", "0.118"),
		read(nginxCombined+" $request_time", combinedLine+" 0.118", "value=request_time", "118", "unit=ms"),
		read(nginxCombined+" $request_time", combinedLine+" 0.1 0.2", "value=request_time", "!f.log:1: the line does not fit --log-format"),
		read(nginxCombined+` rt=$request_time ut="$upstream_response_time"`, combinedLine+` rt=0.4 ut="0.1, 0.2 : -"`, "value=upstream_response_time", "0.3"),
		read("$upstream_addr $upstream_response_time $status", "a:80, b:80 0.5, 0.25 502", "value=upstream_response_time", "0.75"),
		read("log_format x '$status ' # it's\n  \"\\\"${request}\\\"\";", `200 "GET /a?b HTTP/1.1"`, "item=path", "/a"),
		read("'$status\\t' '$uri$is_args$args'", "200\t/a b?c", "item=target", "/a b?c"),
		read(`"$request" "$status"`, `"GET /a HTTP/1.1" "200"`, "item=status", "200"),
		read("$scheme://$host$request_uri $status", "https://example.org/a?b 200", "item=host", "example.org"),
		read("$request $http_referer", "GET /a HTTP/1.1 -", "item=path", "/a"),
		read(`$http_x_forwarded_for [$time_local]`, "203.0.113.5, 10.0.0.1 [06/May/2025:07:08:09 +0200]", "item=client", "203.0.113.5"),
		read("$host:$server_port:$remote_addr $status", "example.org:443:2001:db8::7 200", "item=client", "2001:db8::7"),
		read("$msec $status", "1746515289.250 200", "time=", "2025-05-06T07:08:09.25"),

		read(`LogFormat "%h %l %u %t \"%r\" %>s %b %T/%D" timed`, `::1 - "" [06/May/2025:07:08:09 +0200] "GET / HTTP/1.1" 200 5 1/1250000`, "value=request_time", "1.25"),
		read(`"%s %>s \"%400,501{X-Trace}i\" 100%%"`, `302 200 "a \"b\"" 100%`, "item=status", "200"),
		read(`%s \"%{X-Trace}i\"`, `200 "a \"b\""`, "item=http_x_trace", `a \"b\"`),
		read(`%{ms}T %m %U%q`, "250 GET /a?b", "value=request_time", "250000", "unit=us"),
		read(`[%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %B`, "[06/May/2025 07:08:09.250 +0200] 5", "time=", "2025-05-06T05:08:09.25"),

		read("combined", combinedLine+` "more" 0.3`, "item=agent", "Some Agent/1.0"),
		read("combined", strings.TrimSuffix(combinedLine, `1.0"`), "item=agent", "Some Agent/"),
		read("combined", forged, "time=", "2025-05-06T07:08:09"),
		read("combined", forged, "value=bytes", "0"),
		read("common", combinedLine, "value=bytes", "640"),
		read("common", "example.org "+combinedLine, "item=client", "!does not fit"),
		read("vhost_combined", "example.org:443 "+combinedLine, "item=client", "198.51.100.9"),
		read("haproxy", "May  6 07:08:09 lb haproxy[7]: "+haproxyLine, "value=request_time", "0.042", "unwrap=syslog"),
		read("haproxy", haproxyLine, "value=bytes", "194"),
		read("haproxy", haproxyLine, "value=upstream_header_time", ""),
		read("haproxy", haproxyLine, "item=client", "2001:db8::7"),
		read("haproxy", haproxyLine, "time=", "2025-05-06T05:08:09.25", "zone=Europe/Berlin"),
		read("haproxy", strings.Replace(haproxyLine, "{example.org|a b} ", "", 1), "item=path", "/x"),

		{"f.log", forged, with("time="), "2025-05-06T07:08:09"},
		{"f.log", strings.Replace(combinedLine, "- -", "- ci[bot]", 1), with("value=bytes"), "640"},
		{"f.log", "203.0.113.5, 10.0.0.1, " + combinedLine, with("item=client"), "203.0.113.5"},
		{"f.log", combinedLine + "\nexample.org:80:" + combinedLine, with("item=client"), "!f.log:2: its client \"example.org:80:198.51.100.9\" is more than an address; give the line's layout with --log-format"},
		{"f.log", "example.org:80 " + combinedLine, with("item=client"), "!--log-format vhost_combined"},
		{"f.log", combinedLine + " 0.3", with("value=request_time"), "!for more fields use --log-format"},
	})
}

func TestLogFormatsThatCannotWork(t *testing.T) {
	for format, want := range map[string]string{
		"$status $host$remote_user":      "at character 9: nothing stands between $host and $remote_user",
		"$http_user_agent $http_referer": "at character 1: $http_user_agent has spaces",
		"$status ${host":                 "at character 9: the closing } is missing",
		`$status\n$host`:                 "at character 1: there is a line break",
		"%h %Z":                          `at character 4: "%Z" is not a directive`,
		"%h %{Referer":                   "at character 4",
		"%{days}T":                       "at character 1",
		` -  [] "" `:                     "it has no variable",
		"log_format x '$status' $host;":  "not all in quotes",
	} {
		if _, err := ParseLogFormat(format); !strings.Contains(withFlags(err), want) {
			t.Errorf("%s: got %v, want %s", format, err, want)
		}
	}
}
