package chunks

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestChunksAreFullAndInOrder(t *testing.T) {
	data := make([]byte, 3*size+1)
	if _, err := rand.NewChaCha8([32]byte{}).Read(data); err != nil {
		t.Fatal(err)
	}
	for _, length := range []int{0, 1, size - 1, size, size + 1, len(data)} {
		for _, step := range []int{1021, size, len(data)} {
			var got [][]byte
			err := Send(func(chunk []byte) error { got = append(got, chunk); return nil }, func(w io.Writer) error {
				for part := range slices.Chunk(data[:length], step) {
					if _, err := w.Write(part); err != nil {
						return err
					}
				}
				return nil
			})
			if want := slices.Collect(slices.Chunk(data[:length], size)); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("%d bytes, %d at a time: got %d chunks and %v, want the same bytes in %d", length, step, len(got), err, len(want))
			}
		}
	}
}
