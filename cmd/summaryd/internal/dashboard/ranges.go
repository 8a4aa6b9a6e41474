package dashboard

import (
	"net/url"
	"time"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
	"github.com/summaryd/summaryd/internal/printable"
	"github.com/summaryd/summaryd/internal/question"
)

// widenRange rewrites a link's range as whole buckets. The view of outliers takes any range, and
// the others refuse a short one that cuts a bucket.
func widenRange(values url.Values, bucket time.Duration) {
	selection := web.NewParams(values.Encode()).Question("", question.Cells).Selection
	if last := selection.GetLast(); last != nil && last.AsDuration() < bucket {
		values.Set("last", printable.Duration(bucket))
	}
	// Truncate counts from the year 1, and buckets from the Unix epoch.
	epoch := time.Unix(0, 0)
	shift := epoch.Sub(epoch.Truncate(bucket))
	floor := func(t time.Time) time.Time { return t.Add(-shift).Truncate(bucket).Add(shift) }
	if from := selection.GetFrom().AsTime(); selection.GetFrom() != nil && !floor(from).Equal(from) {
		values.Set("from", floor(from).Format(time.RFC3339Nano))
	}
	if to := selection.GetTo().AsTime(); selection.GetTo() != nil && !floor(to).Equal(to) {
		values.Set("to", floor(to).Add(bucket).Format(time.RFC3339Nano))
	}
}
