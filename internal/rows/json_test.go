package rows

import (
	"strings"
	"testing"
)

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
