package model

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/summaryd/summaryd/gen/summary/store/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

const (
	snapshotMagic   = "SUMMARYD"
	snapshotVersion = 1
	// maxRecordBytes is above the largest sketch that any spec allows.
	maxRecordBytes = 512 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// WriteSnapshot writes a sorted view as a snapshot. Equal contributions give equal bytes.
func WriteSnapshot(out io.Writer, view *View) error {
	checksum := crc32.New(castagnoli)
	w := io.MultiWriter(out, checksum)
	if _, err := w.Write(append([]byte(snapshotMagic), snapshotVersion)); err != nil {
		return err
	}
	header := &storev1.SnapshotHeader{Spec: view.Spec.message, Contributions: uint32(len(view.Parts))}
	if err := writeRecord(w, header); err != nil {
		return err
	}
	for _, part := range view.Parts {
		if err := writePart(w, view.Spec, part); err != nil {
			return err
		}
	}
	_, err := out.Write(checksum.Sum(nil))
	return err
}

func writePart(w io.Writer, spec *Spec, part Part) error {
	if err := writeRecord(w, part.Proto(len(part.Cells))); err != nil {
		return err
	}
	for _, cell := range part.Cells {
		message, err := spec.EncodeCell(cell)
		if err != nil {
			return err
		}
		if err := writeRecord(w, message); err != nil {
			return err
		}
		for _, page := range cell.Pages() {
			if err := writeRecord(w, page); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeRecord(w io.Writer, record proto.Message) error {
	_, err := protodelim.MarshalTo(w, record)
	return err
}

// ReadSnapshot reads a whole snapshot. It calls accept with the size so far after each cell, and
// stops at its error, so that one too large is refused before it is all in memory.
func ReadSnapshot(in io.Reader, accept func(*Spec, Size) error) (*View, error) {
	r := &snapshotReader{in: bufio.NewReader(in), checksum: crc32.New(castagnoli), accept: accept}
	view, err := r.readView()
	switch {
	case err == nil:
		return view, nil
	case r.stopped != nil:
		return nil, r.stopped
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fault.New(fault.InvalidSnapshot, "the snapshot is cut short or damaged: it ends after %d bytes; serialize it again", r.offset)
	default:
		return nil, fault.New(fault.InvalidSnapshot, "the snapshot is damaged before byte %d: %w; serialize it again", r.offset, err)
	}
}

type snapshotReader struct {
	in       *bufio.Reader
	checksum hash.Hash32
	offset   int64
	accept   func(*Spec, Size) error
	size     Size
	// stopped is a failure that is not damage.
	stopped error
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	_, _ = r.checksum.Write(p[:n])
	r.offset += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		r.stopped = err
	}
	return n, err
}

func (r *snapshotReader) ReadByte() (byte, error) {
	var one [1]byte
	_, err := io.ReadFull(r, one[:])
	return one[0], err
}

func (r *snapshotReader) readRecord(record proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: maxRecordBytes}.UnmarshalFrom(r, record)
}

func (r *snapshotReader) stop(err error) error {
	r.stopped = err
	return err
}

func (r *snapshotReader) readView() (*View, error) {
	if err := r.readMagic(); err != nil {
		return nil, err
	}
	var header storev1.SnapshotHeader
	if err := r.readRecord(&header); err != nil {
		return nil, err
	}
	spec, err := NewSpec(header.GetSpec())
	if err != nil {
		return nil, err
	}
	if header.GetContributions() > MaxOrigins {
		return nil, fmt.Errorf("it has %d origins, over the limit of %d", header.GetContributions(), MaxOrigins)
	}
	view := &View{Spec: spec}
	for i := range header.GetContributions() {
		part, err := r.readPart(spec)
		if err != nil {
			return nil, err
		}
		if i > 0 && view.Parts[i-1].Origin.Compare(part.Origin) >= 0 {
			return nil, errors.New("its origins are out of order")
		}
		view.Parts = append(view.Parts, part)
	}
	return view, r.readChecksum()
}

func (r *snapshotReader) readMagic() error {
	var start [len(snapshotMagic) + 1]byte
	n, err := io.ReadFull(r, start[:])
	switch known := min(n, len(snapshotMagic)); {
	case r.stopped != nil:
		return err
	case n == 0 || string(start[:known]) != snapshotMagic[:known]:
		return r.stop(fault.New(fault.InvalidSnapshot, "this is not a snapshot; make one with serialize"))
	case err == nil && start[known] != snapshotVersion:
		return r.stop(fault.New(fault.InvalidSnapshot,
			"the snapshot has format version %d, and this summaryd reads version %d; upgrade summaryd", start[known], snapshotVersion))
	}
	return err
}

func (r *snapshotReader) readPart(spec *Spec) (part Part, err error) {
	var head storev1.Contribution
	if err := r.readRecord(&head); err != nil {
		return Part{}, err
	}
	if part.History, err = HistoryOf(&head); err != nil {
		return Part{}, err
	}
	for i := range head.GetCells() {
		cell, err := r.readCell(spec)
		if err != nil {
			return Part{}, err
		}
		if i > 0 && part.Cells[i-1].Compare(cell.CellKey) >= 0 {
			return Part{}, errors.New("its cells are out of order")
		}
		part.Cells, part.Span = append(part.Cells, cell), part.Span.Union(Span{cell.Bucket, cell.Bucket + 1})
	}
	return part, nil
}

func (r *snapshotReader) readCell(spec *Spec) (Cell, error) {
	var message storev1.Cell
	if err := r.readRecord(&message); err != nil {
		return Cell{}, err
	}
	cell, err := spec.DecodeCell(&message)
	if err != nil {
		return Cell{}, err
	}
	r.size = r.size.Plus(cell.Size())
	if err := r.accept(spec, r.size); err != nil {
		return Cell{}, r.stop(err)
	}
	for cell.WantsPage() {
		var page storev1.Page
		if err := r.readRecord(&page); err != nil {
			return Cell{}, err
		}
		if err := cell.AddPage(&page); err != nil {
			return Cell{}, err
		}
	}
	return cell.Cell()
}

func (r *snapshotReader) readChecksum() error {
	computed := r.checksum.Sum32()
	var stored uint32
	if err := binary.Read(r, binary.BigEndian, &stored); err != nil {
		return err
	}
	if stored != computed {
		return errors.New("its checksum is wrong")
	}
	if _, err := r.ReadByte(); !errors.Is(err, io.EOF) {
		return errors.New("bytes follow its end")
	}
	return nil
}
