package jetstream

import (
	"context"
	"strconv"
	"sync"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

// UpdateAll adds rows to several summaries. Each batch is a message of its own, so a failure may leave
// some applied. A retry with the same request ids completes the rest.
func (n *Node) UpdateAll(ctx context.Context, portions []state.Portion) []state.Outcome {
	outcomes := make([]state.Outcome, len(portions))
	var sending sync.WaitGroup
	for i, portion := range portions {
		sending.Go(func() {
			outcome := &outcomes[i]
			outcome.Receipt = new(summaryv1.UpdateResponse)
			outcome.Err = fault.Catch(func() error { return n.sendPortion(ctx, portion, outcome.Receipt) })
		})
	}
	sending.Wait()
	return outcomes
}

func (n *Node) sendPortion(ctx context.Context, portion state.Portion, total *summaryv1.UpdateResponse) error {
	send := n.NewSender()
	for i, batch := range portion.Batches {
		update := state.Update{Name: portion.Name, Spec: portion.Spec.Proto(), Batch: batch}
		if portion.RequestID != "" {
			update.RequestID = portion.RequestID + "/" + strconv.Itoa(i)
		}
		wait, err := send(ctx, update)
		if err != nil {
			return err
		}
		receipt, err := wait(ctx)
		if err != nil {
			return err
		}
		total.Accepted += receipt.GetAccepted()
		total.Repeated += receipt.GetRepeated()
		total.Expired += receipt.GetExpired()
	}
	return nil
}
