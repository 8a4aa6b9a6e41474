package notation

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var percentile = regexp.MustCompile(`^[pP](\d+(?:\.\d+)?)$`)

// Metric reads a figure such as mean or p99, or the ratio of two.
func Metric(text string) (*summaryv1.Metric, error) {
	top, bottom, isRatio := strings.Cut(text, "/")
	metric := &summaryv1.Metric{Figure: parseFigure(top), Over: parseFigure(bottom)}
	if metric.Figure == nil || isRatio && metric.Over == nil {
		return nil, errors.New("use count, sum, min, max, mean, last, median, distinct, " +
			"a percentile from p0 to p100, or a ratio of two such as count/distinct")
	}
	return metric, nil
}

// parseFigure returns nil for text that names no figure.
func parseFigure(text string) *summaryv1.Figure {
	text = strings.TrimSpace(text)
	if match := percentile.FindStringSubmatch(text); match != nil {
		// The point is moved in the text, since 99.9 / 100 is not 0.999.
		if q, err := strconv.ParseFloat(match[1]+"e-2", 64); err == nil && q <= 1 {
			return &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_QUANTILE, Quantile: q}
		}
	}
	statistic := enumNamed[summaryv1.Statistic](summaryv1.Statistic_value, "STATISTIC_", text)
	if statistic == 0 || statistic == summaryv1.Statistic_STATISTIC_QUANTILE {
		return nil
	}
	return &summaryv1.Figure{Statistic: statistic}
}

// Quantiles reads numbers from 0 to 1. Its error quotes the one that is wrong.
func Quantiles(texts []string) ([]float64, error) {
	quantiles := make([]float64, len(texts))
	for i, text := range texts {
		q, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(q >= 0 && q <= 1) {
			return nil, fmt.Errorf("%q is not a number from 0 to 1; the 99th percentile is 0.99", text)
		}
		quantiles[i] = q
	}
	return quantiles, nil
}

// Gaps reads a policy for gaps.
func Gaps(text string) (summaryv1.Gaps, error) {
	gaps := enumNamed[summaryv1.Gaps](summaryv1.Gaps_value, "GAPS_", text)
	if gaps == 0 {
		return 0, errors.New("use skip, zero, interpolate or previous")
	}
	return gaps, nil
}

// enumNamed returns the value of a protobuf enum that a word stands for, or 0 if there is none.
func enumNamed[E ~int32](values map[string]int32, prefix, word string) E {
	return E(values[prefix+strings.ToUpper(word)])
}
