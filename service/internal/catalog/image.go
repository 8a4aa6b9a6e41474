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
	identity  identity
}

type summaryImage struct {
	*Summary
	own   model.History
	parts []model.Part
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
		Damaged: slices.Sorted(maps.Keys(c.damaged)), nowMs: c.now().TrustedMs, identity: c.identity,
		requests: &requests{recent: slices.Clone(c.requests.recent)},
	}
	for _, s := range c.List() {
		copied := summaryImage{Summary: s, own: s.own}
		s.with(func(data *model.Summary) { copied.parts = wholeParts(data) })
		image.summaries = append(image.summaries, copied)
	}
	return image
}

// wholeParts returns all that a summary holds, ordered by origin. That can include the places of an
// own origin that has no rows.
func wholeParts(data *model.Summary) []model.Part {
	parts := data.View(model.Everything).Parts
	if own := data.Own(); own.Version == 0 {
		parts = model.JoinParts(data.Spec, append(parts, model.Part{History: own, Places: data.OwnPlaces()})).Parts
	}
	return parts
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
	if err := image.identity.putHomes(w); err != nil {
		return err
	}
	return w.finish()
}

func (s summaryImage) put(w putter) error {
	if err := putHeader(w, s.Summary, s.own); err != nil {
		return err
	}
	for _, putSome := range originPutters {
		for _, part := range s.parts {
			if err := putSome(w, s.Summary, part.Whole()); err != nil {
				return err
			}
		}
	}
	return nil
}
