package rows

import (
	"fmt"
	"strings"
	"testing"
)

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
