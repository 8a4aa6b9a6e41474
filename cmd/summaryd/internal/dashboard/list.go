package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

const listPageSize = 200

type listPage struct {
	Table *table
	// After is the name that the page starts after, and Next the URL of the page that follows.
	After, Next string
	// Base is the server's URL.
	Base string
}

func (listPage) templateName() string { return "list.html" }

func (d *dashboard) list(ctx context.Context, r *http.Request) (page, error) {
	p := listPage{After: r.URL.Query().Get("after"), Base: "http://" + r.Host}
	if r.TLS != nil {
		p.Base = "https://" + r.Host
	}
	reply, err := d.summaries.ListSummaries(ctx, &summaryv1.ListSummariesRequest{PageSize: listPageSize, PageToken: strings.ToValidUTF8(p.After, "")})
	if err != nil {
		return nil, err
	}
	if token := reply.GetNextPageToken(); token != "" {
		p.Next = "/?after=" + url.QueryEscape(token)
	}
	t := newTable("", "Name", "Kind", "Count", "Labels", "Buckets", "Data until (UTC)", "Cells", "Memory")
	for _, summary := range reply.GetSummaries() {
		name, spec := []cell{{Text: summary.GetName(), Link: "/summaries/" + summary.GetName(), Class: "text name"}}, summary.GetSpec()
		if summary.GetDamage() != "" {
			t.add(append(name, cell{Text: "damaged", Class: "bad"}), make([]cell, len(t.Header)-2)...)
			continue
		}
		t.add(name, cell{Text: kindName(spec), Class: "tag"}, count(summary.GetCount()), labelsCell(spec), bucketsCell(spec),
			moment(summary.GetEnd(), time.UTC), count(summary.GetCells()), size(summary.GetMemoryBytes()))
	}
	p.Table = t.finish()
	return p, nil
}
