package countmin

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

const probeCount = 15

// probes are hashes of single bytes that are not UTF-8, and so of no item. Stored sketches depend
// on them: they can never change.
var probes = func() (hashes [probeCount]uint64) {
	for i := range hashes {
		hashes[i] = xxh3.Hash([]byte{0x80 + byte(i)})
	}
	return hashes
}()

// Noise returns what the grid typically estimates for an item that it never saw: the median
// estimate of 15 fixed probes.
func (g *Grid) Noise() uint64 {
	var meter NoiseMeter
	return meter.Read(g)
}

// NoiseMeter follows the noise of one grid cheaply. It remembers the least cell of each of the
// eight lowest probes. Cells only rise, so the median stands until one of those passes it.
// The zero value is ready to use.
type NoiseMeter struct {
	witnesses [probeCount/2 + 1]uint32
	limit     uint64 // the noise + 1, or 0 before the first reading
}

// Read returns g.Noise().
func (m *NoiseMeter) Read(g *Grid) uint64 {
	for _, cell := range &m.witnesses {
		if g.get(cell) >= m.limit {
			m.measure(g)
			break
		}
	}
	return m.limit - 1
}

func (m *NoiseMeter) measure(g *Grid) {
	type reading struct {
		cell     uint32
		estimate uint64
	}
	var readings [probeCount]reading
	for i, hash := range &probes {
		readings[i].cell, readings[i].estimate = g.leastCell(hash)
	}
	slices.SortFunc(readings[:], func(a, b reading) int { return cmp.Compare(a.estimate, b.estimate) })
	for i := range m.witnesses {
		m.witnesses[i] = readings[i].cell
	}
	m.limit = readings[probeCount/2].estimate + 1
}
