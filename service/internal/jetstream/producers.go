package jetstream

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/model"
)

// home is that of all the cluster's producers.
func (a *account) home() (home model.Home) {
	copy(home[:], "cluster/")
	binary.BigEndian.PutUint64(home[8:], a.settings.GetIncarnation())
	return home
}

// mergedOf returns, without their cells, a summary's merged origins that have one of the given homes.
func (n *Node) mergedOf(ctx context.Context, s summary, homes ...model.Home) (parts []model.Part, err error) {
	for _, merged := range s.GetMerged() {
		if !slices.ContainsFunc(homes, func(home model.Home) bool { return bytes.Equal(home[:], merged.GetContribution().GetHome()) }) {
			continue
		}
		part, err := n.mergedPart(ctx, merged.GetObject(), model.Filter{})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// mergedLineage returns the origins that began in this cluster and were merged back. It leaves out the partitions.
func (n *Node) mergedLineage(ctx context.Context, s summary) (lineage model.Lineage, err error) {
	lineage.Own.Writer = model.NewWriter(n.home(), s.name)
	parts, err := n.mergedOf(ctx, s, n.home())
	for _, part := range parts {
		lineage.Earlier = append(lineage.Earlier, part.Ledger())
	}
	return lineage, err
}

// checkOverlap refuses parts that would count a producer's rows again.
func (n *Node) checkOverlap(ctx context.Context, s summary, taken []model.Part, created bool) error {
	var (
		claims []model.Claim
		homes  []model.Home
	)
	for _, part := range taken {
		if len(part.Places) > 0 && !part.Span.Empty() {
			claims = append(claims, model.Claim{Ledger: part.Ledger(), New: true})
			homes = append(homes, part.Home())
		}
	}
	held, err := n.mergedOf(ctx, s, homes...)
	if err != nil {
		return err
	}
	own := n.ownOrigins(s)
	if slices.Contains(homes, n.home()) && !created {
		whole, err := n.Whole(ctx, s.name)
		if err != nil {
			return err
		}
		held = append(held, slices.DeleteFunc(whole.Parts, func(part model.Part) bool { return !own[part.Origin.String()] })...)
	}
	for _, part := range held {
		if !part.Span.Empty() && part.Span.To > s.spec.Horizon(n.clock.Now().TrustedMs) {
			claims = append(claims, model.Claim{Ledger: part.Ledger(), Own: own[part.Origin.String()]})
		}
	}
	return model.CheckOverlap(s.name, claims)
}

// Producer says where a producer left off.
func (n *Node) Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error) {
	if producer == "" {
		return nil, catalog.ErrNoProducer
	}
	s, err := n.find(ctx, name)
	if err != nil {
		return nil, err
	}
	lineage, err := n.mergedLineage(ctx, s)
	if err != nil {
		return nil, err
	}
	if lineage.Own.Places, err = n.places(ctx, s, producer); err != nil {
		return nil, err
	}
	return catalog.DescribeProducer(name, lineage.Of(producer, n.clock.Now().TrustedMs))
}

// places asks a reader of the producer's partition.
func (n *Node) places(ctx context.Context, s summary, producer string) (model.Places, error) {
	request := &peerv1.FindProducerRequest{
		Partition: n.partitionFor(producer), Name: s.name, Summary: s.GetId(), Producer: producer, Incarnation: n.settings.GetIncarnation(),
	}
	response, err := atReader(ctx, n, request.GetPartition(),
		func(ctx context.Context, s *PartitionServer) (*peerv1.FindProducerResponse, error) {
			return s.FindProducer(ctx, request)
		},
		func(ctx context.Context, c peerv1.PartitionServiceClient) (*peerv1.FindProducerResponse, error) {
			return c.FindProducer(ctx, request)
		})
	places := make(model.Places, len(response.GetPlaces()))
	for i := 0; i < len(places) && err == nil; i++ {
		places[i], err = model.PlaceOf(response.GetPlaces()[i])
	}
	return places, err
}

// FindProducer says where a producer left off in a partition.
func (s *PartitionServer) FindProducer(ctx context.Context, request *peerv1.FindProducerRequest) (*peerv1.FindProducerResponse, error) {
	if err := s.node.checkCaller(request.GetIncarnation()); err != nil {
		return nil, err
	}
	replica, err := s.node.currentReplica(ctx, request.GetPartition())
	if err != nil {
		return nil, fmt.Errorf("find the producer: %w", err)
	}
	places, err := replica.Places(request.GetName(), request.GetSummary(), request.GetProducer())
	response := &peerv1.FindProducerResponse{}
	for _, place := range places {
		response.Places = append(response.Places, place.Proto())
	}
	return response, err
}
