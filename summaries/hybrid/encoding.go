package hybrid

import (
	"cmp"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/internal/countmin"
)

const kind = 'h'

// MarshalBinary encodes the sketch and its options. Equal sketches give equal bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces the sketch, options included, with the one encoded in data, which it
// does not keep. After an error the sketch is unchanged.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	return codec.Replace(s, "hybrid", data, decode)
}

// AppendBinary appends what MarshalBinary returns to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = codec.AppendHeader(b, kind)
	b = codec.AppendUints(b, s.options.Counters, s.options.Width, s.options.Depth)
	b = codec.AppendUints(b, s.total)
	b = codec.AppendUints(s.rest.Append(b), s.untrackedHigh)
	return s.leaders.Append(b, func(b []byte, c counters.Counts) []byte {
		return codec.AppendUints(b, c.Estimate-c.Low, c.High-c.Estimate)
	}), nil
}

func decode(s *Sketch, data []byte) error {
	r := codec.NewReader(data, kind)
	options := Options{Counters: r.Int("counters"), Width: r.Int("width"), Depth: r.Int("depth")}
	if err := cmp.Or(r.Err(), options.Validate()); err != nil {
		return err
	}
	*s = Sketch{options: options, total: r.Uint("total weight", counters.MaxTotal)}
	s.rest = countmin.Read(r, options.Width, options.Depth, s.total)
	s.untrackedHigh = r.Uint("bound on untracked items", s.rest.Ceiling())
	exact := s.rest.Empty()
	s.leaders = counters.Read(r, options.Counters, s.total, func(e *counters.Entry) {
		e.Estimate = e.Low + r.Uint("estimate less low", s.total-e.Low)
		e.High = e.Estimate + r.Uint("high less estimate", s.total-e.Estimate)
		exact = exact && e.High == e.Low
	})
	if !exact && !s.leaders.Full() {
		r.Failf("a counter is free, yet the counts are not exact")
	}
	return r.Finish()
}
