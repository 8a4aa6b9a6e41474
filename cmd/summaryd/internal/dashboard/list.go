package dashboard

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/notation"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

const (
	// listCallSize is the most that the service gives at once.
	listCallSize = 1000
	maxListed    = 10_000
)

type listPage struct {
	*visit
	Search string
	Table  *table
	// Cut means that there are more than maxListed.
	Cut bool
	// Hidden are the other parameters, which a search keeps.
	Hidden []control
	// Carried is the range and the filters that the links hand on to a summary.
	Carried []string
	// Base is the server's URL, and Flags are those with which summaryctl reaches it.
	Base, Flags string
}

func (listPage) templateName() string { return "list.html" }

func (d *dashboard) list(ctx context.Context, v *visit) (page, error) {
	if v.mistake != nil {
		return nil, v.mistake
	}
	p := listPage{visit: v, Search: v.address.get("q"), Hidden: hiddenControls(v.address.without("q", "page"))}
	p.Base = "http://" + v.request.Host
	p.Flags = "--addr " + reachable(d.grpcAddress, v.request.Host)
	if v.request.TLS != nil {
		p.Base = "https://" + v.request.Host
		p.Flags += " --tls"
	}
	carried := v.address.shared(question.Cells).without("refresh")
	for _, name := range slices.Sorted(maps.Keys(carried)) {
		p.Carried = append(p.Carried, strings.TrimPrefix(name, wherePrefix)+" "+strings.Join(carried[name], ", "))
	}
	found, err := p.find(ctx)
	if err != nil {
		return nil, err
	}
	p.Cut = len(found) > maxListed
	p.Table = p.tabulate(found[:min(len(found), maxListed)])
	return p, nil
}

// reachable gives an address that stands for all interfaces the host by which the browser came.
func reachable(listening, requestHost string) string {
	at, err := netip.ParseAddrPort(listening)
	if err != nil || !at.Addr().IsUnspecified() {
		return listening
	}
	_, port, _ := net.SplitHostPort(listening)
	return net.JoinHostPort((&url.URL{Host: requestHost}).Hostname(), port)
}

// find returns the summaries that have each word of the search in their name, kind or labels.
func (p listPage) find(ctx context.Context) (found []*summaryv1.Summary, _ error) {
	words := strings.Fields(strings.ToLower(p.Search))
	request := &summaryv1.ListSummariesRequest{PageSize: listCallSize, Cluster: p.cluster}
	for {
		reply, err := p.summaries.ListSummaries(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, summary := range reply.GetSummaries() {
			about := summary.GetName()
			if spec := summary.GetSpec(); spec != nil {
				about += " " + kindName(spec) + " " + strings.Join(spec.GetLabels(), " ")
			}
			about = strings.ToLower(about)
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(about, word) }) {
				found = append(found, summary)
			}
		}
		request.PageToken = reply.GetNextPageToken()
		if request.PageToken == "" || len(found) > maxListed {
			return found, nil
		}
	}
}

func (p listPage) tabulate(found []*summaryv1.Summary) *table {
	type summary = *summaryv1.Summary
	// A summary that is damaged, or in conflict, has only a name.
	ifWhole := func(name string, of func(summary) cell) column[summary] {
		return col(name, func(s summary) cell {
			if s.GetSpec() == nil {
				return cell{}
			}
			return of(s)
		})
	}
	return tabulate(p.visit, layout{ID: "summaries", order: "name"}, found,
		col("Name", func(s summary) cell { return cell{Text: s.GetName(), Class: "text name"} }).linked(p.summaryLink),
		col("Kind", kindCell),
		ifWhole("Count", func(s summary) cell { return count(s.GetCount()) }),
		ifWhole("Labels", func(s summary) cell { return labelsCell(s.GetSpec()) }),
		ifWhole("Buckets", func(s summary) cell { return bucketsCell(s.GetSpec()) }),
		ifWhole("Rollups", func(s summary) cell { return remark(printable.Rollups(s.GetSpec())) }),
		timeColumn("Data until", time.UTC, summary.GetEnd),
		ifWhole("Cells", func(s summary) cell { return count(s.GetCells()) }),
		ifWhole("Memory", func(s summary) cell { return size(s.GetMemoryBytes()) }),
		ifWhole("Disk", func(s summary) cell { return size(s.GetDiskBytes()) }))
}

func kindCell(summary *summaryv1.Summary) cell {
	switch {
	case summary.GetDamage() != "":
		return cell{Text: "damaged", Exact: summary.GetDamage(), Class: "bad"}
	case summary.GetConflict() != "":
		return cell{Text: "conflict", Class: "bad"}
	default:
		return cell{Text: kindName(summary.GetSpec()), Class: "tag"}
	}
}

// summaryLink hands on as much of the selection as suits the summary.
func (p listPage) summaryLink(summary *summaryv1.Summary) string {
	spec, kept := summary.GetSpec(), p.address.shared(question.Cells|question.Nodes)
	maps.DeleteFunc(kept, func(name string, _ []string) bool {
		label, isFilter := strings.CutPrefix(name, wherePrefix)
		return isFilter && !slices.Contains(spec.GetLabels(), label)
	})
	bucket := spec.GetBucket().AsDuration()
	if bucket == 0 {
		kept = kept.unbounded().without("zone")
	}
	kept = widenRange(kept, bucket)
	if versus, _ := notation.Duration(kept.get("versus")); !kept.hasStart() || versus%bucket != 0 || viewsOf(spec)[0] == outliersView {
		kept = kept.without("versus")
	}
	return kept.at("/summaries/" + summary.GetName())
}
