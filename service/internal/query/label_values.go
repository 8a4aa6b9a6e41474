package query

import (
	"cmp"
	"context"
	"regexp"

	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/model"
)

const defaultLabelValues = 100

// LabelValues lists the values of a label. It reads only the weights of cells.
type LabelValues struct{ *Query }

// LabelValuesQuery returns the query whose groups are the values that a request asks for.
func LabelValuesQuery(request *summaryv1.ListLabelValuesRequest) (*summaryv1.QueryRequest, error) {
	selection := proto.CloneOf(cmp.Or(request.GetSelection(), &summaryv1.Selection{}))
	if len(selection.GetBy()) > 0 {
		return nil, invalid("a list of one label's values takes no by; for combinations, ask a query with by and sort")
	}
	selection.By = []string{request.GetLabel()}
	if search := request.GetSearch(); search != "" {
		selection.Match = append(selection.Match, &summaryv1.LabelMatcher{
			Name: request.GetLabel(), Type: summaryv1.MatchType_MATCH_TYPE_REGEXP, Value: "(?i).*" + regexp.QuoteMeta(search) + ".*",
		})
	}
	return &summaryv1.QueryRequest{Name: request.GetName(), Selection: selection, Limit: cmp.Or(request.GetLimit(), defaultLabelValues)}, nil
}

// NewLabelValues checks what LabelValuesQuery returned against a spec.
func NewLabelValues(spec *model.Spec, request *summaryv1.QueryRequest, nowMs int64) (LabelValues, error) {
	if _, err := spec.LabelIndex(request.GetSelection().GetBy()[0]); err != nil {
		return LabelValues{}, invalid("%w", err)
	}
	q, err := New(spec, request, nowMs)
	return LabelValues{q}, err
}

// Answer answers from a view of the cells that pass the filter.
func (l LabelValues) Answer(ctx context.Context, view *model.View) (*summaryv1.ListLabelValuesResponse, error) {
	if err := l.Settle(view); err != nil {
		return nil, err
	}
	cells := &gatherer{Selection: l.Selection, account: budget.Of(ctx)}
	kept, err := l.ranking.read(ctx, view, cells, cells.add)
	if err != nil {
		return nil, err
	}
	response, bytes := &summaryv1.ListLabelValuesResponse{Total: *kept.found}, 0
	for _, group := range kept.groups {
		value := &summaryv1.LabelValue{Value: group.values[0], Count: group.kept.weight}
		if bytes += proto.Size(value); bytes > maxResultBytes {
			return nil, tooLarge(len(kept.groups), "a lower limit")
		}
		response.Values = append(response.Values, value)
	}
	return response, nil
}
