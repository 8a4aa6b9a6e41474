package outlier

import "iter"

// Episode is outliers of one series that overlap or touch.
type Episode struct {
	// Start is that of the first window, and End that of the last.
	Start, End int64
	// Count is the number of windows.
	Count int64
	// Peak is a window that is furthest from its baseline.
	Peak Window

	peakFactor float64
	stretches  []stretch
}

// Windows yields the episode's windows in order. There may be very many: see Count.
func (e Episode) Windows() iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for _, s := range e.stretches {
			for i := range s.windows {
				if !yield(s.window(i)) {
					return
				}
			}
		}
	}
}

func (e *Episode) add(s stretch) {
	if e.Count == 0 {
		e.Start = s.start
	}
	if peak, factor := s.furthest(); e.Count == 0 || factor > e.peakFactor {
		e.Peak, e.peakFactor = peak, factor
	}
	e.End = s.startOf(s.windows-1) + s.detector.rule.Window
	e.Count, e.stretches = e.Count+s.windows, append(e.stretches, s)
}

// Episodes judges one series, and yields its episodes in order. The cells may come in any order, and
// several may have the same time. Those outside the range are left out.
func (d *Detector) Episodes(cells []Cell) iter.Seq[Episode] {
	return func(yield func(Episode) bool) {
		var open Episode
		for s := range d.outliers(cells) {
			if open.Count > 0 && s.start > open.End {
				if !yield(open) {
					return
				}
				open = Episode{}
			}
			open.add(s)
		}
		if open.Count > 0 {
			yield(open)
		}
	}
}

// outliers yields, in order, stretches of outliers that have no hole.
func (d *Detector) outliers(cells []Cell) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		for s := range d.stretches(d.inOrder(cells)) {
			first, second := s.below(), s.above()
			if second.start < first.start {
				first, second = second, first
			}
			if !d.yieldPieces(first, yield) || !d.yieldPieces(second, yield) {
				return
			}
		}
	}
}

func (d *Detector) yieldPieces(s stretch, yield func(stretch) bool) bool {
	if d.rule.Slide <= d.rule.Window {
		return s.windows == 0 || yield(s)
	}
	for i := range s.windows {
		if !yield(s.slice(i, i+1)) {
			return false
		}
	}
	return true
}
