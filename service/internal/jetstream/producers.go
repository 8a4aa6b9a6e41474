package jetstream

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

const homePrefix = "cluster/"

// home is that of all the cluster's producers.
func (a *account) home() (home model.Home) {
	copy(home[:], homePrefix)
	binary.BigEndian.PutUint64(home[8:], a.settings.GetIncarnation())
	return home
}

// mergedLineage returns the merged origins that tell where producers left off. It leaves out the partitions.
func (n *Node) mergedLineage(ctx context.Context, s summary) (lineage model.Lineage, err error) {
	home := n.home()
	lineage.Own.Writer = model.NewWriter(home, s.name)
	for _, merged := range s.GetMerged() {
		if !bytes.HasPrefix(merged.GetContribution().GetHome(), []byte(homePrefix)) {
			continue
		}
		part, err := n.mergedPart(ctx, merged.GetObject(), s.spec, model.Filter{})
		if err != nil {
			return lineage, err
		}
		// Another cluster may be the one that this is restored from, or may have other producers of the same names.
		// So only its files go on, as those of another summary do.
		if part.Writer.Home != home {
			part.Writer.Name = ^lineage.Own.Writer.Name
		}
		lineage.Earlier = append(lineage.Earlier, part.Ledger)
	}
	return lineage, nil
}

// Producer says where a producer left off.
func (n *Node) Producer(ctx context.Context, name, producer string) (*summaryv1.GetProducerResponse, error) {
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
	return state.DescribeProducer(name, lineage.Of(producer, n.now().TrustedMs))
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
	held, err := replica.find(request.GetName(), request.GetSummary())
	response := &peerv1.FindProducerResponse{}
	if held != nil {
		held.Locked(func(data *model.Summary) {
			for _, at := range data.Lineage(replica.Homes.All).Of(request.GetProducer(), s.node.now().TrustedMs) {
				response.Places = append(response.Places, at.Proto())
			}
		})
	}
	return response, err
}
