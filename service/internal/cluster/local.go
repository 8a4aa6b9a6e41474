package cluster

import (
	"context"
	"io"
	"slices"
	"sort"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/service/internal/upstream"
)

// Local is the backend of a node that keeps its own summaries, and may have fixed peers.
type Local struct {
	*catalog.Catalog
	peers     *Cluster
	upstreams *upstream.Source
}

// NewLocal joins a catalog to its peers and upstreams.
func NewLocal(config Config, summaries *catalog.Catalog, upstreams *upstream.Source) (l *Local, err error) {
	l = &Local{Catalog: summaries, upstreams: upstreams}
	config.Source = l
	l.peers, err = New(config)
	return l, err
}

// Cluster returns the node's way to its peers.
func (l *Local) Cluster() *Cluster { return l.peers }

// Close closes the connections to the peers, and leaves the catalog open.
func (l *Local) Close() { l.peers.Close() }

// Answer answers from this node's cells or, if the selection says so, from those of all nodes.
func (l *Local) Answer(ctx context.Context, question Question) (Cost, error) {
	if question.Selection.GetCluster() && !l.peers.Alone() {
		return l.peers.Answer(ctx, question)
	}
	summary, err := l.Find(question.Pin.GetName())
	if err != nil {
		return Cost{}, err
	}
	plan, err := question.Plan(summary.Spec(), l.Now().NowMs)
	if err != nil {
		return Cost{}, err
	}
	err = l.hold(ctx, summary, plan.Cells, func(held model.Holding) error { return plan.Answer(ctx, held.View()) })
	return Cost{Coverage: l.peers.Here(ctx), Rounds: 1}, err
}

// hold calls use with the cells of a summary that pass a filter, once the budget has room for them.
func (l *Local) hold(ctx context.Context, summary *state.Summary, filter model.Filter, use func(model.Holding) error) error {
	release := func() {}
	defer func() { release() }()
	held, err := model.Afford(ctx, func() (model.Holding, error) {
		release()
		var capture state.Capture
		capture, release = l.Read(summary, filter)
		return capture.Holding()
	})
	if err != nil {
		return err
	}
	return use(held)
}

// Describe describes a summary of this node, or over all that answer.
func (l *Local) Describe(ctx context.Context, name string, wholeCluster bool) (*summaryv1.Summary, Coverage, error) {
	if wholeCluster && !l.peers.Alone() {
		return l.peers.describeListed(ctx, name)
	}
	description, err := l.Catalog.Describe(name)
	return description, l.peers.Here(ctx), err
}

// ListPage lists the summaries of this node, or of all that answer.
func (l *Local) ListPage(ctx context.Context, after string, size int, wholeCluster bool) (Page, error) {
	if wholeCluster && !l.peers.Alone() {
		return l.peers.listAll(ctx, after, size)
	}
	return l.peers.PageOf(ctx, l.Names(), after, size, func(name string) (*summaryv1.Summary, error) { return l.Entry(name), nil })
}

// Serialize sends this node's snapshot of a summary: the origins of some homes, or all if that is nil.
func (l *Local) Serialize(ctx context.Context, name string, homes map[model.Home]bool, send func(chunk []byte) error) error {
	summary, err := l.Find(name)
	if err != nil {
		return err
	}
	if err := budget.Of(ctx).Take(chunks.SendBytes); err != nil {
		return err
	}
	return l.hold(ctx, summary, model.Everything, func(held model.Holding) error {
		held.Parts = slices.DeleteFunc(held.Parts, func(part model.Part) bool { return homes != nil && !homes[part.Home()] })
		return chunks.Send(send, func(w io.Writer) error { return model.WriteSnapshot(ctx, w, held.View()) })
	})
}

// NewSender returns a Sender whose updates form one chain.
func (l *Local) NewSender() state.Sender {
	var chain state.Chain
	return func(ctx context.Context, update state.Update) (state.Wait, error) {
		if update.AsksCluster {
			return nil, fault.New(fault.InvalidQuery, "an update's query covers this node only; ask the cluster in a call of its own")
		}
		if update.Producer != "" {
			if err := l.catchUp(ctx, update.Name); err != nil {
				return nil, err
			}
		}
		update.Chain = &chain
		return l.Submit(ctx, update)
	}
}

// Producer says where a producer left off.
func (l *Local) Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error) {
	if err := l.catchUp(ctx, name); err != nil {
		return nil, err
	}
	return l.Catalog.Producer(ctx, name, producer)
}

// Peers calls every node, and says which answer.
func (l *Local) Peers(ctx context.Context) *summaryv1.ListPeersResponse {
	return &summaryv1.ListPeersResponse{Peers: l.peers.Peers(ctx)}
}

// Hold implements Source.
func (l *Local) Hold(ctx context.Context, pin *peerv1.Pin, filterOf func(*model.Spec) model.Filter) (model.Holding, error) {
	if pin.GetShare() != nil {
		return model.Holding{}, fault.New(fault.InvalidRequest, "the node reads no partitions")
	}
	summary, err := l.Find(pin.GetName())
	if fault.ReasonOf(err) == fault.SummaryNotFound {
		return model.Holding{}, nil
	}
	if err != nil {
		return model.Holding{}, err
	}
	capture, release := l.Read(summary, filterOf(summary.Spec()))
	context.AfterFunc(ctx, release)
	return capture.Holding()
}

// Status implements Source.
func (l *Local) Status(context.Context) *peerv1.PingResponse {
	return &peerv1.PingResponse{Summaries: uint64(len(l.Names()))}
}

// Listed implements Source.
func (l *Local) Listed(request *peerv1.List) (*peerv1.Listed, error) {
	names := []string{request.GetName()}
	if request.GetName() == "" {
		names = namesAfter(l.Names(), request.GetAfter())
	}
	listed := &peerv1.Listed{}
	for _, name := range names {
		if len(listed.Summaries) == int(request.GetLimit()) {
			listed.More = true
			break
		}
		if summary, err := l.listed(name); err == nil {
			listed.Summaries = append(listed.Summaries, summary)
		} else if damage := l.Entry(name).GetDamage(); damage != "" {
			listed.Summaries = append(listed.Summaries, &peerv1.ListedSummary{Name: name, Damage: damage})
		}
	}
	return listed, nil
}

func (l *Local) listed(name string) (*peerv1.ListedSummary, error) {
	summary, err := l.Find(name)
	if err != nil {
		return nil, err
	}
	capture, release := l.Read(summary, model.Filter{})
	defer release()
	held, err := capture.Holding()
	return &peerv1.ListedSummary{Name: name, Held: describe(held), OwnOrigin: capture.OwnOrigin().String()}, err
}

func namesAfter(sorted []string, after string) []string {
	return sorted[sort.Search(len(sorted), func(i int) bool { return sorted[i] > after }):]
}
