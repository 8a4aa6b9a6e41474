package notation

import (
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// Retention reads a duration, or forever, for which it returns nil.
func Retention(text string) (*durationpb.Duration, error) {
	if text == "forever" {
		return nil, nil
	}
	duration, err := Duration(text)
	if errors.Is(err, errNotDuration) {
		err = fmt.Errorf("%w, or forever", err)
	}
	return durationpb.New(duration), err
}

// Rollup reads WIDTH or WIDTH:RETAIN.
func Rollup(text string) (*summaryv1.Rollup, error) {
	widthText, retainText, hasRetain := strings.Cut(text, ":")
	width, err := Duration(widthText)
	if err != nil {
		return nil, fmt.Errorf("for the width, %w", err)
	}
	rollup := &summaryv1.Rollup{Width: durationpb.New(width)}
	if !hasRetain {
		return rollup, nil
	}
	if rollup.Retain, err = Retention(retainText); err != nil {
		return nil, fmt.Errorf("for the retention, %w", err)
	}
	return rollup, nil
}
