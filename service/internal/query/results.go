package query

import (
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
)

// maxResultBytes bounds what the count of results cannot: each repeats labels, quantiles and items.
const maxResultBytes = 64 << 20

// resultSwell is about how much larger a result is in memory than on the wire, that copy included.
const resultSwell = 6

// results gathers an answer, and gives up as soon as it is too large.
type results struct {
	query   *Query
	account *budget.Account
	// expected and advice are for the refusal.
	expected int
	advice   string

	list  []*summaryv1.Result
	bytes int
}

// add fills in a result from its cells.
func (r *results) add(result *summaryv1.Result, cells *model.Fold) error {
	if err := cells.Answer(r.query.Spec.Kind, r.query.Ask, result); err != nil {
		return err
	}
	size := proto.Size(result)
	r.bytes += size
	if r.bytes > maxResultBytes {
		return fault.New(fault.LimitExceeded, "the %d results are over the limit of %d MiB; ask for %s", r.expected, maxResultBytes>>20, r.advice)
	}
	r.list = append(r.list, result)
	return r.account.Take(resultBytes + resultSwell*size)
}
