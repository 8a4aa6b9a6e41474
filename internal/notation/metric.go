package notation

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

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
	statistic, err := Enum[summaryv1.Statistic](text)
	if err != nil || statistic == summaryv1.Statistic_STATISTIC_QUANTILE {
		return nil
	}
	return &summaryv1.Figure{Statistic: statistic}
}

// Enum reads the last word of the name of a protobuf enum's value. The first value has no word.
func Enum[E interface {
	~int32
	protoreflect.Enum
}](word string) (E, error) {
	values := E(0).Descriptor().Values()
	var words []string
	for i := 1; i < values.Len(); i++ {
		name := string(values.Get(i).Name())
		name = name[strings.LastIndexByte(name, '_')+1:]
		if strings.EqualFold(name, word) {
			return E(values.Get(i).Number()), nil
		}
		words = append(words, strings.ToLower(name))
	}
	last := len(words) - 1
	return 0, fmt.Errorf("use %s or %s", strings.Join(words[:last], ", "), words[last])
}
