package printable

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Rollup returns a rollup as its flag would take it, such as 1h:90d.
func Rollup(rollup *summaryv1.Rollup) string {
	text := Duration(rollup.GetWidth().AsDuration())
	if rollup.GetRetain() != nil {
		text += ":" + Duration(rollup.GetRetain().AsDuration())
	}
	return text
}

// Rollups returns those of a spec, with commas between them.
func Rollups(spec *summaryv1.Spec) string {
	var texts []string
	for _, rollup := range spec.GetRollups() {
		texts = append(texts, Rollup(rollup))
	}
	return strings.Join(texts, ",")
}

// OriginRollups returns the widths of an origin's rollups, or "none". It is "" if they are the spec's.
func OriginRollups(origin *summaryv1.Origin, spec *summaryv1.Spec) string {
	same := func(width *durationpb.Duration, rollup *summaryv1.Rollup) bool {
		return width.AsDuration() == rollup.GetWidth().AsDuration()
	}
	switch {
	case slices.EqualFunc(origin.GetRollups(), spec.GetRollups(), same):
		return ""
	case len(origin.GetRollups()) == 0:
		return "none"
	}
	var widths []string
	for _, width := range origin.GetRollups() {
		widths = append(widths, Duration(width.AsDuration()))
	}
	return strings.Join(widths, ",")
}
