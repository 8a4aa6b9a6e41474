package printable

import summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"

// Baseline returns a rule's baseline as a flag would take it, such as trailing:1d.
func Baseline(rule *summaryv1.OutlierRule) string {
	text := Enum(rule.GetBaseline())
	if rule.GetLookback() != nil {
		text += ":" + Duration(rule.GetLookback().AsDuration())
	}
	return text
}

// Marks returns the words that say how a point's figures came about.
func Marks(point *summaryv1.Point) (words []string) {
	if point.GetFilled() {
		words = append(words, "filled")
	}
	if point.GetEstimated() {
		words = append(words, "estimated")
	}
	if point.GetReset_() {
		words = append(words, "reset")
	}
	if point.GetPartial() {
		words = append(words, "partial")
	}
	return words
}
