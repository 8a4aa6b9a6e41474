package service

import (
	"cmp"
	"context"
	"errors"
	"io"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/catalog"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
)

// maxUnacknowledged is how far a stream may run ahead of its reader.
const maxUnacknowledged = 1024

// pendingUpdate is an update that is waiting its turn, or the reason why it got none.
type pendingUpdate struct {
	name     string
	wait     catalog.Wait
	question *summaryv1.QueryRequest
	err      error
}

func (s *summaryServer) Update(ctx context.Context, request *summaryv1.UpdateRequest) (*summaryv1.UpdateResponse, error) {
	return s.await(ctx, s.submit(ctx, request, s.backend.NewSender()))
}

func (s *summaryServer) UpdateStream(stream summaryv1.SummaryService_UpdateStreamServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	pending := make(chan pendingUpdate, maxUnacknowledged)
	go s.submitAll(ctx, stream, pending)
	for update := range pending {
		response, err := s.await(ctx, update)
		if err != nil {
			return err
		}
		if err := stream.Send(&summaryv1.UpdateStreamResponse{Update: response}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// submitAll submits a stream's updates until it ends or one is refused.
func (s *summaryServer) submitAll(ctx context.Context, stream summaryv1.SummaryService_UpdateStreamServer, pending chan<- pendingUpdate) {
	defer close(pending)
	send := s.backend.NewSender()
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return
		}
		update := pendingUpdate{err: err}
		if err == nil {
			update.err = fault.Catch(func() error {
				update = s.submit(ctx, request.GetUpdate(), send)
				return update.err
			})
		}
		select {
		case pending <- update:
		case <-ctx.Done():
			return
		}
		if update.err != nil {
			return
		}
	}
}

func (s *summaryServer) submit(ctx context.Context, request *summaryv1.UpdateRequest, send catalog.Sender) pendingUpdate {
	update := catalog.Update{
		Name: request.GetName(), Spec: request.GetSpec(), Batch: encodedBatch(request), RequestID: request.GetRequestId(),
		Source: model.Source{Producer: request.GetProducer(), File: request.GetFile()},
		Offset: request.GetOffset(), Cursor: request.GetCursor(), Run: request.GetRun(),
	}
	question := request.GetQuery()
	if question != nil {
		update.Check = func(spec *model.Spec) error { return s.checkQuestion(request.GetName(), spec, question) }
	}
	if err := s.catchUp(ctx, update.Name, update.Producer); err != nil {
		return pendingUpdate{err: err}
	}
	wait, err := send(ctx, update)
	return pendingUpdate{name: update.Name, wait: wait, question: question, err: err}
}

func (s *summaryServer) checkQuestion(name string, spec *model.Spec, question *summaryv1.QueryRequest) error {
	if asked := question.GetName(); asked != "" && asked != name {
		return fault.New(fault.InvalidQuery, "an update of %s cannot carry a query of %.220q; leave the query's name out", name, asked)
	}
	if question.GetSelection().GetCluster() && !s.partitioned {
		return fault.New(fault.InvalidQuery, "an update's query covers this node only; ask the cluster in a call of its own")
	}
	_, err := query.New(spec, question, s.catalog.NowMs())
	return err
}

func (s *summaryServer) await(ctx context.Context, update pendingUpdate) (*summaryv1.UpdateResponse, error) {
	if update.err != nil {
		return nil, update.err
	}
	receipt, err := update.wait(ctx)
	if err != nil {
		return nil, err
	}
	response := receipt.Proto()
	switch {
	case update.question == nil:
	case s.partitioned:
		update.question.Name = update.name
		response.Answer, err = s.Query(ctx, update.question)
	default:
		response.Answer, err = s.queryHere(ctx, receipt.Summary, update.question)
	}
	if err != nil {
		return nil, fault.New(cmp.Or(fault.ReasonOf(err), fault.Internal), "the batch was applied, but its query failed: %w", err).With("applied", 1)
	}
	return response, nil
}

func (s *summaryServer) GetProducer(ctx context.Context, request *summaryv1.GetProducerRequest) (*summaryv1.GetProducerResponse, error) {
	if err := s.catchUp(ctx, request.GetName(), request.GetProducer()); err != nil {
		return nil, err
	}
	return s.backend.Producer(ctx, request.GetName(), request.GetProducer())
}

// catchUp fetches what the peers hold of a restored summary's earlier origins, before a producer goes on.
func (s *summaryServer) catchUp(ctx context.Context, name, producer string) error {
	if producer == "" || !s.catalog.Behind(name) {
		return nil
	}
	if err := model.CheckName(name); err != nil {
		return err
	}
	return s.cluster.CatchUp(ctx, name)
}
