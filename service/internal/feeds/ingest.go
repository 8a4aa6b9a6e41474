package feeds

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/feed"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/state"
)

const (
	leastRoom, unlimitedRoom = 96 << 20, 3 << 30
	// swell is how many times their size a request's batches take: as they are read, joined, and as columns.
	swell = 3
	// readerBytes is about what reading the smallest body takes.
	readerBytes = 1 << 20
)

// Ingest adds a body to a feed whose source is http. An empty body adds nothing.
func (f *Feeds) Ingest(ctx context.Context, request *summaryv1.IngestRequest) (*summaryv1.IngestResponse, error) {
	r := f.named(request.GetFeed())
	switch {
	case r == nil:
		return nil, fault.New(fault.FeedNotFound, "there is no feed named %.220q; the server's --feeds file defines them", request.GetFeed())
	case r.Source != feed.HTTP:
		return nil, fault.New(fault.FeedNotFound, "feed %s takes spans; send them by OTLP", r.Name)
	}
	replies, err := f.take(ctx, []*running{r}, request.GetBody(), request.GetIdempotencyKey())
	if err != nil {
		return nil, err
	}
	return replies[0], nil
}

// Export adds the spans of an OTLP request to every feed of spans.
func (f *Feeds) Export(ctx context.Context, request []byte) error {
	var takers []*running
	for _, r := range f.all() {
		if r.Source == feed.Spans {
			takers = append(takers, r)
		}
	}
	if len(takers) == 0 {
		return fault.New(fault.FeedNotFound, "no feed takes spans; give the server's --feeds file one with source: %s", feed.Spans)
	}
	_, err := f.take(ctx, takers, request, "")
	return err
}

// take writes a body's rows to all the summaries of some feeds, or to none.
func (f *Feeds) take(ctx context.Context, feeds []*running, body []byte, key string) ([]*summaryv1.IngestResponse, error) {
	if len(body) == 0 {
		return []*summaryv1.IngestResponse{{}}, nil
	}
	read, cost, err := f.read(ctx, feeds, body)
	if err != nil {
		return nil, err
	}
	defer f.room.Release(cost)
	var portions []state.Portion
	for i, r := range feeds {
		id := r.requestID(body, key)
		for j, part := range read[i].Parts {
			if part.Rows > 0 {
				portions = append(portions, state.Portion{Name: r.Summaries[j].Name, Spec: r.specs[j], Batches: part.Batches, RequestID: id})
			}
		}
	}
	outcomes, err := f.write(ctx, portions, key)
	if err != nil {
		return nil, err
	}
	var replies []*summaryv1.IngestResponse
	for i, r := range feeds {
		reply := r.reply(read[i], outcomes)
		r.count(reply, f.logger)
		replies = append(replies, reply)
	}
	// Spans that decode are readable, whatever a summary makes of their fields.
	if feeds[0].Source == feed.HTTP && read[0].Unreadable() {
		return nil, fault.New(fault.InvalidRequest, "no row of the body can be read: %s", read[0].Parts[0].Cause())
	}
	return replies, nil
}

// read returns each feed's rows, and the room that they hold. It asks for little room at first, and for
// all of it only if the body turns out to need more.
func (f *Feeds) read(ctx context.Context, feeds []*running, body []byte) (_ []*feed.Rows, held int64, _ error) {
	for cost := min(readerBytes+2*swell*int64(len(body)), f.roomBytes); ; cost = f.roomBytes {
		if err := f.room.Acquire(ctx, cost); err != nil {
			return nil, 0, err
		}
		read, bytes, err := f.readWithin(ctx, feeds, body, cost/swell)
		f.room.Release(cost - swell*bytes)
		switch {
		case !errors.Is(err, feed.ErrTooLarge):
			return read, swell * bytes, err
		case cost == f.roomBytes:
			// With no reason, as for a message that is too large, it is not retried.
			return nil, 0, status.Errorf(codes.ResourceExhausted,
				"the body has over %d rows, or they take over %d MiB in the feed's summaries; send smaller batches", feed.MaxRows, cost/swell>>20)
		}
	}
}

func (f *Feeds) readWithin(ctx context.Context, feeds []*running, body []byte, maxBytes int64) (read []*feed.Rows, bytes int64, _ error) {
	for _, r := range feeds {
		rows, err := r.Read(ctx, body, maxBytes-bytes)
		if errors.Is(err, feed.ErrTooLarge) || ctx.Err() != nil {
			return nil, 0, errors.Join(err, ctx.Err())
		}
		if err != nil {
			r.log.Do(func() { f.logger.Warn("a feed refused a body", "feed", r.Name, "cause", err) })
			return nil, 0, fault.New(fault.InvalidRequest, "the body cannot be read: %w", err)
		}
		read = append(read, rows)
		bytes += rows.Bytes
	}
	return read, bytes, nil
}

// requestID returns what a retry has in common with the first try, or "" if that cannot be told.
func (r *running) requestID(body []byte, key string) string {
	switch {
	case key != "":
		return fmt.Sprintf("%s/key/%x", r.Name, xxh3.HashString128(key).Bytes())
	case r.ByBody:
		return fmt.Sprintf("%s/body/%x", r.Name, xxh3.Hash128(body).Bytes())
	default:
		return ""
	}
}

// write returns the outcome of each portion by its name. The only error among them is that of a full summary.
func (f *Feeds) write(ctx context.Context, portions []state.Portion, key string) (map[string]state.Outcome, error) {
	outcomes := map[string]state.Outcome{}
	if len(portions) == 0 {
		return outcomes, nil
	}
	var reused error
	for i, outcome := range f.backend.UpdateAll(ctx, portions) {
		switch {
		case fault.ReasonOf(outcome.Err) == fault.RequestIDReused && key != "":
			reused = fault.New(fault.RequestIDReused, "the Idempotency-Key %.220q has come before, with other rows; give each body a key of its own", key)
		case fault.ReasonOf(outcome.Err) == fault.RequestIDReused:
			// The body is the same, so it is the feed that has changed since it was counted.
			outcome = state.Outcome{}
		case outcome.Err != nil && !state.IsFull(outcome.Err):
			return nil, outcome.Err
		}
		outcomes[portions[i].Name] = outcome
	}
	return outcomes, reused
}

func (r *running) reply(read *feed.Rows, outcomes map[string]state.Outcome) *summaryv1.IngestResponse {
	reply := &summaryv1.IngestResponse{Skipped: uint32(read.Skipped)}
	for i, part := range read.Parts {
		s := &summaryv1.IngestedSummary{Name: r.Summaries[i].Name, Skipped: uint32(part.Skipped.Rows()), Cause: part.Cause()}
		outcome := outcomes[s.GetName()]
		s.Accepted, s.Expired = uint32(outcome.Receipt.GetAccepted()), uint32(outcome.Receipt.GetExpired())
		if rest := uint32(part.Rows) - s.GetAccepted() - s.GetExpired(); outcome.Err == nil {
			s.Repeated = rest
		} else {
			s.Skipped, s.Cause = s.GetSkipped()+rest, outcome.Err.Error()
		}
		s.Cause = strings.ToValidUTF8(s.GetCause(), "?")
		reply.Skipped = max(reply.GetSkipped(), s.GetSkipped())
		reply.Summaries = append(reply.Summaries, s)
	}
	reply.Rows = uint32(read.Records) - reply.GetSkipped()
	return reply
}
