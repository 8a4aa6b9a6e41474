package main

import (
	"errors"
	"fmt"
	"time"
)

// trial is one load, and the rows that are measured on it. It prints each as it goes.
type trial struct {
	names []string
	run   func() error
}

func (l *lab) reportTrials(trials []trial) error {
	if len(trials) > 0 {
		printHeader("row", "what", "measured", "target", "met")
	}
	var failures []error
	for _, t := range trials {
		var missing missingPeer
		switch err := t.run(); {
		case errors.As(err, &missing):
			printUnjudged(t.names[0], missing.Error(), "skipped")
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", t.names[0], err))
		}
	}
	return errors.Join(failures...)
}

// printFigure prints a figure that must not exceed its limit. A figure of 0 could not be taken.
func printFigure(name, what string, figure, limit float64, format func(float64) string) {
	printRow("`"+name+"`", what, format(figure), "≤ "+format(limit), yesOrNo(figure > 0 && figure <= limit))
}

// printRatio prints a figure that must not exceed limit times another.
func printRatio(name, what string, figure, other, limit float64, format func(float64) string) {
	ratio := figure / other
	measured := fmt.Sprintf("%s against %s (%.2g x)", format(figure), format(other), ratio)
	printRow("`"+name+"`", what, measured, fmt.Sprintf("≤ %g x", limit), yesOrNo(ratio <= limit))
}

// printUnjudged prints a figure that has no target.
func printUnjudged(name, what, measured string) { printRow("`"+name+"`", what, measured, "", "") }

// median repeats a measurement.
func (l *lab) median(measure func() (time.Duration, error)) (seconds float64, err error) {
	times := make([]time.Duration, l.repetitions)
	for i := range times {
		if times[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return medianOf(times, time.Duration.Seconds), nil
}
