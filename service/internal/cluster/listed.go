package cluster

import (
	"sort"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// list is a node's side of a list or description.
func (p *pinnedView) list(request *peerv1.List, self *peerv1.Node) error {
	local, isLocal := p.server.source.(Local)
	if !isLocal {
		return fault.New(fault.InvalidRequest, "the node keeps its summaries in JetStream, so it is no fixed peer")
	}
	listed := &peerv1.Listed{}
	for _, name := range local.names(request) {
		if len(listed.Summaries) == int(request.GetLimit()) {
			listed.More = true
			break
		}
		if summary := local.listed(name); summary != nil {
			listed.Summaries = append(listed.Summaries, summary)
		}
	}
	return p.send(&peerv1.ReadResponse{Node: self, Reply: &peerv1.ReadResponse_Listed{Listed: listed}})
}

func (l Local) names(request *peerv1.List) []string {
	if request.GetName() != "" {
		return []string{request.GetName()}
	}
	names := l.Catalog.Names()
	return names[sort.Search(len(names), func(i int) bool { return names[i] > request.GetAfter() }):]
}

// listed returns nil if there is no summary of the name.
func (l Local) listed(name string) *peerv1.ListedSummary {
	summary, err := l.Catalog.Find(name)
	if err != nil {
		if damage := l.Catalog.Entry(name).GetDamage(); damage != "" {
			return &peerv1.ListedSummary{Name: name, Damage: damage}
		}
		return nil
	}
	// A view of no cells has the histories, which show whether two copies have diverged.
	parts := summary.View(model.Filter{}).Parts
	description := summary.Describe()
	listed := &peerv1.ListedSummary{Name: name, Spec: description.GetSpec()}
	origins := map[string]*summaryv1.Origin{}
	for _, origin := range description.GetOrigins() {
		origins[origin.GetId()] = origin
		if origin.GetOwn() {
			listed.OwnOrigin = origin.GetId()
		}
	}
	bytesPerCell := float64(description.GetMemoryBytes()) / float64(max(description.GetCells(), 1))
	for _, part := range parts {
		if origin := origins[part.Origin.String()]; origin != nil {
			size := model.Size{Cells: int(origin.GetCells()), Weight: origin.GetCount(), Bytes: int(bytesPerCell * float64(origin.GetCells()))}
			listed.Origins = append(listed.Origins, describePart(part, size))
		}
	}
	return listed
}
