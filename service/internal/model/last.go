package model

import "github.com/summaryd/summaryd/summaries/stats"

// LastTimeMs returns the time of the last value of a sketch whose kind answers stats.
func LastTimeMs(sketch Sketch) int64 {
	var all stats.Sketch
	switch s := sketch.(type) {
	case *Remote:
		all = s.Sketch
	case quantileSketch:
		all = s.Stats()
	default:
		all = *s.(*stats.Sketch)
	}
	figures, _ := all.Figures()
	return figures.LastAt
}
