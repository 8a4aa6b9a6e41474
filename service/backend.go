package service

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/model"
)

// backend is where the summaries are kept: on this node, or in JetStream.
type backend interface {
	Create(ctx context.Context, name string, spec *model.Spec) (summary *summaryv1.Summary, created bool, err error)
	Describe(ctx context.Context, name string) (*summaryv1.Summary, error)
	// Names are in order. Entry returns nil for one that turns out to have no summary.
	Names(ctx context.Context) ([]string, error)
	Entry(ctx context.Context, name string) (*summaryv1.Summary, error)
	Delete(ctx context.Context, name string) error
	NewSender() catalog.Sender
	Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error)
	Whole(ctx context.Context, name string) (*model.View, error)
	Merge(ctx context.Context, name string, view *model.View) (*summaryv1.MergeResponse, error)
	Forget(ctx context.Context, name string, origin model.Origin) error
	MemoryBytes() int64
}

// local is the backend of a node that keeps its own summaries.
type local struct{ *catalog.Catalog }

func (l local) Create(ctx context.Context, name string, spec *model.Spec) (*summaryv1.Summary, bool, error) {
	summary, created, err := l.Catalog.Create(ctx, name, spec)
	if err != nil {
		return nil, false, err
	}
	return summary.Describe(), created, nil
}

func (l local) Describe(_ context.Context, name string) (*summaryv1.Summary, error) {
	summary, err := l.Find(name)
	if err != nil {
		return nil, err
	}
	return summary.Describe(), nil
}

func (l local) Names(context.Context) ([]string, error) { return l.Catalog.Names(), nil }

func (l local) Entry(_ context.Context, name string) (*summaryv1.Summary, error) {
	return l.Catalog.Entry(name), nil
}

func (l local) Whole(_ context.Context, name string) (*model.View, error) {
	summary, err := l.Find(name)
	if err != nil {
		return nil, err
	}
	return summary.View(model.Everything), nil
}
