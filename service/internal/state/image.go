package state

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"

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

	nowMs     int64
	summaries []summaryImage
	requests  *Requests
	homes     Homes
}

type summaryImage struct {
	*Summary
	own   model.History
	parts []model.Part
}

// Image returns the machine as it is. No write may be waiting.
func (m *Machine) Image(trustedMs int64) *Image {
	image := &Image{nowMs: trustedMs, homes: m.Homes, requests: &Requests{recent: slices.Clone(m.Requests.recent)}}
	for _, s := range m.List() {
		parts, own := s.AllParts(model.Everything, trustedMs)
		image.summaries = append(image.summaries, summaryImage{Summary: s, own: own, parts: parts})
	}
	return image
}

// Encode writes the image as the entries that a data file would hold for it, in their order.
func (image *Image) Encode(ctx context.Context, out io.Writer) error {
	w, err := newImageWriter(out, image.nowMs)
	if err != nil {
		return err
	}
	for _, s := range image.summaries {
		if err := s.put(ctx, w); err != nil {
			return err
		}
	}
	if err := image.requests.putNew(w); err != nil {
		return err
	}
	if err := image.homes.Put(w); err != nil {
		return err
	}
	return w.finish()
}

func (s summaryImage) put(ctx context.Context, w Putter) (err error) {
	if err := PutHeader(w, s.Summary, s.own); err != nil {
		return err
	}
	origins := make([]model.Changes, len(s.parts))
	for i, part := range s.parts {
		if origins[i], err = part.Whole(ctx); err != nil {
			return err
		}
	}
	for _, putSome := range originPutters {
		for _, origin := range origins {
			if err := putSome(w, s.Summary, origin); err != nil {
				return err
			}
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
