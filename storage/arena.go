package storage

// maxKeptArena bounds the memory that stays behind after a large transaction.
const maxKeptArena = 32 << 20

// An arena holds the values of one transaction, which bbolt reads only when it commits. The next
// transaction uses the same memory.
type arena struct {
	chunk []byte
}

// join returns the parts as one slice, with room for a checksum. It is valid until reset.
func (a *arena) join(parts ...[]byte) []byte {
	size := checksumSize
	for _, part := range parts {
		size += len(part)
	}
	if size > cap(a.chunk)-len(a.chunk) {
		// Earlier values keep the old chunk alive, so nothing is copied.
		a.chunk = make([]byte, 0, max(size, min(2*cap(a.chunk), maxKeptArena)))
	}
	start := len(a.chunk)
	a.chunk = a.chunk[:start+size]
	joined := a.chunk[start : start : start+size]
	for _, part := range parts {
		joined = append(joined, part...)
	}
	return joined
}

func (a *arena) reset() {
	a.chunk = a.chunk[:0]
	if cap(a.chunk) > maxKeptArena {
		a.chunk = nil
	}
}
