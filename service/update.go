package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/grpc"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/wire"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
	"github.com/summaryd/summaryd/service/internal/state"
)

// maxUnacknowledged is how far a stream may run ahead of its reader.
const maxUnacknowledged = 1024

// pendingUpdate is an update that is waiting its turn, or the reason why it got none.
type pendingUpdate struct {
	name     string
	wait     state.Wait
	question *summaryv1.QueryRequest
	err      error
}

// summaryService describes SummaryService with handleUpdate in place of the generated handler, which
// would decode the batch.
func summaryService() *grpc.ServiceDesc {
	service := summaryv1.SummaryService_ServiceDesc
	service.Methods = slices.Clone(service.Methods)
	at := slices.IndexFunc(service.Methods, func(method grpc.MethodDesc) bool { return method.MethodName == "Update" })
	service.Methods[at].Handler = handleUpdate
	return &service
}

//nolint:revive // gRPC fixes the order of the arguments.
func handleUpdate(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
	var update wire.Update
	if err := decode(&update); err != nil {
		return nil, err
	}
	s := server.(*summaryServer)
	info := &grpc.UnaryServerInfo{Server: s, FullMethod: summaryv1.SummaryService_Update_FullMethodName}
	return intercept(ctx, &update, info, func(ctx context.Context, _ any) (any, error) {
		return s.await(ctx, s.submit(ctx, update, s.backend.NewSender()))
	})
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
		var received wire.StreamUpdate
		err := stream.RecvMsg(&received)
		if errors.Is(err, io.EOF) {
			return
		}
		update := pendingUpdate{err: err}
		if err == nil {
			update.err = fault.Catch(func() error {
				update = s.submit(ctx, wire.Update(received), send)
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

func (s *summaryServer) submit(ctx context.Context, received wire.Update, send state.Sender) pendingUpdate {
	request := received.Request
	update := state.Update{
		Name: request.GetName(), Spec: request.GetSpec(), Batch: received.Batch, RequestID: request.GetRequestId(),
		Source: model.Source{Producer: request.GetProducer(), File: request.GetFile()},
		Offset: request.GetOffset(), Cursor: request.GetCursor(), Run: request.GetRun(),
	}
	question := request.GetQuery()
	if question != nil {
		update.AsksCluster = question.GetSelection().GetCluster()
		update.Check = func(spec *model.Spec) error { return s.checkQuestion(request.GetName(), spec, question) }
	}
	wait, err := send(ctx, update)
	return pendingUpdate{name: update.Name, wait: wait, question: question, err: err}
}

func (s *summaryServer) checkQuestion(name string, spec *model.Spec, question *summaryv1.QueryRequest) error {
	if asked := question.GetName(); asked != "" && asked != name {
		return fault.New(fault.InvalidQuery, "an update of %s cannot carry a query of %.220q; leave the query's name out", name, asked)
	}
	now := s.clock.Now()
	plan, err := query.New(spec, question, now.NowMs)
	if err != nil {
		return err
	}
	err = plan.Settle(&model.View{Horizon: spec.Horizon(now.TrustedMs)})
	if _, again := errors.AsType[*query.Coarser](err); again {
		return nil
	}
	return err
}

func (s *summaryServer) await(ctx context.Context, update pendingUpdate) (*summaryv1.UpdateResponse, error) {
	if update.err != nil {
		return nil, update.err
	}
	response, err := update.wait(ctx)
	if err != nil || update.question == nil {
		return response, err
	}
	ctx, account := budget.Another(ctx) // A stream may carry any number of queries.
	defer account.Close()
	update.question.Name = update.name
	if response.Answer, err = s.Query(ctx, update.question); err != nil {
		return nil, fault.New(cmp.Or(fault.ReasonOf(err), fault.Internal), "the batch was applied, but its query failed: %w", err).With("applied", 1)
	}
	return response, nil
}

func (s *summaryServer) GetProducer(ctx context.Context, request *summaryv1.GetProducerRequest) (*summaryv1.GetProducerResponse, error) {
	if request.GetProducer() == "" {
		return nil, fault.New(fault.InvalidRequest, "give the name of a producer")
	}
	return s.backend.Producer(ctx, request.GetName(), request.GetProducer())
}
