package load

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// maxFiles is how many files a summary remembers of one producer.
const maxFiles = 10_000

// place is how far a producer has counted one file.
type place struct {
	id string
	// cursor is that of the share that is furthest.
	cursor
	shares []*share
	// fresh is set for a place that this run began.
	fresh bool
}

// share is the part of a place that one node keeps.
type share struct {
	number, node int
	offset       uint64
	stored       cursor
	seenMs       int64
}

// file returns the name that the nodes have for a share.
func (p *place) file(s *share) string { return p.id + "." + strconv.Itoa(s.number) }

// producer is a lasting sender's places, as of the last batch that was made.
type producer struct {
	name   string
	places map[string]*place
	// byFirstRow has the places of earlier runs. byInode and byPath have the newest last.
	byFirstRow, byInode, byPath map[uint64][]*place
	serial                      uint64
	// listed has the files of a first-release cursor that have no place of their own yet, and
	// listedRows counts the rows of all that it lists.
	listed     []*place
	listedRows uint64
}

// producerName returns the job's producer, or else one for this host and these flags.
func (j *Job) producerName() (string, error) {
	if j.Producer != "" {
		return j.Producer, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("find the host's name: %w; give --producer", err)
	}
	return fmt.Sprintf("%.200s/%016x", host, j.Plan.Selection()), nil
}

func fetchProducer(ctx context.Context, job Job, name string) (*producer, error) {
	p := &producer{
		name: name, places: map[string]*place{},
		byFirstRow: map[uint64][]*place{}, byInode: map[uint64][]*place{}, byPath: map[uint64][]*place{},
	}
	for i, node := range job.Servers() {
		reply, err := node.Client.GetProducer(ctx, &summaryv1.GetProducerRequest{Name: job.Name, Producer: name})
		if err != nil && (status.Code(err) != codes.NotFound || job.Create == nil) {
			return nil, node.blame(err)
		}
		if !p.addFiles(i, reply.GetFiles()) || !p.addList(reply) {
			return nil, fmt.Errorf("producer %q belongs to another program, so its place in the files is unknown; choose another name", name)
		}
	}
	for _, place := range slices.SortedFunc(maps.Values(p.places), olderFirst) {
		p.byFirstRow[place.FirstRow] = append(p.byFirstRow[place.FirstRow], place)
		p.index(place)
	}
	return p, nil
}

func olderFirst(a, b *place) int {
	return cmp.Or(cmp.Compare(a.Serial, b.Serial), cmp.Compare(a.Counted, b.Counted), cmp.Compare(a.id, b.id))
}

// addFiles takes in one node's shares, and reports whether they are summaryctl's.
func (p *producer) addFiles(node int, files []*summaryv1.FilePlace) bool {
	for _, file := range files {
		id, suffix, _ := strings.Cut(file.GetFile(), ".")
		number, err := strconv.Atoi(suffix)
		stored, ok := parseCursor(file.GetCursor())
		if err != nil || !ok || number < 0 {
			return false
		}
		held := cmp.Or(p.places[id], &place{id: id})
		p.places[id] = held
		held.shares = append(held.shares, &share{number, node, file.GetOffset(), stored, file.GetSeenUnixMs()})
		if cmp.Or(cmp.Compare(stored.Mark.Length, held.Mark.Length), cmp.Compare(stored.Counted, held.Counted)) >= 0 {
			held.cursor = stored
		}
	}
	return true
}

// addList takes in the producer's own place, and reports whether it is summaryctl's.
func (p *producer) addList(reply *summaryv1.GetProducerResponse) bool {
	if reply.GetOffset() == 0 {
		return true
	}
	p.listedRows = reply.GetOffset()
	entries, ok := parseList(reply.GetCursor())
	for _, entry := range entries {
		id := fmt.Sprintf("%s-%016x", listTag, entry.FirstRow)
		if p.places[id] == nil && entry.Mark.Length > 0 {
			// The list does not say whether a row had its line end.
			listed := cursor{FirstRow: entry.FirstRow, Mark: entry.Mark, Unended: true, Deal: deal{Shares: 1}}
			p.places[id] = &place{id: id, cursor: listed, shares: []*share{{}}}
			p.listed = append(p.listed, p.places[id])
		}
	}
	return ok
}

func (p *producer) index(place *place) {
	p.serial = max(p.serial, place.Serial)
	if inode := place.File.Inode; inode != 0 {
		p.byInode[inode] = append(p.byInode[inode], place)
	}
	if path := place.File.Path; path != 0 {
		p.byPath[path] = append(p.byPath[path], place)
	}
}

// newest returns the last of some places, or nil.
func newest(places []*place) *place {
	if len(places) == 0 {
		return nil
	}
	return places[len(places)-1]
}

// begin returns a new place for a file. Two runs that begin one file at once choose the same id, so
// the server lets only one of them count it.
func (p *producer) begin(firstRow uint64, file stat) *place {
	for attempt := uint64(0); ; attempt++ {
		id := fmt.Sprintf("%016x", hashNumbers(firstRow, cmp.Or(file.Inode, file.Path), attempt))
		if p.places[id] == nil {
			p.serial++
			p.places[id] = &place{id: id, cursor: cursor{FirstRow: firstRow, Serial: p.serial}, fresh: true}
			p.attach(p.places[id], file)
			return p.places[id]
		}
	}
}

// attach makes a place that of a file.
func (p *producer) attach(held *place, file stat) {
	was := held.File
	held.File = file
	if was.Inode == file.Inode && was.Path == file.Path {
		return
	}
	isHeld := func(other *place) bool { return other == held }
	p.byInode[was.Inode] = slices.DeleteFunc(p.byInode[was.Inode], isHeld)
	p.byPath[was.Path] = slices.DeleteFunc(p.byPath[was.Path], isHeld)
	held.Serial = p.serial + 1
	p.index(held)
}

// rows counts the rows that the producer has sent of the files that are remembered.
func (p *producer) rows() uint64 {
	rows := p.listedRows
	for _, place := range p.places {
		rows += place.Rows
	}
	return rows
}

// endangered returns the places that so many new files would push out.
func (p *producer) endangered(files int) []*place {
	excess := len(p.places) + files - maxFiles
	if excess <= 0 {
		return nil
	}
	bySeen := func(a, b *place) int { return cmp.Compare(a.shares[0].seenMs, b.shares[0].seenMs) }
	oldest := slices.SortedFunc(maps.Values(p.places), bySeen)
	// The server may take any of those that it saw in one millisecond.
	for excess < len(oldest) && bySeen(oldest[excess-1], oldest[excess]) == 0 {
		excess++
	}
	return oldest[:min(excess, len(oldest))]
}
