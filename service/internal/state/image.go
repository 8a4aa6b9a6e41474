package state

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/summaryd/summaryd/service/internal/model"
)

// The homes are in the node's table: that of new summaries under homeKey, and each as a key after homesPrefix.
const (
	NodeTable   = "node"
	homeKey     = "home"
	homesPrefix = "home/"
)

// Image is all of a machine at one moment, which later writes do not reach. A backup is one, and so is
// the checkpoint of a partition.
type Image struct {
	// Damaged names the summaries that it leaves out.
	Damaged []string

	nowMs int64
	// Summaries have all their cells. The backend captures each when no write of it is half-way.
	Summaries []Capture
	requests  RequestChanges
	homes     Homes
	// views, if set, gives the summaries in place of Summaries.
	views func(context.Context, PutView) error
}

// PutView adds a summary to an image. Its parts must have their sizes.
type PutView func(name string, view *model.View) error

// ImageOf returns an image of summaries that no machine holds whole. Encoding it calls views, which must put them in order.
func ImageOf(trustedMs int64, homes Homes, views func(context.Context, PutView) error) *Image {
	return &Image{nowMs: trustedMs, homes: homes, views: views}
}

// Image returns the machine as it is, but for its summaries. No write may be admitted that could still
// be taken back.
func (m *Machine) Image(trustedMs int64) *Image {
	return &Image{nowMs: trustedMs, homes: m.Homes, requests: m.Requests.all()}
}

// Encode writes the image as the entries of tables, with the cells in place of stretches.
func (image *Image) Encode(ctx context.Context, out io.Writer) error {
	w, err := newImageWriter(out, image.nowMs)
	if err != nil {
		return err
	}
	for _, s := range slices.SortedFunc(slices.Values(image.Summaries), func(a, b Capture) int { return strings.Compare(a.Name, b.Name) }) {
		if err := s.put(ctx, w); err != nil {
			return err
		}
	}
	if image.views != nil {
		if err := image.putViews(ctx, w); err != nil {
			return err
		}
	}
	if err := image.requests.Put(w); err != nil {
		return err
	}
	if err := image.homes.Put(w); err != nil {
		return err
	}
	return w.finish()
}

func (c Capture) put(ctx context.Context, w Putter) error {
	parts, err := model.PartsOf(c.origins)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.PutHeader(w, c.held.Spec, c.own), c.PutMarks(w, c.held.Marks), c.PutDropped(w, c.held.Dropped)); err != nil {
		return err
	}
	for _, part := range parts {
		if err := c.putPart(ctx, w, part); err != nil {
			return err
		}
	}
	return nil
}

func (image *Image) putViews(ctx context.Context, w Putter) error {
	m, id := New(Config{}), uint64(0)
	m.Homes = image.homes
	return image.views(ctx, func(name string, view *model.View) error {
		id++
		s := m.Make(name, id, view.Spec, model.NewOrigin())
		if err := cmp.Or(s.PutHeader(w, view.Spec, s.Own), s.PutMarks(w, view.Marks)); err != nil {
			return err
		}
		return view.Parts(func(part model.Part) error { return s.putPart(ctx, w, part) })
	})
}

func (s *Summary) putPart(ctx context.Context, w Putter, part model.Part) error {
	if err := s.PutOrigin(w, part.Record(), part.Places); err != nil {
		return err
	}
	key := OriginKey(cellKey, part.Origin)
	return part.Cells(ctx, func(cell model.Cell) error { return s.putCell(w, key, cell) })
}

func (s *Summary) putCell(w Putter, key []byte, cell model.Cell) error {
	message, err := s.Spec().EncodeCell(cell)
	if err != nil {
		return err
	}
	if err := Put(w, s.Table(), key, message); err != nil {
		return err
	}
	for before, page := range cell.Pages() {
		if err := Put(w, s.Table(), slices.Concat(key, NumberKey(before)), page); err != nil {
			return err
		}
	}
	return nil
}

// Put stores the homes.
func (h Homes) Put(w Putter) error {
	if err := w.Put(NodeTable, []byte(homeKey), h.New[:]); err != nil {
		return err
	}
	for _, home := range slices.SortedFunc(maps.Keys(h.All), model.Home.Compare) {
		if err := w.Put(NodeTable, append([]byte(homesPrefix), home[:]...), nil); err != nil {
			return err
		}
	}
	return nil
}

// Read takes an entry of the node's table, if it is one that Put wrote.
func (h *Homes) Read(key, value []byte) (err error) {
	if stored, found := bytes.CutPrefix(key, []byte(homesPrefix)); found {
		home, err := model.OriginOf(stored)
		h.All[home] = true
		return err
	}
	if string(key) == homeKey {
		h.New, err = model.OriginOf(value)
	}
	return err
}

// LeaveOutDamaged reads every stored cell, and moves the summaries that cannot be read to Damaged. So
// one damaged block does not cost the backup of all the others.
func (image *Image) LeaveOutDamaged(ctx context.Context) error {
	image.Summaries = slices.DeleteFunc(image.Summaries, func(c Capture) bool {
		held, err := c.Holding()
		if err == nil {
			err = held.View().Each(ctx, func(model.Cell, model.Span) error { return nil })
		}
		if err != nil {
			image.Damaged = append(image.Damaged, c.Name)
		}
		return err != nil
	})
	slices.Sort(image.Damaged)
	return ctx.Err()
}
