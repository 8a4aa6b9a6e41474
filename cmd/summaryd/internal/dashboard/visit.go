package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/internal/question"
)

// displayParams say how an answer is shown, and are no part of its question.
var displayParams = []string{"refresh", "rows", "order", "page"}

// visit is one request for a page, and what all pages read from it.
type visit struct {
	conn      pageConn
	summaries summaryv1.SummaryServiceClient
	coverage

	request *http.Request
	address address
	// mistake is in the URL's encoding, and is left for a page that can show its form beside it.
	mistake error
	now     time.Time
	zone    *time.Location
	// cluster says whether the page asks the peers too.
	cluster  bool
	pageRows int
	refresh  time.Duration
	// final means that fetching the page again would show nothing new.
	final bool
}

// newVisit returns a visit even with an error.
func newVisit(r *http.Request, conn *grpc.ClientConn) (*visit, error) {
	values, mistake := web.ParseQuery(r.URL.RawQuery)
	v := &visit{request: r, address: newAddress(values), mistake: mistake, now: time.Now(), zone: time.UTC}
	v.conn = pageConn{conn, &v.coverage}
	v.summaries = summaryv1.NewSummaryServiceClient(v.conn)

	params := web.NewParams(url.Values{"cluster": v.address["cluster"], "refresh": v.address["refresh"], "rows": v.address["rows"]}.Encode())
	v.cluster = params.Text("cluster") == "" || params.Question("", question.Nodes).Selection.Cluster
	var err error
	v.refresh, err = parseRefresh(params.Text("refresh"))
	params.Check("refresh", err)
	v.pageRows, err = parseRows(params.Text("rows"))
	params.Check("rows", err)
	return v, params.Err()
}

// name returns the summary in the path.
func (v *visit) name() string { return strings.TrimSpace(web.Name(v.request)) }
