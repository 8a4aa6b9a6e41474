package load

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/summaryd/summaryd/internal/rows"
)

// A file goes on from a place only if it starts with the rows that were counted there. Equal rows do
// not make it the same file, though, nor does a new inode or name make it another. The functions here
// weigh the rest of the evidence. Where it could mean either, they refuse, and the user decides.

// holding is a place whose counted rows a file starts with.
type holding struct {
	*place
	match rows.Match
}

type verdict int

const (
	otherFile verdict = iota
	// perhapsSame is a file that may be the counted one, or a copy of it, or a new one.
	perhapsSame
	// rewritten is a file that was written anew and has no more rows.
	rewritten
	sameFile
)

// recognize returns the place from which a file goes on. Its place is nil if the file is new.
func (r *reader) recognize(ctx context.Context, file *openFile) (holding, error) {
	own := newest(r.producer.byInode[file.disk.Inode])
	// Most often it is the same inode, and one pass over the file both tells so and resumes it.
	if own != nil {
		held, err := file.findHeld(ctx, []*place{own})
		if err != nil {
			return holding{}, err
		}
		if len(held) > 0 {
			if v := r.judgeInode(ctx, file, held[0]); v != otherFile {
				return r.decide(file, held[0], v)
			}
		}
		if err := r.rewind(ctx, file); err != nil {
			return holding{}, err
		}
	}
	held, err := file.findHeld(ctx, r.candidates(file, own))
	if err != nil {
		return holding{}, err
	}
	return r.choose(ctx, file, held)
}

// candidates returns the places, other than its inode's own, that a file may go on from.
func (r *reader) candidates(file *openFile, own *place) []*place {
	places := slices.Clone(r.producer.byFirstRow[file.start.FirstRow()])
	// A first row that has grown is found only by its path, as is a place that this run began.
	for _, path := range append(file.disk.twinPaths(), file.disk.Path) {
		if p := newest(r.producer.byPath[path]); p != nil && !slices.Contains(places, p) {
			places = append(places, p)
		}
	}
	return slices.DeleteFunc(places, func(p *place) bool { return p == own })
}

// findHeld compares a file with places in one pass.
func (f *openFile) findHeld(ctx context.Context, places []*place) (held []holding, _ error) {
	shorterFirst := func(a, b *place) int { return cmp.Compare(a.Mark.Length, b.Mark.Length) }
	for _, p := range slices.SortedFunc(slices.Values(places), shorterFirst) {
		if p.Mark.Length == 0 {
			continue
		}
		match, err := f.Compare(ctx, p.Mark)
		if err != nil {
			return nil, err
		}
		// A row that had its line end cannot have grown, only changed.
		if match != rows.Differs && (match != rows.RowGrew || p.Unended) {
			held = append(held, holding{p, match})
		}
	}
	return held, nil
}

