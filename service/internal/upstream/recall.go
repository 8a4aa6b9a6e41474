package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	peerv1 "github.com/summaryd/summaryd/gen/summary/peer/v1"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/transport"
	"github.com/summaryd/summaryd/service/internal/chunks"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/state"
)

// Unreachable is the error of an upstream that did not answer a restored source.
type Unreachable struct {
	address string
	cause   error
}

func (u *Unreachable) Error() string {
	return fmt.Sprintf("upstream %s did not answer (%v)", u.address, plain(u.cause))
}

// Names returns those of the summaries that any upstream has, in no order.
func (s *Source) Names(ctx context.Context) (names []string, err error) {
	for _, l := range s.links {
		l.wake(ctx)
		for request, more := (&summaryv1.ListSummariesRequest{}), true; more; {
			page, err := l.list(ctx, request)
			if err != nil {
				return nil, &Unreachable{l.address, err}
			}
			for _, summary := range page.GetSummaries() {
				names = append(names, summary.GetName())
			}
			request.PageToken = page.GetNextPageToken()
			more = request.PageToken != ""
		}
	}
	return names, nil
}

func (l *link) list(ctx context.Context, request *summaryv1.ListSummariesRequest) (*summaryv1.ListSummariesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, comparePatience)
	defer cancel()
	return summaryv1.NewSummaryServiceClient(l.conn).ListSummaries(ctx, request)
}

// Recall merges in what the upstreams hold of the origins that began on this node.
func (s *Source) Recall(ctx context.Context, name string) error {
	for i := 0; i < len(s.links) && s.config.Pushes(name); i++ {
		if err := s.links[i].recall(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (l *link) recall(ctx context.Context, name string) error {
	request := &peerv1.RecallRequest{Name: name}
	for home := range l.catalog.Homes.All {
		request.Homes = append(request.Homes, home[:])
	}
	l.wake(ctx)
	calling, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := l.client.Recall(calling, request, compressed)
	if err != nil {
		return &Unreachable{l.address, err}
	}
	var broken error
	snapshot, err := model.OpenSnapshot(chunks.Reader(func() ([]byte, error) {
		defer time.AfterFunc(chunkPatience, cancel).Stop()
		reply, err := stream.Recv()
		broken = err
		return reply.GetChunk(), err
	}), l.catalog.CheckSnapshot)
	// With none of our origins, the summary may well have another spec.
	if err == nil && snapshot.View().Origins > 0 {
		_, err = l.catalog.Merge(ctx, state.Merge{Name: name, View: snapshot.View(), Confirmed: true})
	}
	switch {
	case transport.ErrorInfo(broken).GetReason() == string(fault.SummaryNotFound):
		return nil
	case broken != nil && !errors.Is(broken, io.EOF):
		return &Unreachable{l.address, broken}
	default:
		return err
	}
}
