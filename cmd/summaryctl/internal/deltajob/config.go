// Package deltajob runs the jobs of TimeseriesDelta, a Hadoop program, in this process.
package deltajob

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"github.com/summaryd/summaryd/summaries/outlier"
)

const (
	keyPrefix  = "timeseries."
	maxColumn  = 1_000_000
	maxSeconds = 3660 * 24 * 60 * 60
	noColumn   = -1
)

var (
	// An alias names a directory.
	aliasPattern = regexp.MustCompile(`^\w[\w.-]{0,199}$`)
	// The keys of an alias that is not listed are allowed, so that one can be switched off.
	knownKey = regexp.MustCompile(`^(file\.delimiter|time\.column|compute\.aliases|` +
		`.+\.(category_column|metric_type|compute_type|time_based|window_size|slide_size|alert_ratio))$`)
)

// Config is a valid job. Its columns count from 0.
type Config struct {
	split      func(line string) []string
	timeColumn int
	aliases    []alias
}

// alias is one search for outliers.
type alias struct {
	name                        string
	categoryColumn, valueColumn int
	// rule has its lengths in cells of cellSeconds.
	rule        outlier.Rule
	cellSeconds int64
}

// ReadConfig reads a Java properties file. Its error names every key that is wrong or missing.
func ReadConfig(path string) (*Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	// The library ends a continued line at the LF of a CRLF.
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	values, err := loader.LoadBytes(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := &configReader{path: path, values: values}
	config := &Config{split: r.splitter("file.delimiter"), timeColumn: r.column("time.column")}
	for _, name := range r.aliasNames("compute.aliases") {
		config.aliases = append(config.aliases, r.alias(name))
	}
	for _, key := range values.Keys() {
		if rest, ours := strings.CutPrefix(key, keyPrefix); ours && !knownKey.MatchString(rest) {
			r.faults = append(r.faults, fmt.Errorf("%s: %.220s is not a key of a job; check its spelling", path, key))
		}
	}
	return config, errors.Join(r.faults...)
}

// configReader reads keys, named without their prefix, and collects what is wrong with them.
type configReader struct {
	path   string
	values *properties.Properties
	faults []error
}

// read passes a key's value to accept, and notes a fault unless it is there and accepted.
func (r *configReader) read(key, want string, accept func(value string) bool) {
	given, present := r.values.Get(keyPrefix + key)
	value := strings.TrimSpace(given)
	if value == "" && given != "" {
		value = given[:1] // White space may be the delimiter.
	}
	if !present {
		r.faults = append(r.faults, fmt.Errorf("%s: %s%s is missing; give %s", r.path, keyPrefix, key, want))
	} else if !accept(value) {
		r.faults = append(r.faults, fmt.Errorf("%s: %s%s is %.220q; give %s", r.path, keyPrefix, key, value, want))
	}
}

// splitter takes one character as it is, and anything longer as a regular expression, such as \t or \01.
func (r *configReader) splitter(key string) (split func(string) []string) {
	r.read(key, `one character, or a regular expression such as \\t that cannot match nothing`, func(value string) bool {
		if utf8.RuneCountInString(value) == 1 {
			value = regexp.QuoteMeta(value)
		}
		pattern, err := regexp.Compile(value)
		if err != nil || pattern.MatchString("") {
			return false
		}
		split = func(line string) []string { return pattern.Split(line, -1) }
		if literal, complete := pattern.LiteralPrefix(); complete {
			split = func(line string) []string { return strings.Split(line, literal) }
		}
		return true
	})
	return split
}

func (r *configReader) aliasNames(key string) (names []string) {
	r.read(key, "different names of letters, digits and _ . -, separated by commas", func(value string) bool {
		for name := range strings.SplitSeq(strings.TrimSuffix(value, ","), ",") {
			if name = strings.TrimSpace(name); !aliasPattern.MatchString(name) || slices.Contains(names, name) {
				return false
			}
			names = append(names, name)
		}
		return true
	})
	return names
}

// wholeNumber returns a function that accepts the numbers from low to high, and stores one in to.
func wholeNumber(to *int, low, high int) func(string) bool {
	return func(value string) bool {
		n, err := strconv.Atoi(value)
		if err != nil || n < low || n > high {
			return false
		}
		*to = n
		return true
	}
}

func (r *configReader) column(key string) (column int) {
	r.read(key, "the number of a column, from 0", wholeNumber(&column, 0, maxColumn))
	return column
}

func (r *configReader) seconds(key string) int64 {
	seconds := 1
	r.read(key, fmt.Sprintf("whole seconds, from 1 to %d", maxSeconds), wholeNumber(&seconds, 1, maxSeconds))
	return int64(seconds)
}

func (r *configReader) alias(name string) alias {
	a := alias{name: name, categoryColumn: r.column(name + ".category_column"), valueColumn: noColumn}
	r.read(name+".metric_type", "COUNT, or the number of a column, from 0", func(value string) bool {
		return strings.EqualFold(value, "COUNT") || wholeNumber(&a.valueColumn, 0, maxColumn)(value)
	})
	switch _, timeBased := r.values.Get(keyPrefix + name + ".time_based"); {
	case a.valueColumn == noColumn:
		a.rule.Measure, a.rule.Floor = outlier.Count, 1
	case timeBased:
		a.rule.Measure = outlier.Sum
	default:
		a.rule.Measure = outlier.Mean
	}
	r.read(name+".compute_type", "AVG or AVG_DELTA", func(value string) (known bool) {
		a.rule.Baseline, known = map[string]outlier.Baseline{"AVG": outlier.Overall, "AVG_DELTA": outlier.Previous}[strings.ToUpper(value)]
		return known
	})
	window, slide := r.seconds(name+".window_size"), r.seconds(name+".slide_size")
	a.cellSeconds = outlier.CellWidth(window, slide)
	a.rule.Window, a.rule.Slide, a.rule.MinCount = window/a.cellSeconds, slide/a.cellSeconds, 1
	r.read(name+".alert_ratio", "a number above 0", func(value string) bool {
		var err error
		a.rule.Ratio, err = strconv.ParseFloat(value, 64)
		return err == nil && a.rule.Validate() == nil
	})
	return a
}