// choose takes the place that the evidence speaks for most.
func (r *reader) choose(ctx context.Context, file *openFile, held []holding) (holding, error) {
	if len(held) == 0 {
		return holding{}, nil
	}
	last := newest(r.producer.byPath[file.disk.Path])
	rotated := false
	if last != nil {
		previous, _ := r.rotated(ctx, file.disk, last)
		rotated = previous != nil
	}
	slices.SortFunc(held, func(a, b holding) int {
		return cmp.Or(
			trueFirst(file.disk.keepsTimeOf(a.File), file.disk.keepsTimeOf(b.File)),
			trueFirst(a.place == last, b.place == last),
			cmp.Compare(b.File.Modified, a.File.Modified),
			olderFirst(b.place, a.place))
	})
	best, strongest := holding{}, otherFile
	for _, h := range held {
		rows := varietyOf(file.start, h.Mark)
		var v verdict
		switch {
		case h.File == (stat{}):
			v = sameFile // Only its rows are known.
		case h.place == last && !rotated:
			v = judgeReplacement(file.disk, h, rows)
		default:
			v = r.judgeElsewhere(ctx, file, h, rows)
		}
		// After a rotation a new file is expected, and only distinctive rows speak against it.
		if rotated && v != sameFile && rows != distinctive {
			continue
		}
		if v > strongest {
			best, strongest = h, v
		}
		if v == sameFile {
			break
		}
	}
	return r.decide(file, best, strongest)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// judgeInode weighs the place of a file's own inode.
func (r *reader) judgeInode(ctx context.Context, file *openFile, h holding) verdict {
	if file.disk.untouchedSince(h.File) {
		return sameFile
	}
	// logrotate's copytruncate keeps the inode, and the rows that come next may be like the last.
	if rows := varietyOf(file.start, h.Mark); rows != distinctive && file.disk.Path == h.File.Path {
		switch copied, _ := r.rotated(ctx, file.disk, h.place); {
		case copied == nil:
		case rows == repetitive:
			return otherFile
		case !h.Stopped:
			return perhapsSame
		}
	}
	if h.sameBytes(file.disk) {
		return rewritten
	}
	return sameFile
}

func (h holding) sameBytes(file *diskFile) bool {
	return h.match == rows.Ends && file.Size == h.File.Size
}

// judgeReplacement weighs the place of the file that had this path last, and is gone. Editors, sed
// and rsync all save to a new inode.
func judgeReplacement(file *diskFile, h holding, rows variety) verdict {
	switch {
	case file.untouchedSince(h.File):
		return sameFile
	case h.sameBytes(file):
		return rewritten
	case rows == repetitive && !h.Stopped:
		return perhapsSame
	default:
		return sameFile
	}
}

// judgeElsewhere weighs the place of a file that had another path, or had this one before another did.
func (r *reader) judgeElsewhere(ctx context.Context, opened *openFile, h holding, seen variety) verdict {
	file, ends := opened.disk, h.match == rows.Ends
	if file.twinOf(h.place) && (ends || file.mayComeFrom(h.File)) {
		return sameFile
	}
	// With no time of birth, a file that has kept the other's time is taken to be made of it.
	madeLater := file.written() > h.Counted || file.Born == 0 && file.keepsTimeOf(h.File)
	rotated := file.rotatedFrom(h.place) && file.mayComeFrom(h.File)
	repacked := file.Packed != h.File.Packed
	original, searched := r.findOriginal(ctx, h.place)
	switch {
	case file.Path == h.File.Path:
	case original != nil && rotated && original.Path == h.File.Path && file.written() > h.File.written():
		// It is a copy, and the original has been either truncated and filled again, or left alone.
		if seen == repetitive && !original.untouchedSince(h.File) {
			return sameFile
		}
		return perhapsSame
	case original != nil:
	case rotated:
		return sameFile
	case madeLater && file.keepsTimeOf(h.File) && (repacked || file.Size == h.File.Size):
		return sameFile // It was packed, or moved to another disk.
	case madeLater && repacked && (ends || seen == distinctive):
		return sameFile
	case seen == distinctive && searched && file.mayComeFrom(h.File) && (!ends || r.namedPaths[h.File.Path] != nil):
		return sameFile // It was rotated under a name of any kind, or fetched again.
	}
	// A --producer's files have one source, which may well export its rows again under a new name.
	exported := r.Producer != "" && !h.fresh && file.Path != h.File.Path && (seen == plain || h.Rows == 1)
	switch {
	case ends && (madeLater || seen == distinctive):
		return rewritten
	case seen == distinctive || exported:
		return perhapsSame
	default:
		return otherFile
	}
}

// findOriginal returns the file that a place was made of, if it is still there with its rows.
// searched is false if its directory is none of those of the named files.
func (r *reader) findOriginal(ctx context.Context, p *place) (original *diskFile, searched bool) {
	original = r.namedInodes[p.File.Inode]
	beside := r.directories[p.File.Dir]
	if original == nil && beside != nil {
		original = beside.list().byInode[p.File.Inode]
	}
	if original == nil {
		return nil, beside != nil
	}
	if newest(r.producer.byInode[p.File.Inode]) != p {
		return nil, true
	}
	if !original.untouchedSince(p.File) && r.compareFile(ctx, original, original.name, p) == rows.Differs {
		return nil, true
	}
	return original, true
}

// trustsRows reports whether equal rows are proof enough. One source does not log the same events twice.
func (r *reader) trustsRows(file *openFile, mark rows.Mark) bool {
	return r.Producer != "" && varietyOf(file.start, mark) == distinctive
}

// isEarlierCopy reports whether a file is the start of one that is counted further. Comparing it
// with that one's place has passed over all of it. It refuses one that might be meant to count.
func (r *reader) isEarlierCopy(ctx context.Context, file *openFile) (bool, error) {
	whole := place{cursor: cursor{FirstRow: file.start.FirstRow(), Mark: file.Passed()}}
	isDistinctive := varietyOf(file.start, whole.Mark) == distinctive
	for _, p := range r.candidates(file, newest(r.producer.byInode[file.disk.Inode])) {
		if p.Mark.Length <= whole.Mark.Length || !isDistinctive && !file.disk.twinOf(p) {
			continue
		}
		original, _ := r.findOriginal(ctx, p)
		if original == nil || r.compareFile(ctx, original, original.name, &whole) == rows.Differs {
			continue
		}
		if file.disk.twinOf(p) || r.Resume || r.trustsRows(file, whole.Mark) {
			return true, nil
		}
		if r.Reload {
			continue
		}
		return false, fmt.Errorf("%s: its rows are the first of %s, which is counted already; if they are new rows, %s; if not, give --resume",
			file.name, original.name, countAgain)
	}
	return false, nil
}

const countAgain = "load it alone with --again, which counts it from the start"

// decide refuses what only the user can tell.
func (r *reader) decide(file *openFile, h holding, v verdict) (holding, error) {
	switch {
	case v == otherFile:
		return holding{}, nil
	case r.Resume:
		return h, nil
	case h.match == rows.RowGrew:
		return holding{}, fmt.Errorf("%s: its last counted line had no line end, and has grown since; if it is a new file, %s; "+
			"or give --resume, which leaves that line as it was counted (--producer holds such a line back)", file.name, countAgain)
	case r.trustsRows(file, h.Mark):
		return h, nil
	// A reload is asked for with --again, which says that a file in doubt is new.
	case r.Reload && v != sameFile:
		return holding{}, nil
	case v == rewritten:
		return holding{}, fmt.Errorf("%s: it was written anew with the very rows that are counted already; if they are new rows, %s; "+
			"if not, give --resume", file.name, countAgain)
	case v == perhapsSame:
		return holding{}, fmt.Errorf("%s: it starts with all the rows of a file that is counted already; if it is another file, %s; "+
			"if it is that file or a copy, give --resume, which adds only the rest", file.name, countAgain)
	default:
		return h, nil
	}
}
