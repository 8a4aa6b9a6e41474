package cli

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc/status"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
)

// checkFilters warns of each filter that passes nothing, and refuses one that was meant as a list or a glob.
func (a *app) checkFilters(ctx context.Context, client summaryv1.SummaryServiceClient, name string, selection *summaryv1.Selection, hadRows bool) error {
	misses, err := question.Misses(ctx, client, name, selection, hadRows)
	if err != nil {
		// The check reads more than the question did, so its failure says nothing against the answer.
		a.notef("Warning: could not check whether the filters match anything: %s", status.Convert(err).Message())
	}
	return a.reportMisses(misses, selection)
}

func (a *app) reportMisses(misses []question.Miss, selection *summaryv1.Selection) error {
	where := ""
	if selection.From != nil || selection.To != nil || selection.Last != nil || selection.FromBin != nil || selection.ToBin != nil {
		where = " in the range"
	}
	for _, miss := range misses {
		if miss.Match != "" {
			return usagef("no %s is %.220q, which is taken as one value; for a list or a pattern, give --match '%s' in its place",
				miss.Label, miss.Value, strings.ReplaceAll(miss.Match, "'", `'\''`))
		}
		near := make([]string, len(miss.Near))
		for i, value := range miss.Near {
			near[i] = fmt.Sprintf("%.80q", value)
		}
		a.notef("Warning: no %s%s matches %.220q. The nearest: %s.", miss.Label, where, miss.Value, strings.Join(near, ", "))
	}
	return nil
}

// withoutRange returns a selection's filters and nodes, for a command whose range need not be whole buckets.
func withoutRange(s *summaryv1.Selection) *summaryv1.Selection {
	return &summaryv1.Selection{Where: s.GetWhere(), Match: s.GetMatch(), Cluster: s.GetCluster(), AllowPartial: s.GetAllowPartial()}
}
