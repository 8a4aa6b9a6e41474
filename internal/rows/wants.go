package rows

import (
	"cmp"
	"strings"

	"github.com/summaryd/summaryd/internal/kinds"
)

// role is the part that a field plays in a batch.
type role int

const (
	valueRole role = iota
	itemRole
	weightRole
	timeRole
	binRole
	labelRole
	// These put nothing in the batch. A clock is the second column of a time.
	clockRole
	keepRole
	rewriteRole
)

func (p *Plan) isNumber(r role) bool {
	return r == valueRole || r == weightRole || r == binRole || r == timeRole && p.TimeFormat.isNumber()
}

// want is a column that the plan reads.
type want struct {
	role role
	// column is "" for a file's only column.
	column string
	// option says how a user names another column for it.
	option error
	// part is the index of the plan that wants it.
	part int
	// Each of these is for one role.
	label   string
	match   func(string) bool
	rewrite *Rewrite
}

// wants lists the columns to read from a file.
func (p *Plan) wants(l *layout) (wants []want) {
	for part, plan := range p.each() {
		for _, w := range plan.ownWants(l) {
			w.part = part
			wants = append(wants, w)
		}
	}
	return wants
}

func (p *Plan) ownWants(l *layout) []want {
	var wants []want
	add := func(needed bool, w want) {
		if needed || w.column != "" {
			wants = append(wants, w)
		}
	}
	valueNeeded := !p.kind.Has(kinds.TakesBareRows) || l.rowIsValue || p.spec.GetBin() != 0 && p.BinBy == ""
	add(p.kind.Has(kinds.TakesValues) && valueNeeded, want{role: valueRole, column: p.Value, option: optionErrorf("{value} COL")})
	add(p.kind.Has(kinds.TakesItems), want{role: itemRole, column: p.Item, option: optionErrorf("{item} COL")})
	add(false, want{role: weightRole, column: p.Weight, option: optionErrorf("{weight} COL")})
	add(false, want{role: binRole, column: p.BinBy, option: optionErrorf("{bin-by} COL")})
	date, clock := p.timeColumns(l)
	add(p.Times != nil, want{role: timeRole, column: date, option: optionErrorf("{time} COL")})
	add(false, want{role: clockRole, column: clock, option: optionErrorf("{time} DATE,TIME")})
	for _, name := range p.spec.GetLabels() {
		if _, set := p.Set[name]; !set {
			option := optionErrorf("{label-from} %s=COL or {set} %[1]s=TEXT", name)
			add(true, want{role: labelRole, column: cmp.Or(p.LabelFrom[name], name), option: option, label: name})
		}
	}
	for _, filter := range p.Keep {
		add(true, want{role: keepRole, column: filter.column, option: optionErrorf("{keep}"), match: filter.match})
	}
	for i, rewrite := range p.Rewrites {
		add(true, want{role: rewriteRole, column: rewrite.column, option: optionErrorf("{rewrite}"), rewrite: &p.Rewrites[i]})
	}
	// A range is checked first, so that the other fields of a row outside it do not matter.
	for i, w := range wants {
		if w.role == timeRole && p.Times != nil || p.placesInBins(w.role) && p.Bins != nil {
			copy(wants[1:], wants[:i])
			wants[0] = w
		}
	}
	return wants
}

func (p *Plan) placesInBins(r role) bool { return r == binRole || r == valueRole && p.BinBy == "" }

// hasTimeBuckets holds for a kind that judges too, whose bucket the server may have yet to fill in.
func (p *Plan) hasTimeBuckets() bool { return p.spec.GetBucket() != nil || p.kind.Has(kinds.Judges) }

// timeColumns returns the column of a row's time, or those of its date and its clock. Either may be "".
func (p *Plan) timeColumns(l *layout) (date, clock string) {
	switch {
	case p.Time == TimeOfArrival:
		return "", ""
	// Times decide the last value, even with no buckets.
	case p.Time == "" && (p.kind.Has(kinds.TakesValues) || p.hasTimeBuckets() || p.Times != nil):
		return l.ownTime, ""
	case len(l.matches(p.Time)) > 0:
		return p.Time, ""
	}
	date, clock, _ = strings.Cut(p.Time, ",")
	return strings.TrimSpace(date), strings.TrimSpace(clock)
}
