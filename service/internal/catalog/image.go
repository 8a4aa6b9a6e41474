package catalog

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/summaryd/summaryd/service/internal/model"
)

// Image is all of a catalog at one moment, which later writes do not reach. A backup is one, and so
// is the checkpoint of a replica.
type Image struct {
	// Damaged names the summaries that it leaves out.
	Damaged []string

	nowMs     int64
	summaries []summaryImage
	requests  *requests
}

type summaryImage struct {
	*Summary
	view      *model.View
	producers producers
}

// Image returns the catalog as it is after every update submitted so far.
func (c *Catalog) Image(ctx context.Context) (image *Image, err error) {
	err = c.alone(ctx, func() error {
		image = c.image()
		return nil
	})
	return image, err
}

func (c *Catalog) image() *Image {
	image := &Image{
		Damaged: slices.Sorted(maps.Keys(c.damaged)), nowMs: c.NowMs(), requests: &requests{recent: slices.Clone(c.requests.recent)},
	}
	for _, s := range c.List() {
		copied := summaryImage{Summary: s, producers: producers{origin: s.producers.origin, places: maps.Clone(s.producers.places)}}
		s.with(func(data *model.Summary) { copied.view = data.View(model.Everything) })
		image.summaries = append(image.summaries, copied)
	}
	return image
}

// Encode writes the image as the entries that a data file would hold for it, in their order.
func (image *Image) Encode(out io.Writer) error {
	w, err := newImageWriter(out, image.nowMs)
	if err != nil {
		return err
	}
	for _, s := range image.summaries {
		if err := s.put(w); err != nil {
			return err
		}
	}
	if err := image.requests.putNew(w); err != nil {
		return err
	}
	return w.finish()
}

func (s summaryImage) put(w putter) error {
	if err := putHeader(w, s.Summary, s.producers.origin); err != nil {
		return err
	}
	for _, part := range s.view.Parts {
		if err := putHistory(w, s.Summary, part.Whole()); err != nil {
			return err
		}
	}
	for _, part := range s.view.Parts {
		if err := putCells(w, s.Summary, part.Whole()); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.producers.places)) {
		if err := put(w, s.table(), keyOfProducer(name), s.producers.places[name]); err != nil {
			return err
		}
	}
	return nil
}
