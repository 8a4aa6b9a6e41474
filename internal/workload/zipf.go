package workload

import (
	"math"
	"math/rand/v2"
)

// zipf samples ranks in constant time and space, by the method of Hörmann and Derflinger,
// "Rejection-inversion to generate variates from monotone discrete distributions" (1996). The
// standard library's generator takes only exponents above 1.
type zipf struct {
	ranks, exponent float64
	from, to        float64 // the range of areas to draw from
	squeeze         float64 // a draw this close below its rank is accepted with no further test
}

func newZipf(ranks int, exponent float64) zipf {
	z := zipf{ranks: float64(ranks), exponent: exponent}
	z.from, z.to = z.area(1.5)-1, z.area(z.ranks+0.5)
	z.squeeze = 2 - z.inverseArea(z.area(2.5)-math.Pow(2, -exponent))
	return z
}

// rank draws a rank from 1.
func (z *zipf) rank(random *rand.Rand) int {
	for {
		area := z.from + random.Float64()*(z.to-z.from)
		x := z.inverseArea(area)
		rank := min(max(math.Round(x), 1), z.ranks)
		if rank-x <= z.squeeze || area >= z.area(rank+0.5)-math.Pow(rank, -z.exponent) {
			return int(rank)
		}
	}
}

// area integrates t^-exponent from 1 to x, in a form that stays accurate near exponent 1.
func (z *zipf) area(x float64) float64 {
	if z.exponent == 1 {
		return math.Log(x)
	}
	return math.Expm1((1-z.exponent)*math.Log(x)) / (1 - z.exponent)
}

func (z *zipf) inverseArea(area float64) float64 {
	if z.exponent == 1 {
		return math.Exp(area)
	}
	return math.Exp(math.Log1p(max(-1, (1-z.exponent)*area)) / (1 - z.exponent))
}
