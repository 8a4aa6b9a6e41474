package service

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/cluster"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

// backend is where the summaries are kept: on this node, or in JetStream. No handler knows which.
type backend interface {
	upstream.Target
	Create(ctx context.Context, name string, spec *model.Spec) (summary *summaryv1.Summary, created bool, err error)
	Delete(ctx context.Context, name string) error
	Alter(ctx context.Context, request *summaryv1.AlterSummaryRequest) (*summaryv1.AlterSummaryResponse, error)
	NewSender() state.Sender
	UpdateAll(ctx context.Context, portions []state.Portion) []state.Outcome
	MergePeers(ctx context.Context, name string, allowPartial bool) (*summaryv1.MergePeersResponse, error)
	Forget(ctx context.Context, name string, origins ...model.Origin) error

	Answer(ctx context.Context, question cluster.Question) (cluster.Cost, error)
	Describe(ctx context.Context, name string, wholeCluster bool) (*summaryv1.Summary, cluster.Coverage, error)
	ListPage(ctx context.Context, after string, size int, wholeCluster bool) (cluster.Page, error)
	Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error)
	Backup(ctx context.Context) (*state.Image, error)
	Peers(ctx context.Context) *summaryv1.ListPeersResponse

	MemoryBytes() int64
	Sizes() map[string]model.Size
	Cluster() *cluster.Cluster
	Close()
}
