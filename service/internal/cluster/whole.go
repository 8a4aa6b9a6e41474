package cluster

import (
	"context"
	"slices"
	"strings"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
)

// Whole returns all cells of a summary from all nodes.
func (c *Cluster) Whole(ctx context.Context, name string) (view *model.View, err error) {
	_, err = c.read(ctx, &peerv1.Pin{Name: name, NowUnixMs: c.catalog.NowMs()}, false, func(r *read) (err error) {
		view, err = r.fetch()
		return err
	})
	return view, err
}

// Describe returns a summary's figures and origins over all partitions. It moves no cell.
func (c *Cluster) Describe(ctx context.Context, name string) (summary *summaryv1.Summary, err error) {
	_, err = c.read(ctx, &peerv1.Pin{Name: name, NowUnixMs: c.catalog.NowMs()}, false, func(r *read) error {
		summary = r.describe(name)
		return nil
	})
	return summary, err
}

// describe adds up the assigned origins.
func (r *read) describe(name string) *summaryv1.Summary {
	var (
		size    model.Size
		span    model.Span
		origins []*summaryv1.Origin
	)
	for _, h := range r.holders {
		for i, part := range h.parts {
			if h.has(part.Origin) {
				size = size.Plus(h.sizes[i])
				span = span.Union(part.Span)
				origins = append(origins, part.Describe(h.sizes[i]))
			}
		}
	}
	slices.SortFunc(origins, func(a, b *summaryv1.Origin) int { return strings.Compare(a.GetId(), b.GetId()) })
	summary := r.spec.Describe(size, span)
	summary.Name = name
	summary.Origins = origins
	return summary
}
