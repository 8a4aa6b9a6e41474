package daemon

import (
	"time"

	"github.com/chromedp/chromedp"

	"github.com/summaryd/summaryd/service"
)

func browsePresets(b browser) {
	s, now := startSite(b.t, service.Config{}), time.Now()
	s.load("n", `{"quantile": {}, "bucket": "60s"}`, []row{{at: now}, {at: now.Add(-3 * time.Hour)}, {at: now.Add(-72 * time.Hour)}})
	b.open(s.url + "/summaries/n?from=2025-03-03&to=2025-03-04")
	for _, preset := range [][2]string{{"15m", "1"}, {"6h", "2"}, {"all", "3"}} {
		b.follow("#ranges", preset[0])
		b.want(b.figure("Count"), preset[1])
		b.want(b.texts("#ranges [aria-current]"), preset[0])
	}
}

// vertices returns where the chart's line has each of its points on the screen.
func (b browser) vertices() [][2]float64 {
	b.t.Helper()
	return evaluate[[][2]float64](b, `{
		const paths = [...document.querySelectorAll(".picture path")].filter(e => e.checkVisibility());
		const pairs = (path) => path.getAttribute("d").match(/[ML][^ML]+/g) ?? [];
		const line = paths.reduce((a, b) => (pairs(b).length > pairs(a).length ? b : a));
		line.scrollIntoView({block: "center"});
		pairs(line).map(pair => new DOMPoint(...pair.slice(1).split(",").map(Number)).matrixTransform(line.getScreenCTM())).map(p => [p.x, p.y]);
	}`)
}

func browseZoom(b browser) {
	b.open(b.startShop().url + "/summaries/latency?view=series&where.route=/search&from=2025-03-04+08:00&to=2025-03-04+14:00")
	b.follow("#moves", "zoom in")
	b.want(b.values("from", "to"), "2025-03-04 09:30", "2025-03-04 12:30")
	b.follow("#moves", "earlier")
	b.want(b.values("from", "to"), "2025-03-04 08:00", "2025-03-04 11:00")
	b.want(b.texts("#span"), "2025-03-04 08:00 to 11:00 UTC")
	if !b.scripts {
		b.want(b.texts(".notes .scripted"))
		return
	}

	// From between 10:10 and 10:20, back to between 08:30 and 08:40.
	points := b.vertices()
	from, to, y := (points[13][0]+points[14][0])/2, (points[3][0]+points[4][0])/2, points[3][1]
	b.leave(func() {
		b.do(chromedp.MouseEvent(chromedp.MousePressed, from, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
			chromedp.MouseEvent(chromedp.MouseMoved, to, y, chromedp.ButtonLeft))
		b.awaitTrue(`document.querySelector(".brush") !== null`)
		b.do(chromedp.MouseEvent(chromedp.MouseReleased, to, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	})
	b.want(b.values("from", "to", "where.route"), "2025-03-04T08:30Z", "2025-03-04T10:20Z", "/search")
	b.wantFirst(b.rows("points", "Start (UTC)"), "2025-03-04 10:10")

	b.follow("#moves", "later")
	// The range now starts at 09:30, so the peak is the eighth point.
	peak := b.vertices()[7]
	b.leave(func() { b.do(chromedp.MouseClickXY(peak[0], peak[1])) })
	b.want(b.values("view", "from", "to"), "answer", "2025-03-04T10:40Z", "2025-03-04T10:50Z")
	b.want(b.figure("Count"), "51")
}

func browseComparison(b browser) {
	s := b.startShop()
	s.load("latency", `{"exact": {}, "labels": ["route"], "bucket": "600s"}`, []row{{at: monday.AddDate(0, 0, -6), label: "/search", value: 7}})
	b.open(s.url + "/summaries/latency?where.route=/search")
	b.apply("from", "2025-03-04", "to", "2025-03-04")
	b.want(b.figure("Count"), "194")
	b.follow("#comparisons", "day before")
	b.want(b.figure("Count"), "194", "+50 (+35%)")
	b.wantFirst(b.rows("quantiles", "Quantile", "Value", "Before", "Change"), "p25 | 30 | 20 | +10 (+50%)")
	b.follow(".tabs", "series")
	b.wantFirst(b.rows("points", "Start (UTC)", "p99", "Before"), "2025-03-04 23:50 | 30 | 20")
	b.wantPhrases(".picture text", "1d before")
	b.follow("#comparisons", "week before")
	b.follow("#points thead", "Before")
	b.wantFirst(b.rows("points", "Start (UTC)", "p99", "Before"), "2025-03-04 00:00 | 30 | 7", "2025-03-04 00:10 | 30 | –")
}

func browseEpisodes(b browser) {
	b.open(b.startShop().url + "/summaries/latency?by=route")
	b.follow(".tabs", "outliers")
	// A window's mean over that of the two days: 45,030/51 over 52,200/338, and 100/2 over 2,970/289.
	b.want(b.rows("episodes", "route", "Start (UTC)", "Length", "Ratio"), "/search | 2025-03-04 10:40 | 10m | 5.717", "/cart | 2025-03-03 05:00 | 10m | 4.865")
	b.follow("#episodes", "2025-03-03 05:00")
	b.want(b.values("from", "to"), "2025-03-03 05:00", "2025-03-03 05:10")
	b.want(b.rows("groups", "route", "Count", "Max"), "/cart | 2 | 90")
}
