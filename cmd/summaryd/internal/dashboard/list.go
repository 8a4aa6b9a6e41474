package dashboard

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/printable"
)

const listPageSize = 200

type listPage struct {
	Table *table
	// After is the name that the page starts after, and Next the URL of the page that follows.
	After, Next string
	// First is the URL of the first page.
	First       string
	Unreachable []string
	// Share says which part of a cluster the page covers, if only one node was asked.
	Share string
	// Base is the server's URL.
	Base string
}

func (listPage) templateName() string { return "list.html" }

func (d *dashboard) list(ctx context.Context, r *http.Request) (page, error) {
	p := listPage{After: r.URL.Query().Get("after"), Base: "http://" + r.Host}
	if r.TLS != nil {
		p.Base = "https://" + r.Host
	}
	cluster, err := coversPeers(r.URL.Query())
	if err != nil {
		return nil, err
	}
	reply, err := d.summaries.ListSummaries(ctx, &summaryv1.ListSummariesRequest{
		PageSize: listPageSize, PageToken: strings.ToValidUTF8(p.After, ""), Cluster: cluster,
	})
	if err != nil {
		return nil, err
	}
	p.Unreachable = reply.GetUnreachable()
	// scope is the query that keeps a link to the same nodes.
	scope, kept := "", url.Values{}
	if !cluster {
		scope = localQuery
		kept.Set("cluster", "false")
		p.Share = shareText(reply.GetNodesCovered(), reply.GetNodesKnown())
	}
	p.First = "/" + scope
	if token := reply.GetNextPageToken(); token != "" {
		p.Next = "/" + link(kept, "after", token)
	}
	t := newTable("", "Name", "Kind", "Count", "Labels", "Buckets", "Rollups", "Data until (UTC)", "Cells", "Memory", "Disk")
	for _, summary := range reply.GetSummaries() {
		name, spec := []cell{{Text: summary.GetName(), Link: "/summaries/" + summary.GetName() + scope, Class: "text name"}}, summary.GetSpec()
		if summary.GetDamage() != "" {
			t.add(append(name, cell{Text: "damaged", Class: "bad"}), make([]cell, len(t.Header)-2)...)
			continue
		}
		if summary.GetConflict() != "" {
			t.add(append(name, cell{Text: "conflict", Exact: summary.GetConflict(), Class: "bad"}), make([]cell, len(t.Header)-2)...)
			continue
		}
		t.add(name, cell{Text: kindName(spec), Class: "tag"}, count(summary.GetCount()), labelsCell(spec), bucketsCell(spec),
			word(printable.Rollups(spec)), moment(summary.GetEnd(), time.UTC),
			count(summary.GetCells()), size(summary.GetMemoryBytes()), size(summary.GetDiskBytes()))
	}
	p.Table = t.finish()
	return p, nil
}
