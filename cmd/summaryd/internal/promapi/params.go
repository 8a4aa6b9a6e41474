package promapi

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/summaryd/summaryd/cmd/summaryd/internal/web"
)

// The times that a row can have: the years 100 to 9899.
var (
	minTime = time.Date(100, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	maxTime = time.Date(9900, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
)

// params reads the parameters of a URL and a form, and keeps the first mistake. As in Prometheus, an
// empty one is as none, and an unknown one is ignored.
type params struct {
	values url.Values
	err    error
}

func readParams(w http.ResponseWriter, r *http.Request) *params {
	r.Body = http.MaxBytesReader(w, r.Body, web.SmallBytes)
	err := r.ParseForm()
	p := &params{values: r.Form}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong || len(r.URL.RawQuery) > web.SmallBytes {
		p.err = badData("the parameters are over the limit of %d KiB", web.SmallBytes>>10)
	} else if err != nil {
		p.err = badData("read the parameters: %v", err)
	}
	return p
}

func (p *params) check(name string, err error) {
	if err != nil && p.err == nil {
		p.err = badData("invalid parameter %q: %v", name, err)
	}
}

func (p *params) require(names ...string) {
	for _, name := range names {
		if p.values.Get(name) == "" {
			p.check(name, errors.New("it is missing"))
		}
	}
}

// read returns a parameter's value, or byDefault if it is missing or wrong.
func read[T any](p *params, name string, byDefault T, parse func(string) (T, error)) T {
	text := p.values.Get(name)
	if text == "" {
		return byDefault
	}
	value, err := parse(text)
	if err != nil {
		p.check(name, err)
		return byDefault
	}
	return value
}

func (p *params) flag(name string, byDefault bool) bool {
	return read(p, name, byDefault, strconv.ParseBool)
}

// limit is the most entries that a reply may have.
func (p *params) limit() int {
	return read(p, "limit", math.MaxInt, func(text string) (int, error) {
		limit, err := strconv.Atoi(text)
		switch {
		case err != nil || limit < 0:
			return 0, fmt.Errorf("%.100q is not a count", text)
		case limit == 0:
			return math.MaxInt, nil
		default:
			return limit, nil
		}
	})
}

// time is in Unix milliseconds. One that no row can have is taken as just outside those that a row can.
func (p *params) time(name string, byDefault int64) int64 {
	return read(p, name, byDefault, func(text string) (int64, error) {
		if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
			return int64(min(max(math.Round(seconds*1000), float64(minTime-1)), float64(maxTime+1))), nil
		}
		t, err := time.Parse(time.RFC3339Nano, text)
		if err != nil {
			return 0, fmt.Errorf("%.100q is neither a Unix time nor one of RFC 3339", text)
		}
		return min(max(t.UnixMilli(), minTime-1), maxTime+1), nil
	})
}

func (p *params) duration(name string, byDefault time.Duration) time.Duration {
	return read(p, name, byDefault, func(text string) (time.Duration, error) {
		parsed, err := model.ParseDuration(text)
		length := time.Duration(parsed)
		if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && math.Abs(seconds) < 9e9 {
			length, err = time.Duration(math.Round(seconds*1000))*time.Millisecond, nil
		}
		if err != nil || length <= 0 {
			return 0, fmt.Errorf("%.100q is not a length of a millisecond or more, such as 30s or 1.5", text)
		}
		return length, nil
	})
}
