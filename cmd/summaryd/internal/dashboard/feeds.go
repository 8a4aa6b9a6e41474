package dashboard

import (
	"context"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

type feedsPage struct {
	*visit
	Feeds, Summaries *table
}

func (feedsPage) templateName() string { return "feeds.html" }

func showFeeds(ctx context.Context, v *visit) (page, error) {
	reply, err := summaryv1.NewFeedServiceClient(v.conn).ListFeeds(ctx, &summaryv1.ListFeedsRequest{})
	if err != nil {
		return nil, err
	}
	type (
		feed   = *summaryv1.Feed
		target struct {
			feed string
			*summaryv1.FeedSummary
		}
	)
	var targets []target
	for _, f := range reply.GetFeeds() {
		for _, summary := range f.GetSummaries() {
			targets = append(targets, target{f.GetName(), summary})
		}
	}
	p := feedsPage{visit: v}
	p.Feeds = tabulate(v, layout{ID: "feeds"}, reply.GetFeeds(),
		col("Feed", func(f feed) cell { return text(f.GetName()) }),
		col("Source", func(f feed) cell { return word(f.GetSource()) }),
		col("Rows taken whole", func(f feed) cell { return count(f.GetRows()) }),
		col("Skipped", func(f feed) cell { return count(f.GetSkipped()) }))
	p.Summaries = tabulate(v, layout{ID: "skipped", Title: "Skipped rows, by summary", order: "-skipped"}, targets,
		col("Summary", func(t target) cell { return text(t.GetName()) }).linked(func(t target) string { return "/summaries/" + t.GetName() }),
		col("Feed", func(t target) cell { return text(t.feed) }),
		col("Skipped", func(t target) cell { return count(t.GetSkipped()) }),
		col("Last cause", func(t target) cell { return remark(t.GetCause()) }))
	return p, nil
}
