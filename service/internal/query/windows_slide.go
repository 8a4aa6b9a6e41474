package query

import "github.com/summaryd/summaryd/service/internal/budget"

// slider merges runs of pieces that only move forward. However much they overlap, each piece is merged
// about twice: a run is a suffix of the pieces before a pivot, and all those from the pivot on. Nil is
// a piece with no rows.
type slider[T any] struct {
	pieces []*T
	// merge changes neither input.
	merge   func(a, b *T) (*T, error)
	bytes   func(*T) int
	account *budget.Account

	// suffixes[i] is the pieces from pivot-1-i up to pivot, and rest those from there up to end.
	pivot, end  int
	suffixes    []*T
	suffixBytes int
	rest        *T
}

// run returns the pieces [from, to), merged. The result may be one of them, or that of another run.
func (s *slider[T]) run(from, to int) (*T, error) {
	if from > s.pivot {
		if err := s.movePivot(from, to); err != nil {
			return nil, err
		}
	}
	for ; s.end < to; s.end++ {
		var err error
		if s.rest, err = s.join(s.rest, s.pieces[s.end]); err != nil {
			return nil, err
		}
	}
	if from == s.pivot {
		return s.rest, nil
	}
	return s.join(s.suffixes[s.pivot-1-from], s.rest)
}

func (s *slider[T]) movePivot(from, to int) error {
	s.release()
	s.pivot, s.end, s.rest = to, to, nil
	var suffix *T
	for i := to - 1; i >= from; i-- {
		longer, err := s.join(s.pieces[i], suffix)
		if err != nil {
			return err
		}
		bytes := 0
		if longer != suffix && longer != s.pieces[i] {
			bytes = s.bytes(longer)
		}
		suffix = longer
		s.suffixes = append(s.suffixes, suffix)
		s.suffixBytes += bytes
		if err := s.account.Take(bytes); err != nil {
			return err
		}
	}
	return nil
}

// release lets go of the suffixes.
func (s *slider[T]) release() {
	s.account.Give(s.suffixBytes)
	clear(s.suffixes)
	s.suffixes, s.suffixBytes = s.suffixes[:0], 0
}

func (s *slider[T]) join(a, b *T) (*T, error) {
	switch {
	case a == nil:
		return b, nil
	case b == nil:
		return a, nil
	default:
		return s.merge(a, b)
	}
}
