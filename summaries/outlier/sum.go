package outlier

// exactSum is a sum with no rounding error, by Shewchuk's expansions: a few floats, rising in size,
// whose bits do not overlap and which add up to it.
type exactSum struct{ parts []float64 }

// twoSum returns a+b, and what rounding took from it.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	taken := sum - a
	return sum, (a - (sum - taken)) + (b - taken)
}

func (s *exactSum) add(term float64) {
	kept := s.parts[:0]
	for _, part := range s.parts {
		var lost float64
		if term, lost = twoSum(term, part); lost != 0 {
			kept = append(kept, lost)
		}
	}
	if term != 0 {
		kept = append(kept, term)
	}
	s.parts = kept
}

// value returns the nearest float, which therefore does not depend on the terms that came and went.
func (s *exactSum) value() float64 {
	var sum, lost float64
	rest := s.parts
	for len(rest) > 0 && lost == 0 {
		sum, lost = twoSum(sum, rest[len(rest)-1])
		rest = rest[:len(rest)-1]
	}
	// If that rounding was from exactly half way, the smaller parts decide its direction.
	if len(rest) > 0 && (lost < 0) == (rest[len(rest)-1] < 0) {
		if neighbour, inexact := twoSum(sum, lost+lost); inexact == 0 {
			return neighbour
		}
	}
	return sum
}
