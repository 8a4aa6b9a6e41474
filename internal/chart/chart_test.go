package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
)

var harmless = strings.Fields(`svg g path text xmlns viewBox role aria-label space transform d x y fill fill-opacity
	stroke stroke-width stroke-linejoin font-family font-size font-weight`)

// written returns a chart's bytes. To look at them, run the tests with -artifacts -outputdir DIR.
func written(t *testing.T, c *Chart, format Format) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := c.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(t.ArtifactDir(), filepath.Base(t.Name())+"."+string(format)), out.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// textOf parses an SVG and returns its text. It fails on anything but plain shapes.
func textOf(t *testing.T, svg []byte) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			if !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			return text.String()
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			for _, attr := range append(token.Attr, xml.Attr{Name: token.Name}) {
				if !slices.Contains(harmless, attr.Name.Local) || strings.Contains(attr.Value, "NaN") || strings.Contains(attr.Value, "Inf") {
					t.Errorf("<%s> has %s=%q", token.Name.Local, attr.Name.Local, attr.Value)
				}
			}
		case xml.EndElement:
		default:
			t.Errorf("a page cannot hold %T", token)
		}
	}
}

func TestSamples(t *testing.T) {
	for name, sample := range samples(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			svg := written(t, sample.chart, SVG)
			if !bytes.HasPrefix(svg, []byte(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 `)) || len(svg) > 60<<10 {
				t.Errorf("the SVG has %d bytes, and starts %.80s", len(svg), svg)
			}
			text := textOf(t, svg)
			for _, want := range sample.shows {
				if !strings.Contains(text, want) {
					t.Errorf("it does not show %q:\n%s", want, text)
				}
			}
			if !bytes.Equal(svg, written(t, sample.chart, SVG)) {
				t.Error("a second drawing differs")
			}
			// A PNG is slow to make, so most are made only to be looked at.
			if !slices.Contains([]string{"top", "series-infinite", "series-one"}, name) && flag.Lookup("test.artifacts").Value.String() != "true" {
				return
			}
			if size, err := png.DecodeConfig(bytes.NewReader(written(t, sample.chart, PNG))); err != nil || size.Width != 1440 {
				t.Errorf("the PNG is %d wide: %v", size.Width, err)
			}
		})
	}
}

func TestBarsAreAsLongAsTheirCounts(t *testing.T) {
	result := topOf(nil, "a", "b", "c")
	boxes := regexp.MustCompile(fmt.Sprintf(`d="M([\d.]+),[\d.]+L([\d.]+),[^"]*" fill="#%02X%02X%02X"`, solid.R, solid.G, solid.B))
	var lengths []float64
	for _, match := range boxes.FindAllStringSubmatch(string(written(t, answerOf(result), SVG)), -1)[1:] { // The first is in the legend.
		left, _ := strconv.ParseFloat(match[1], 64)
		right, _ := strconv.ParseFloat(match[2], 64)
		lengths = append(lengths, right-left)
	}
	if len(lengths) != 3 || math.Abs(lengths[0]/lengths[1]-2) > 0.01 || math.Abs(lengths[0]/lengths[2]-3) > 0.01 {
		t.Errorf("counts of 6 to 3 to 2 have bars of %v", lengths)
	}
}

func TestItemsCutFromAListCountAsUnlisted(t *testing.T) {
	panel := topPanel(&summaryv1.Result{UnlistedHigh: new(uint64(1)), Top: []*summaryv1.ItemCount{
		{Estimate: 9, Low: 8, High: 9, Certain: true}, {Estimate: 7, Low: 5, High: 7, Certain: true}, {Estimate: 4, Low: 4, High: 6},
	}}, 2)
	if panel.threshold != 6 || panel.bars[0].colour != solid || panel.bars[1].colour != doubted {
		t.Errorf("got %+v", panel)
	}
}

func TestGapsStayOpen(t *testing.T) {
	svg := written(t, seriesOf(0, hourly(nil, 1, 2, gap, 3, gap, 4, 5, 6)), SVG)
	path := regexp.MustCompile(`d="([^"]*)" fill="none" stroke="#2F6DB5"`).FindSubmatch(svg)
	if got := regexp.MustCompile(`[^ML]`).ReplaceAllString(string(path[1]), ""); got != "MLMLL" {
		t.Errorf("the line is %s, want a stroke of two points and one of three", path[1])
	}
}

func TestThinningKeepsPeaksGapsAndMarks(t *testing.T) {
	points := times(100_000, func(i int) point { return point{x: float64(i), y: float64(i % 7)} })
	points[1234].y, points[50_001].y, points[50_002].y, points[77_777].mark = 99, -99, gap, ring
	kept := newLine(ink, points).points
	for _, x := range []float64{1234, 50_001, 50_002, 77_777} {
		if !slices.ContainsFunc(kept, func(p point) bool { return p.x == x }) {
			t.Errorf("point %v is lost", x)
		}
	}
	if len(kept) > 3*columns || !slices.IsSortedFunc(kept, func(a, b point) int { return int(a.x - b.x) }) {
		t.Errorf("%d points are left, or they are out of order", len(kept))
	}
}

func TestOutliersAskForTheFurthestGroups(t *testing.T) {
	ratios := []float64{4, 9, 0.01, 5, 3.5, 6, 7, 8}
	reply := outliersReply(150_000, times(len(ratios), func(i int) *summaryv1.Episode { return episode(strconv.Itoa(i), i, ratios[i]) })...)
	request := &summaryv1.QueryOutliersRequest{Selection: &summaryv1.Selection{Cluster: true, Where: []*summaryv1.LabelFilter{{Name: "app"}}}}
	request.Selection.Match = []*summaryv1.LabelMatcher{{Name: "zone"}}
	var hosts []string
	c, err := Outliers(request, reply, func(r *summaryv1.QuerySeriesRequest) (*summaryv1.QuerySeriesResponse, error) {
		where := r.GetSelection().GetWhere()
		if !r.GetSelection().GetCluster() || where[0].GetName() != "app" || r.GetInterval().GetDuration().AsDuration() != 2*time.Hour {
			t.Errorf("asked for %v", r)
		}
		if len(r.GetSelection().GetMatch()) != 1 {
			t.Errorf("%v lacks the question's matcher", r)
		}
		hosts = append(hosts, where[1].GetValues()...)
		return &summaryv1.QuerySeriesResponse{Series: []*summaryv1.Series{hourly(nil, 10)}}, nil
	}, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"1", "2", "3", "5", "6", "7"}, hosts); diff != "" {
		t.Errorf("groups (-want +got):\n%s", diff)
	}
	if y := c.panels[0].(*linePanel).lines[0].points[0].y; y != 5 {
		t.Errorf("a sum of 10 over two windows is drawn at %v", y)
	}
}

func TestRasterEscapesWhatItCannotDraw(t *testing.T) {
	if got, want := (typesetter{raster: true}).fit(labelType, "é Ж 東 ש", wideWidth), `é Ж \u6771 \u05e9`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNotesWrapOnAPhone(t *testing.T) {
	const note = "The line has only windows that lie end to end, so a window between two may lie further out."
	phone := typesetter{pageWidth: narrowWidth}
	if lines := phone.wrap(note); len(lines) != 2 || strings.Join(lines, " ") != note {
		t.Errorf("got %q", lines)
	}
	lines := phone.wrap(strings.Repeat(note, 20))
	if len(lines) != maxLines || slices.ContainsFunc(lines, func(line string) bool { return noteType.width(line) > phone.inner() }) {
		t.Errorf("got %q", lines)
	}
}
