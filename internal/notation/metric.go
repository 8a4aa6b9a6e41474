package notation

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Other is each label's value in the group that merges those past a limit.
const Other = "(other)"

const belowPrefix = "below:"

var percentile = regexp.MustCompile(`^[pP](\d+(?:\.\d+)?)$`)

// Metric reads a figure such as mean or p99, or the ratio of two.
func Metric(text string) (*summaryv1.Metric, error) {
	top, bottom, isRatio := strings.Cut(text, "/")
	metric := &summaryv1.Metric{Figure: parseFigure(top), Over: parseFigure(bottom)}
	if metric.Figure == nil || isRatio && metric.Over == nil {
		return nil, errors.New("use count, sum, min, max, mean, last, median, distinct, rate, a share such as below:300, " +
			"a percentile from p0 to p100, or a ratio of two such as count/distinct")
	}
	return metric, nil
}

// Sort reads a metric, or its change if "change:" comes before it.
func Sort(text string) (metric *summaryv1.Metric, change bool, err error) {
	text, change = strings.CutPrefix(strings.ToLower(text), "change:")
	if metric, err = Metric(text); err != nil {
		return nil, false, fmt.Errorf("%w; change:p99 is the change of one", err)
	}
	return metric, change, nil
}

// Quantile reads a number from 0 to 1, or a percentile such as p99.
func Quantile(text string) (float64, error) {
	if match := percentile.FindStringSubmatch(text); match != nil {
		// The point is moved in the text, since 99.9 / 100 is not 0.999.
		text = match[1] + "e-2"
	}
	q, err := strconv.ParseFloat(text, 64)
	if err != nil || !(q >= 0 && q <= 1) {
		return 0, errors.New("not a number from 0 to 1; the 99th percentile is 0.99, or p99")
	}
	return q, nil
}

// Percentile writes 0.999 as p99.9. Fifteen digits hide the rounding of the product.
func Percentile(q float64) string { return "p" + strconv.FormatFloat(math.Abs(q)*100, 'g', 15, 64) }

// Below writes the name of the share at or under a value.
func Below(value float64) string {
	if size := math.Abs(value); size >= 1e-6 && size < 1e21 {
		return belowPrefix + strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(belowPrefix, value)
}

// parseFigure returns nil for text that names no figure.
func parseFigure(text string) *summaryv1.Figure {
	text = strings.TrimSpace(text)
	if q, err := Quantile(text); err == nil && percentile.MatchString(text) {
		return &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_QUANTILE, Quantile: q}
	}
	if number, isShare := strings.CutPrefix(strings.ToLower(text), belowPrefix); isShare {
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			return &summaryv1.Figure{Statistic: summaryv1.Statistic_STATISTIC_BELOW, Value: value}
		}
	}
	statistic, err := Enum[summaryv1.Statistic](text)
	if err != nil || statistic == summaryv1.Statistic_STATISTIC_QUANTILE || statistic == summaryv1.Statistic_STATISTIC_BELOW {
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
