package load

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/summaryd/summaryd/cmd/summaryctl/internal/input"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

// A cursor is cursorTag, then the identity, length and checksum of each file as little-endian
// 64-bit numbers. With maxPlaces files it stays under the server's 4 KiB.
const (
	cursorTag = "files1"
	placeSize = 3 * 8
	maxPlaces = 160
)

// place is how far a producer has counted one file.
type place struct {
	identity uint64
	mark     input.Mark
}

// producer is a lasting sender's state, as of the last batch that it stamped.
type producer struct {
	name                string
	firstOffset, offset uint64
	// places has the file seen most recently first. The last is forgotten to make room.
	places []*place
}

func fetchProducer(ctx context.Context, job Job) (*producer, error) {
	reply, err := job.Client.GetProducer(ctx, &summaryv1.GetProducerRequest{Name: job.Name, Producer: job.Producer})
	if err != nil && (status.Code(err) != codes.NotFound || job.Create == nil) {
		return nil, err
	}
	p := &producer{name: job.Producer, firstOffset: reply.GetOffset(), offset: reply.GetOffset()}
	if p.offset == 0 {
		return p, nil
	}
	var ours bool
	if p.places, ours = parseCursor(reply.GetCursor()); !ours {
		return nil, fmt.Errorf("producer %q belongs to another program, so its place in the files is unknown; choose another name", p.name)
	}
	return p, nil
}

func parseCursor(cursor []byte) (places []*place, ok bool) {
	rest, tagged := bytes.CutPrefix(cursor, []byte(cursorTag))
	if !tagged || len(rest)%placeSize != 0 || len(rest) > maxPlaces*placeSize {
		return nil, false
	}
	for entry := range slices.Chunk(rest, placeSize) {
		number := func(i int) uint64 { return binary.LittleEndian.Uint64(entry[8*i:]) }
		places = append(places, &place{number(0), input.Mark{Length: number(1), Sum: number(2)}})
	}
	return places, true
}

func (p *producer) cursor() []byte {
	cursor := []byte(cursorTag)
	for _, place := range p.places[:min(len(p.places), maxPlaces)] {
		for _, number := range [...]uint64{place.identity, place.mark.Length, place.mark.Sum} {
			cursor = binary.LittleEndian.AppendUint64(cursor, number)
		}
	}
	return cursor
}

// see returns a file's place, which it moves to the front.
func (p *producer) see(identity uint64) *place {
	seen := &place{identity: identity}
	if i := slices.IndexFunc(p.places, func(known *place) bool { return known.identity == identity }); i >= 0 {
		seen = p.places[i]
		p.places = slices.Delete(p.places, i, i+1)
	}
	p.places = slices.Insert(p.places, 0, seen)
	return seen
}

// stamp numbers a request's rows, and gives it the cursor that holds once they are counted.
func (p *producer) stamp(request *summaryv1.UpdateRequest, in *place, batch *input.Batch) {
	in.mark = batch.End
	request.Producer, request.Offset, request.Cursor = p.name, p.offset, p.cursor()
	p.offset += uint64(batch.Rows)
}

// readAsProducer sees every file before it reads any, so that a new file never pushes out the place
// of one that comes later in the same run.
func (r *reader) readAsProducer(ctx context.Context) (err error) {
	if len(r.Paths) > maxPlaces {
		return fmt.Errorf("a producer follows up to %d files, not %d; share them among several producers", maxPlaces, len(r.Paths))
	}
	if r.producer, err = fetchProducer(ctx, r.Job); err != nil {
		return err
	}
	var files []*openFile
	for _, path := range r.Paths {
		file, err := r.open(ctx, path)
		if err != nil {
			return err
		}
		defer file.close()
		identity, hasRow, err := file.Identity(ctx)
		if err != nil {
			return err
		}
		if hasRow {
			file.place = r.producer.see(identity)
		}
		files = append(files, file)
	}
	for _, file := range files {
		if err := r.resume(ctx, file); err != nil {
			return err
		}
		if err := r.read(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) resume(ctx context.Context, file *openFile) error {
	if file.place == nil || file.place.mark.Length == 0 {
		return nil
	}
	err := file.Resume(ctx, file.place.mark)
	if errors.Is(err, input.ErrChanged) {
		return fmt.Errorf("%w, or it is another file with the same first row; "+
			"restore it, or count all of it under another --producer", err)
	}
	return err
}
