package load

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	"github.com/summaryd/summaryd/internal/rows"
)

var (
	// rotationSuffix is what logrotate and its like add to a name: .1, -20240131, .2.gz.
	rotationSuffix = regexp.MustCompile(`(?i)^[-._][-._0-9]*[0-9](\.gz|\.zstd?)?$`)
	// backupSuffix is what an editor or sed adds to the name of the file that it replaces.
	backupSuffix = regexp.MustCompile(`(~|\.bak|\.orig)$`)
)

// rotatedFrom reports whether a file's name is that of a place's file with a suffix of rotation.
func (f *diskFile) rotatedFrom(p *place) bool {
	if f.Dir != p.File.Dir {
		return false
	}
	for cut := len(filepath.Dir(f.path)); cut < len(f.path); cut++ {
		if rotationSuffix.MatchString(f.path[cut:]) && hashPath(f.path[:cut]) == p.File.Path {
			return true
		}
	}
	return false
}

// twinOf reports whether a file's name is that of a place's file, packed or unpacked.
func (f *diskFile) twinOf(p *place) bool { return slices.Contains(f.twinPaths(), p.File.Path) }

func (f *diskFile) twinPaths() []uint64 {
	if f.Packed {
		return []uint64{hashPath(packSuffix.ReplaceAllString(f.path, ""))}
	}
	return []uint64{hashPath(f.path + ".gz"), hashPath(f.path + ".zst"), hashPath(f.path + ".zstd")}
}

// directory is the regular files beside one that was named.
type directory struct {
	// name is as the user gave it.
	name   string
	listed bool
	// files is in the order of their names.
	files   []*diskFile
	byInode map[uint64]*diskFile
}

// list reads a directory, once. It leaves out what cannot be read, which could not be loaded either.
func (d *directory) list() *directory {
	if d.listed {
		return d
	}
	d.listed = true
	d.byInode = map[uint64]*diskFile{}
	entries, _ := os.ReadDir(d.name)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			continue
		}
		if file, err := statFile(filepath.Join(d.name, entry.Name())); err == nil {
			d.files = append(d.files, file)
			d.byInode[file.Inode] = file
		}
	}
	delete(d.byInode, 0)
	return d
}

// startingWith returns the files whose absolute paths have a prefix.
func (d *directory) startingWith(prefix string) []*diskFile {
	from, _ := slices.BinarySearchFunc(d.files, prefix, func(f *diskFile, prefix string) int { return strings.Compare(f.path, prefix) })
	to := from
	for to < len(d.files) && strings.HasPrefix(d.files[to].path, prefix) {
		to++
	}
	return d.files[from:to]
}

// compareFile reads a file that need not have been named. One that cannot be read differs.
func (r *reader) compareFile(ctx context.Context, file *diskFile, as string, p *place) rows.Match {
	opened, err := os.Open(file.name)
	if err != nil {
		return rows.Differs
	}
	defer opened.Close()
	text, err := input.Open(ctx, as, opened, r.Plan)
	if err != nil {
		return rows.Differs
	}
	defer text.Close()
	if start, _ := text.Start(ctx); start.FirstRow() != p.FirstRow {
		return rows.Differs
	}
	match, _ := text.Compare(ctx, p.Mark)
	return match
}

// rotated looks beside a file for the one that a place at its path was made of, renamed, copied or
// packed. It returns nil if there is none.
func (r *reader) rotated(ctx context.Context, file *diskFile, p *place) (*diskFile, rows.Match) {
	beside := r.directories[file.Dir].list()
	renamed := beside.byInode[p.File.Inode]
	if renamed != nil && !renamed.sameInode(file.stat) {
		isBackup := backupSuffix.MatchString(renamed.path) || p.Stopped && !renamed.rotatedFrom(p)
		if match := r.compareFile(ctx, renamed, file.name, p); !isBackup && match != rows.Differs {
			return renamed, match
		}
	}
	for _, other := range beside.startingWith(strings.TrimSuffix(file.path, filepath.Ext(file.path))) {
		copied := other.rotatedFrom(p) && other.written() > p.File.written()
		packed := other.Packed && !p.File.sameInode(file.stat)
		if !copied && !packed || other.Path == file.Path || !other.mayComeFrom(p.File) || r.hasOwnPlace(other) {
			continue
		}
		if match := r.compareFile(ctx, other, file.name, p); match != rows.Differs {
			return other, match
		}
	}
	return nil, rows.Differs
}

// hasOwnPlace reports whether a file has been loaded as it is.
func (r *reader) hasOwnPlace(file *diskFile) bool {
	own := newest(r.producer.byInode[file.Inode])
	return own != nil && own.File.Path == file.Path && file.untouchedSince(own.File)
}

// checkRotation refuses a file if those that had its name before are beside it, were not named, and
// have rows that are not counted. own is the file's place, or nil.
func (r *reader) checkRotation(ctx context.Context, file *diskFile, own *place) error {
	earlier := slices.DeleteFunc(slices.Clone(r.producer.byPath[file.Path]), func(p *place) bool { return p == own })
	last := newest(earlier)
	if last == nil {
		return nil
	}
	// Once the new file has a place, the old one can gain rows only from a writer that still has it open.
	if own != nil {
		renamed := r.directories[file.Dir].list().byInode[last.File.Inode]
		if renamed == nil || renamed.sameInode(file.stat) || renamed.untouchedSince(last.File) {
			return nil
		}
	}
	var missed []string
	previous, match := r.rotated(ctx, file, last)
	if match == rows.Continues && !r.isNamed(previous) && !r.hasOwnPlace(previous) {
		missed = append(missed, previous.name)
	}
	if own == nil {
		missed = append(missed, r.unseen(ctx, file, last, previous)...)
	}
	if len(missed) == 0 {
		return nil
	}
	return fmt.Errorf("%s: it has been rotated, and rows that went to %s are not counted; add %[2]s to the command",
		file.name, strings.Join(missed, " and "))
}

// unseen returns the names of the files that came and were rotated away since a place was counted.
func (r *reader) unseen(ctx context.Context, file *diskFile, last *place, previous *diskFile) (names []string) {
	for _, other := range r.directories[file.Dir].list().startingWith(file.path) {
		cameSince := other != previous && other.rotatedFrom(last) && other.Modified > max(last.Counted, last.File.Modified)
		if cameSince && !r.isNamed(other) && !r.hasOwnPlace(other) && r.hasNewRows(ctx, other) {
			names = append(names, other.name)
		}
	}
	return names
}

// hasNewRows reports whether a file has rows, and does not end where any place does.
func (r *reader) hasNewRows(ctx context.Context, other *diskFile) bool {
	file, err := r.open(ctx, other.name)
	if err != nil {
		return false
	}
	defer file.close()
	start, _ := file.Start(ctx)
	if len(start) == 0 {
		return false
	}
	held, _ := file.findHeld(ctx, r.producer.byFirstRow[start.FirstRow()])
	return !slices.ContainsFunc(held, func(h holding) bool { return h.match == rows.Ends })
}

func (r *reader) isNamed(file *diskFile) bool {
	return r.namedPaths[file.Path] != nil || r.namedInodes[file.Inode] != nil
}
