package narrow

// mergeSorted returns the values of some sorted lists in a new one. Surveys and rounds spend most
// of their time here; merging spares them a full sort.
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
	// Two values a step, with no branch on a comparison: it would be mispredicted half the time.
	i, j := 0, 0
	for i+1 < len(a) && j+1 < len(b) {
		fromA := atMost(a[i], b[j+1]) + atMost(a[i+1], b[j])
		out[i+j], out[i+j+1] = min(a[i], b[j]), min(max(a[i], b[j]), min(a[i+1], b[j+1]))
		i, j = i+fromA, j+2-fromA
	}
	for i < len(a) && j < len(b) {
		fromA := atMost(a[i], b[j])
		out[i+j] = min(a[i], b[j])
		i, j = i+fromA, j+1-fromA
	}
	return append(append(out[:i+j], a[i:]...), b[j:]...)
}

// atMost is 1 if x is at most y, else 0.
func atMost(x, y float64) int {
	if x <= y {
		return 1
	}
	return 0
}
