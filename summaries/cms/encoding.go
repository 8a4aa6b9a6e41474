package cms

import (
	"cmp"

	"github.com/summaryd/summaryd/summaries/internal/codec"
	"github.com/summaryd/summaryd/summaries/internal/counters"
	"github.com/summaryd/summaryd/summaries/internal/countmin"
)

const kind = 'c'

// MarshalBinary encodes the sketch and its options. Equal sketches give equal bytes.
func (s *Sketch) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary replaces the sketch, options included, with the one encoded in data, which it
// does not keep. After an error the sketch is unchanged.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	return codec.Replace(s, "cms", data, decode)
}

// AppendBinary appends what MarshalBinary returns to b.
func (s *Sketch) AppendBinary(b []byte) ([]byte, error) {
	b = codec.AppendHeader(b, kind)
	b = codec.AppendUints(b, s.options.Counters)
	b = codec.AppendFloat(b, s.options.Error)
	b = codec.AppendFloat(b, s.options.Confidence)
	b = codec.AppendUints(b, s.total)
	b = codec.AppendUints(s.grid.Append(b), s.untrackedHigh)
	// A leader's other figures follow from the grid.
	return s.leaders.Append(b, func(b []byte, _ counters.Counts) []byte { return b }), nil
}

func decode(s *Sketch, data []byte) error {
	r := codec.NewReader(data, kind)
	options := Options{Counters: r.Int("counters"), Error: r.Float("error"), Confidence: r.Float("confidence")}
	if err := cmp.Or(r.Err(), options.Validate()); err != nil {
		return err
	}
	*s = Sketch{options: options, total: r.Uint("total weight", counters.MaxTotal)}
	s.grid = countmin.Read(r, options.width(), options.depth(), s.total)
	s.untrackedHigh = r.Uint("bound on untracked items", s.grid.Ceiling())
	s.leaders = counters.Read(r, options.Counters, s.total, func(e *counters.Entry) {
		e.Counts = s.counts(e.Hash, e.Low)
		if e.Low > e.High {
			r.Failf("item %.40q has low %d above high %d", e.Item, e.Low, e.High)
		}
	})
	if s.untrackedHigh > 0 && !s.leaders.Full() {
		r.Failf("a counter is free, yet an item was refused one")
	}
	return r.Finish()
}
