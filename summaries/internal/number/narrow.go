package number

import "math"

// AddNarrow adds terms to sums. If a sum would need more than 32 bits, it changes nothing.
func AddNarrow(sums, terms []uint32) (done bool) {
	var all uint64
	sums = sums[:len(terms)]
	for i, term := range terms {
		sum := uint64(sums[i]) + uint64(term)
		sums[i] = uint32(sum)
		all |= sum
	}
	if all <= math.MaxUint32 {
		return true
	}
	for i, term := range terms {
		sums[i] -= term
	}
	return false
}
