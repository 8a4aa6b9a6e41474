package outlier

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestExactSumRoundsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var sum exactSum
		truth := new(big.Float).SetPrec(2200)
		var terms []float64
		for range 30 {
			// Few bits, about a mantissa apart, often land half way between two floats.
			term := math.Ldexp(float64(random.IntN(7)-3), []int{-1074, -106, -54, -53, -52, 0, 1, 53, 330}[random.IntN(9)])
			switch random.IntN(4) {
			case 0:
				term *= random.Float64()
			case 1:
				if len(terms) > 0 {
					term, terms = -terms[0], terms[1:]
				}
			}
			terms = append(terms, term)
			sum.add(term)
			if want, _ := truth.Add(truth, big.NewFloat(term)).Float64(); sum.value() != want {
				t.Fatalf("the parts %v give %v, want %v", sum.parts, sum.value(), want)
			}
		}
	}
}
