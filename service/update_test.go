package service_test

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
)

func TestRequestIDsOutliveRestarts(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		const request = `spec{hybrid{}} batch{items:"a"} request_id:`
		wantMessage(t, n.update("s", request+`"one"`), `accepted:1 created:true`)
		wantMessage(t, n.update("s", request+`"one"`), `repeated:1`)
		restart()
		wantMessage(t, n.update("s", request+`"one"`), `repeated:1`)
		n.wantCount("s", 1)
		wantMessage(t, n.update("s", request+`"two"`), `accepted:1`)
		restart()
		wantMessage(t, n.update("s", request+`"one"`), `repeated:1`)
		wantMessage(t, n.update("s", request+`"two"`), `repeated:1`)
		n.wantCount("s", 2)
		wantMessage(t, n.update("other", request+`"one"`), `accepted:1 created:true`)
	})
}

func TestRefusedBatchUsesNoIDOrOffset(t *testing.T) {
	n := start(t)
	n.create("s", `quantile{}`)
	for retry, want := range map[string]string{`request_id:"r"`: `accepted:1`, `producer:"p"`: `accepted:1 offset:1`} {
		_, err := n.tryUpdate("s", retry+` batch{values:1 weights:9007199254740992}`)
		wantFault(t, err, fault.WeightOverflow)
		wantMessage(t, n.update("s", retry+` batch{values:1}`), want)
	}
}

func (n *node) wantProducer(name, producer, want string) {
	n.t.Helper()
	got, err := n.GetProducer(n.t.Context(), &summaryv1.GetProducerRequest{Name: name, Producer: producer})
	must(n.t, err)
	wantMessage(n.t, got, want)
}

func TestProducerOffsetsOutliveRestarts(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.create("s", `stats{}`)
		n.wantProducer("s", "p", ``)
		wantMessage(t, n.update("s", `producer:"p" cursor:"three" batch{values:[1, 2, 4]}`), `accepted:3 offset:3`)
		restart()
		n.wantProducer("s", "p", `offset:3 cursor:"three"`)
		wantMessage(t, n.update("s", `producer:"p" offset:1 cursor:"five" batch{values:[2, 4, 8, 16]}`), `repeated:2 accepted:2 offset:5`)
		wantMessage(t, n.update("s", `producer:"p" cursor:"one" batch{values:1}`), `repeated:1 offset:5`)
		wantMessage(t, n.update("s", `producer:"q" batch{values:32}`), `accepted:1 offset:1`)
		restart()
		_, err := n.tryUpdate("s", `producer:"p" offset:6 batch{values:64}`)
		wantEqual(t, wantFault(t, err, fault.OffsetGap, `"p"`, "6", "5")["expected_offset"], "5")
		n.wantProducer("s", "p", `offset:5 cursor:"five"`)
		wantEqual(t, n.result("s", "").GetStats().GetSum(), 63)
	})
}

func TestRecreatedSummaryStartsAfresh(t *testing.T) {
	forEachRestart(t, func(t *testing.T, n *node, restart func()) {
		n.update("s", `spec{stats{}} producer:"p" batch{values:1}`)
		n.update("s", `request_id:"r" batch{values:2}`)
		old := n.serialize("s")
		n.delete("s")
		n.create("s", `stats{}`)
		restart()
		n.wantCount("s", 0)
		n.wantProducer("s", "p", ``)
		wantMessage(t, n.update("s", `request_id:"r" batch{values:4}`), `accepted:1`)
		wantEqual(t, n.merge("s", old).GetCount(), 3)
		n.delete("s")
		restart()
		wantEqual(t, len(n.snapshots()), 0)
	})
}

func TestUpdateAnswersWithTheBatchIncluded(t *testing.T) {
	n := start(t)
	const request = `spec{stats{} labels:"host"} request_id:"r" batch{values:[1, 3, 9] labels{name:"host" values:["a", "a", "b"]}}
		query{selection{where{name:"host" values:"a"}}}`
	const answer = ` answer{results{count:2 stats{sum:4 min:1 max:3 mean:2 variance:1 last:3}} nodes_covered:1 nodes_known:1}`
	wantMessage(t, n.update("s", request), `accepted:3 created:true`+answer)
	wantMessage(t, n.update("s", request), `repeated:3`+answer)
}

// tryStream sends all the updates without waiting, and returns the acknowledgements.
func (n *node) tryStream(updates ...string) (acknowledged []*summaryv1.UpdateResponse, err error) {
	stream, err := n.UpdateStream(n.t.Context())
	must(n.t, err)
	for _, update := range updates {
		if stream.Send(parse[summaryv1.UpdateStreamRequest](n.t, "update{"+update+"}")) != nil {
			break // The reason comes with the replies.
		}
	}
	must(n.t, stream.CloseSend())
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return acknowledged, nil
		} else if err != nil {
			return acknowledged, err
		}
		acknowledged = append(acknowledged, response.GetUpdate())
	}
}

func TestStreamAppliesAndAcknowledgesInOrder(t *testing.T) {
	n := start(t)
	updates := []string{`name:"s" spec{median{}}`}
	for i := range 300 {
		updates = append(updates, fmt.Sprintf(`name:"s" producer:"p" offset:%d batch{values:%d}`, i, i%17))
	}
	acknowledged, err := n.tryStream(append(updates, `name:"whole" spec{median{}} query{} batch{values:`+column(300, func(i int) int { return i % 17 })+`}`)...)
	must(t, err)
	wantEqual(t, len(acknowledged), 302)
	for i, response := range acknowledged[1:301] {
		wantMessage(t, response, fmt.Sprintf(`accepted:1 offset:%d`, i+1))
	}
	n.crash()
	wantEqual(t, n.query("s", ""), acknowledged[301].GetAnswer().GetResults())
}

func TestRefusedBatchEndsAStream(t *testing.T) {
	for reason, refused := range map[fault.Reason]string{
		fault.InvalidBatch:    `name:"s" batch{values:nan}`,
		fault.SummaryNotFound: `name:"missing" batch{values:1}`,
		fault.OffsetGap:       `name:"s" producer:"p" offset:1 batch{values:1}`,
		fault.WeightOverflow:  `name:"s" batch{values:1 weights:9007199254740990}`,
	} {
		t.Run(string(reason), func(t *testing.T) {
			n := start(t)
			n.create("s", `quantile{}`)
			const good = `name:"s" batch{values:1}`
			acknowledged, err := n.tryStream(good, good, refused, good, `name:"later" spec{stats{}}`, good)
			wantFault(t, err, reason)
			wantEqual(t, len(acknowledged), 2)
			n.restart()
			n.wantCount("s", 2)
			wantEqual(t, len(n.snapshots()), 1)
		})
	}
}

// Every writer sends the same batches, as retries that overtake each other would.
func TestConcurrentRetriesCountOnceAndReadersSeeWholeBatches(t *testing.T) {
	const batches = 40
	n := start(t)
	var writers sync.WaitGroup
	for range 6 {
		writers.Go(func() {
			for i := range batches {
				response, err := n.tryUpdate("s", fmt.Sprintf(`spec{hybrid{} labels:"side"} request_id:"%d" query{selection{by:"side"}}
					batch{items:["a", "b"] labels{name:"side" values:["left", "right"]}}`, i))
				sides := response.GetAnswer().GetResults()
				if err != nil || len(sides) != 2 || sides[0].GetCount() != sides[1].GetCount() || sides[0].GetCount() <= uint64(i) {
					t.Errorf("batch %d: got %v, %v", i, response, err)
				}
			}
		})
	}
	writers.Wait()
	n.crash()
	n.wantCount("s", 2*batches)
}
