package narrow

// mergeSorted returns the values of some sorted lists in a new one. Surveys and rounds spend most
// of their time here; sorting the values afresh would take ten times as long.
func mergeSorted(lists [][]float64) []float64 {
	count := 0
	for _, list := range lists {
		count += len(list)
	}
	return mergeInto(make([]float64, count), make([]float64, count), lists)
}

// mergeInto merges lists into the start of out and returns that part. It overwrites scratch.
func mergeInto(out, scratch []float64, lists [][]float64) []float64 {
	if len(lists) == 1 {
		return out[:copy(out, lists[0])]
	}
	a := mergeInto(scratch, out, lists[:len(lists)/2])
	b := mergeInto(scratch[len(a):], out, lists[len(lists)/2:])
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		// The compiler makes no branch of this, which would be mispredicted half the time.
		fromA := 0
		if a[i] <= b[j] {
			fromA = 1
		}
		out[i+j] = min(a[i], b[j])
		i, j = i+fromA, j+1-fromA
	}
	return append(append(out[:i+j], a[i:]...), b[j:]...)
}
