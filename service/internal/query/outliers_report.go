package query

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/budget"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/summaries/outlier"
)

// The limits of a reply keep it under 256 MiB. Each window and episode repeats the labels of its group.
const (
	maxOutliers          = 1_000_000
	maxOutlierLabelBytes = 100 << 20
)

// groupEpisodes is the episodes of a group that has some.
type groupEpisodes struct {
	labels   map[string]string
	episodes []outlier.Episode
}

// judge builds no message, so that a reply that is too large is refused at little cost.
func (o *Outliers) judge(account *budget.Account, detector *outlier.Detector, groups []*group[[]outlier.Cell]) (found []groupEpisodes, judged bool, err error) {
	var size outliersSize
	for _, group := range groups {
		judged = judged || detector.Judges(group.kept)
		var episodes []outlier.Episode
		for episode := range detector.Episodes(group.kept) {
			windows, labelBytes := o.windowsOf(episode), o.labelBytes(group.values)
			if err := size.add(windows, labelBytes); err != nil {
				return nil, false, err
			}
			if err := account.Take(int((1 + windows) * (pointBytes + labelBytes))); err != nil {
				return nil, false, err
			}
			episodes = append(episodes, episode)
		}
		if len(episodes) > 0 {
			found = append(found, groupEpisodes{o.labelMap(group.values), episodes})
		}
	}
	return found, judged, nil
}

// windowsOf returns how many of an episode's windows go into the reply.
func (o *Outliers) windowsOf(episode outlier.Episode) int64 {
	if o.episodesOnly {
		return 0
	}
	return episode.Count
}

type outliersSize struct{ episodes, windows, labelBytes int64 }

// add counts one episode, and refuses a reply that has outgrown its limits.
func (s *outliersSize) add(windows, labelBytes int64) error {
	const wayOut = "raise the ratio or the min count, or select fewer labels or less time"
	s.episodes, s.windows = s.episodes+1, s.windows+windows
	if s.windows > maxOutliers {
		return fault.New(fault.LimitExceeded, "at least %d windows break the rule, over the limit of %d; ask for episodes only, %s",
			s.windows, maxOutliers, wayOut)
	}
	if s.episodes > maxOutliers {
		return fault.New(fault.LimitExceeded, "the outliers form more episodes than the limit of %d; %s", maxOutliers, wayOut)
	}
	s.labelBytes += (1 + windows) * labelBytes
	if s.labelBytes > maxOutlierLabelBytes {
		return fault.New(fault.LimitExceeded, "the labels of the outliers are over the limit of %d MiB; %s", maxOutlierLabelBytes>>20, wayOut)
	}
	return nil
}

func (o *Outliers) report(group groupEpisodes, response *summaryv1.QueryOutliersResponse) {
	for _, e := range group.episodes {
		response.Episodes = append(response.Episodes, &summaryv1.Episode{
			Labels: group.labels, Start: o.startOf(e.Start), End: o.startOf(e.End),
			Value: e.Peak.Value, Baseline: e.Peak.Baseline, Ratio: e.Peak.Ratio, Windows: uint64(e.Count),
		})
		if o.episodesOnly {
			continue
		}
		for w := range e.Windows() {
			response.Outliers = append(response.Outliers, &summaryv1.Outlier{
				Labels: group.labels, Start: o.startOf(w.Start), End: o.startOf(w.End),
				Value: w.Value, Baseline: w.Baseline, Ratio: w.Ratio,
			})
		}
	}
}

func (o *Outliers) startOf(bucket int64) *timestamppb.Timestamp {
	return model.Timestamp(o.Spec.Grid.StartMs(bucket))
}
