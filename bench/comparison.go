package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// sample is one timed run of one side.
type sample struct {
	// figure is rows a second, or for a latency, seconds.
	figure float64
	// cpuPerRow is processor time in nanoseconds, or 0 if it was not taken.
	cpuPerRow float64
	// spent is what the comparison's budget limits.
	spent float64
}

func rate(rows int, elapsed, cpu time.Duration) sample {
	return sample{figure: float64(rows) / elapsed.Seconds(), cpuPerRow: float64(cpu) / float64(rows)}
}

// side does a run from a fresh start, and checks its answer.
type side func() (sample, error)

// comparison is a row of the main table.
type comparison struct {
	name       string
	ours, peer side
	against    string
	// target is the least that ours divided by the peer's may be, or for a latency the most. 0 is none.
	target  float64
	latency bool
	budget  *budget
}

// budget limits something other than time, in the worst of our runs.
type budget struct {
	unit  string
	limit float64
}

func (l *lab) reportComparisons(comparisons []comparison) error {
	if len(comparisons) == 0 {
		return nil
	}
	printHeader("row", "ours", "against", "theirs", "ratio (range)", "target", "met", "CPU ns a row: ours, theirs")
	var failures []error
	var skips []string
	for _, c := range comparisons {
		var missing missingPeer
		switch ours, peer, err := l.interleave(c); {
		case l.ctx.Err() != nil:
			return l.ctx.Err()
		case errors.As(err, &missing):
			skips = append(skips, fmt.Sprintf("Skipped `%s`: %s.", c.name, missing))
		case err != nil:
			failures = append(failures, fmt.Errorf("%s: %w", c.name, err))
		default:
			c.print(ours, peer)
		}
	}
	if len(skips) > 0 {
		fmt.Printf("\n%s\n", strings.Join(skips, "\n"))
	}
	return errors.Join(failures...)
}

// interleave lets the sides take turns, so that a slow spell of the machine falls on both.
func (l *lab) interleave(c comparison) (ours, peer []sample, err error) {
	ours, peer = make([]sample, l.repetitions), make([]sample, l.repetitions)
	for i := range l.repetitions {
		if peer[i], err = c.peer(); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", c.against, err)
		}
		if ours[i], err = c.ours(); err != nil {
			return nil, nil, err
		}
	}
	return ours, peer, nil
}

func (c comparison) print(ours, peer []sample) {
	figure := func(s sample) float64 { return s.figure }
	ourFigure, peerFigure := medianOf(ours, figure), medianOf(peer, figure)
	ratios := make([]float64, len(ours))
	for i := range ratios {
		ratios[i] = ours[i].figure / peer[i].figure
	}
	ratio, format := ourFigure/peerFigure, formatRate
	target, met := fmt.Sprintf("≥ %g", c.target), ratio >= c.target
	if c.latency {
		target, met, format = fmt.Sprintf("≤ %g", c.target), ratio <= c.target, formatSeconds
	}
	ourText := format(ourFigure)
	if c.budget != nil {
		spent := slices.MaxFunc(ours, func(a, b sample) int { return cmp.Compare(a.spent, b.spent) }).spent
		ourText += fmt.Sprintf(", %.0f %s", spent, c.budget.unit)
		target += fmt.Sprintf(", ≤ %g %s", c.budget.limit, c.budget.unit)
		met = met && spent <= c.budget.limit
	}
	verdict := yesOrNo(met)
	if c.target == 0 {
		target, verdict = "", ""
	}
	printRow("`"+c.name+"`", ourText, c.against, format(peerFigure),
		fmt.Sprintf("%.2f (%.2f-%.2f)", ratio, slices.Min(ratios), slices.Max(ratios)), target, verdict, formatCPU(ours, peer))
}

func formatCPU(ours, peer []sample) string {
	if ours[0].cpuPerRow == 0 {
		return ""
	}
	cpu := func(s sample) float64 { return s.cpuPerRow }
	return fmt.Sprintf("%.0f, %.0f", medianOf(ours, cpu), medianOf(peer, cpu))
}

func medianOf[T any](runs []T, figure func(T) float64) float64 {
	figures := make([]float64, len(runs))
	for i, run := range runs {
		figures[i] = figure(run)
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}
