package chart

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

// maxPanels is the most groups that get a panel each.
const maxPanels = 6

// labelText names a group, as in "path=/, status=200".
func labelText(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+cmp.Or(labels[name], `""`))
	}
	return strings.Join(pairs, ", ")
}

// spanText gives the time or the bins that a result covers, if it has any.
func spanText(result *summaryv1.Result, zone *time.Location) string {
	switch {
	case result.BinStart != nil:
		return "bins " + shortest(result.GetBinStart()) + " to " + shortest(result.GetBinEnd())
	case result.GetStart() == nil:
		return ""
	}
	start, end := result.GetStart().AsTime().In(zone), result.GetEnd().AsTime().In(zone)
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", "2006-01-02 15:04:05.999"} {
		exact := func(t time.Time) bool {
			read, err := time.ParseInLocation(layout, t.Format(layout), zone)
			return err == nil && read.Equal(t)
		}
		if exact(start) && exact(end) {
			return start.Format(layout) + " to " + strings.TrimPrefix(end.Format(layout), start.Format("2006-01-02 "))
		}
	}
	// The clocks showed one of the times twice.
	return start.Format(time.RFC3339) + " to " + end.Format(time.RFC3339)
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// largest returns the n elements of greatest size, in the order that they had.
func largest[T any](all []T, n int, size func(T) float64) []T {
	if len(all) <= n {
		return all
	}
	sizes, order := make([]float64, len(all)), make([]int, len(all))
	for i, element := range all {
		sizes[i], order[i] = size(element), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	kept := make([]T, 0, n)
	for _, i := range slices.Sorted(slices.Values(order[:n])) {
		kept = append(kept, all[i])
	}
	return kept
}

// noteCut says so if only some of the groups are shown.
func (c *Chart) noteCut(shown, all int, which string) {
	if shown < all {
		c.Notef("Showing %d of %s groups: those with %s.", shown, printable.Count(all), which)
	}
}
