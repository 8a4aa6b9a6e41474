package render

import (
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

func TestAQuantileIsRoundedToItsBounds(t *testing.T) {
	for want, q := range map[float64]*summaryv1.Quantile{
		34.9:    {Value: 34.90939, Low: 34.57, High: 35.25},
		1230:    {Value: 1234.567, Low: 1222, High: 1247},
		1235:    {Value: 1234.567, Low: 1233.3, High: 1235.8},
		-0.0123: {Value: -0.012345, Low: -0.0125, High: -0.0122},
		// Bounds that are far apart say nothing of the value's own error.
		505: {Value: 504.67, Low: 1, High: 1000},
		// Halfway between two values of the kind exact.
		1234.625: {Value: 1234.625, Low: 1200.25, High: 1269},
	} {
		q.Quantile = 0.5
		if got := supported(q, 4); got != want {
			t.Errorf("%v is rounded to %v, want %v", q, got, want)
		}
	}
}

func TestAShareNeverSeemsHigherThanItIs(t *testing.T) {
	for want, s := range map[string]*summaryv1.Share{
		"29.00%":                    {Share: 0.29, Low: 0.29, High: 0.29},
		"99.89%":                    {Share: 0.99896, Low: 0.99896, High: 0.99896},
		"99.9995%":                  {Share: 0.9999957, Low: 0.9999957, High: 0.9999957},
		"100.00%":                   {Share: 1, Low: 1, High: 1},
		"0.0003%":                   {Share: 3e-6, Low: 3e-6, High: 3e-6},
		"97.35% (97.11% to 97.56%)": {Share: 0.97359, Low: 0.97119, High: 0.97551},
	} {
		if got := shareCell(s).text; got != want {
			t.Errorf("%v is written %s, want %s", s, got, want)
		}
	}
}
