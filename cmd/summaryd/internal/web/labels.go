package web

import (
	"regexp"
	"slices"
)

var (
	notInLabelName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	labelStart     = regexp.MustCompile(`^_?[a-zA-Z]`)
)

// LabelNames gives each of a summary's labels a name of its own that any Prometheus takes, and that is
// not reserved. Those that need no change choose first.
func LabelNames(labels, reserved []string) map[string]string {
	names, taken := map[string]string{}, slices.Clone(reserved)
	for _, changing := range []bool{false, true} {
		for _, label := range slices.Compact(slices.Sorted(slices.Values(labels))) {
			name := notInLabelName.ReplaceAllString(label, "_")
			for !labelStart.MatchString(name) || slices.Contains(taken, name) {
				name = "label_" + name
			}
			if names[label] == "" && (changing || name == label) {
				names[label], taken = name, append(taken, name)
			}
		}
	}
	return names
}
