package spacesaving

import (
	"cmp"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/counters"
)

const kind = 's'

// MarshalBinary encodes the sketch and its options. Equal sketches give equal bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces the sketch, options included, with the one encoded in data, which it
// does not keep. After an error the sketch is unchanged.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	return codec.Replace(s, "spacesaving", data, decode)
}

// AppendBinary appends what MarshalBinary returns to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = codec.AppendHeader(b, kind)
	b = codec.AppendUints(b, s.options.Counters)
	b = codec.AppendUints(b, s.total)
	return s.leaders.Append(b, func(b []byte, c counters.Counts) []byte {
		return codec.AppendUints(b, c.High-c.Low)
	}), nil
}

func decode(s *Sketch, data []byte) error {
	r := codec.NewReader(data, kind)
	options := Options{Counters: r.Int("counters")}
	if err := cmp.Or(r.Err(), options.Validate()); err != nil {
		return err
	}
	*s = Sketch{options: options, total: r.Uint("total weight", counters.MaxTotal)}
	unclaimed := s.total
	s.leaders = counters.Read(r, options.Counters, s.total, func(e *counters.Entry) {
		e.Counts = counts(e.Low, e.Low+r.Uint("error", s.total-e.Low))
		if e.High > unclaimed {
			r.Failf("the counts add up to more than the total weight, %d", s.total)
		}
		unclaimed -= e.High
	})
	return r.Finish()
}
