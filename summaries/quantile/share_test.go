package quantile

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Values at the edges of bins are those that rounding may put on either side.
func TestSharesEncloseTheTruthAtTheEdgesOfBins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	for _, accuracy := range []float64{minAccuracy, 0.01, maxAccuracy} {
		for _, size := range []float64{1e-320, -1e-9, 1, 300, -1e90} {
			s, err := New(Options{Accuracy: accuracy})
			if err != nil {
				t.Fatal(err)
			}
			values := []float64{0}
			for step := range 4 {
				edge := math.Copysign(s.scale.edge(int(s.scale.key(math.Abs(size)))-keyBias+step)/lift, size)
				values = append(values, math.Nextafter(edge, 0), edge, math.Nextafter(edge, 2*edge), edge*(1+accuracy))
			}
			weights := make([]uint64, len(values))
			for i, v := range values {
				weights[i] = random.Uint64N(4)
				if err := s.Add(v, weights[i], 0); err != nil {
					t.Fatal(err)
				}
			}
			shares, err := s.Below(values)
			if err != nil || len(shares) != len(values) {
				t.Fatalf("got %v, %v", shares, err)
			}
			for _, share := range shares {
				var under uint64
				for i, v := range values {
					if v <= share.Value {
						under += weights[i]
					}
				}
				if truth := float64(under) / float64(s.Count()); !(share.Low <= min(truth, share.Share) && share.High >= max(truth, share.Share)) {
					t.Errorf("at accuracy %v the truth is %v, and the answer %+v", accuracy, truth, share)
				}
			}
		}
	}
}
