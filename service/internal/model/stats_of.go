package model

import "github.com/summaryd/summaryd/summaries/stats"

// StatsOf returns the figures of a sketch whose kind answers stats.
func StatsOf(sketch Sketch) stats.Sketch {
	switch s := sketch.(type) {
	case *Remote:
		return s.Sketch
	case interface{ Stats() stats.Sketch }:
		return s.Stats()
	default:
		return *s.(*stats.Sketch)
	}
}
