package promapi

import (
	"net/http"
	"strconv"

	jsoniter "github.com/json-iterator/go"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/jsonutil"
	"google.golang.org/grpc/codes"

	"github.com/summaryd/summaryd/internal/windows"
)

const (
	// maxReplyBytes is that of the service's replies.
	maxReplyBytes = 64 << 20
	// bufferSwell is how many times its length a growing buffer may take.
	bufferSwell = 3
)

// reply is the JSON of a request that succeeds. Once it is too large it takes no more entries.
type reply struct {
	*jsoniter.Stream
	memory  windows.Reader
	counted int
	err     error
}

func newReply(memory windows.Reader) *reply {
	r := &reply{Stream: jsoniter.NewStream(jsoniter.ConfigCompatibleWithStandardLibrary, nil, 1<<10), memory: memory}
	r.WriteRaw(`{"status":"success","data":`)
	return r
}

func (r *reply) finish(warnings, infos []string) error {
	r.notes("warnings", warnings)
	r.notes("infos", infos)
	r.WriteRaw("}\n")
	return r.err
}

func (r *reply) send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(r.Buffered()))
	_, _ = w.Write(r.Buffer()) // The client has gone.
}

func (r *reply) notes(field string, notes []string) {
	if len(notes) > 0 {
		r.WriteRaw(`,"` + field + `":`)
		writeList(r, notes, r.text)
	}
}

// text mends invalid UTF-8, which a string in a query may have.
func (r *reply) text(text string) { r.WriteStringWithHTMLEscaped(text) }

func writeList[T any](r *reply, list []T, write func(T)) {
	r.WriteArrayStart()
	for i := 0; i < len(list) && r.hasRoom(); i++ {
		if i > 0 {
			r.WriteMore()
		}
		write(list[i])
	}
	r.WriteArrayEnd()
}

func (r *reply) hasRoom() bool {
	const countEvery = 16 << 10
	switch size := r.Buffered(); {
	case r.err != nil || size < r.counted+countEvery:
	case size > maxReplyBytes:
		r.err = failure(codes.ResourceExhausted, "the reply is over the limit of %d MiB; ask for a longer step, a shorter range or fewer series", maxReplyBytes>>20)
	default:
		r.err = r.memory.Reserve(bufferSwell * (size - r.counted))
		r.counted = size
	}
	return r.err == nil
}

func (r *reply) labels(set labels.Labels) {
	separator := ""
	r.WriteObjectStart()
	set.Range(func(label labels.Label) {
		r.WriteRaw(separator)
		r.text(label.Name)
		r.WriteRaw(":")
		r.text(label.Value)
		separator = ","
	})
	r.WriteObjectEnd()
}

func (r *reply) result(value parser.Value) {
	r.WriteRaw(`{"resultType":"` + string(value.Type()) + `","result":`)
	switch value := value.(type) {
	case promql.Scalar:
		r.float(promql.FPoint{T: value.T, F: value.V})
	case promql.String:
		r.point(value.T, func() { r.text(value.V) })
	case promql.Vector:
		writeList(r, value, r.sample)
	case promql.Matrix:
		writeList(r, value, r.series)
	}
	r.WriteObjectEnd()
}

func (r *reply) sample(sample promql.Sample) {
	r.WriteRaw(`{"metric":`)
	r.labels(sample.Metric)
	if sample.H == nil {
		r.WriteRaw(`,"value":`)
		r.float(promql.FPoint{T: sample.T, F: sample.F})
	} else {
		r.WriteRaw(`,"histogram":`)
		r.histogram(promql.HPoint{T: sample.T, H: sample.H})
	}
	r.WriteObjectEnd()
}

func (r *reply) series(series promql.Series) {
	r.WriteRaw(`{"metric":`)
	r.labels(series.Metric)
	if len(series.Floats) > 0 {
		r.WriteRaw(`,"values":`)
		writeList(r, series.Floats, r.float)
	}
	if len(series.Histograms) > 0 {
		r.WriteRaw(`,"histograms":`)
		writeList(r, series.Histograms, r.histogram)
	}
	r.WriteObjectEnd()
}

func (r *reply) float(p promql.FPoint) {
	r.point(p.T, func() { jsonutil.MarshalFloat(p.F, r.Stream) })
}

func (r *reply) histogram(p promql.HPoint) {
	r.point(p.T, func() { jsonutil.MarshalHistogram(p.H, r.Stream) })
}

func (r *reply) point(ms int64, writeValue func()) {
	r.WriteArrayStart()
	jsonutil.MarshalTimestamp(ms, r.Stream)
	r.WriteMore()
	writeValue()
	r.WriteArrayEnd()
}
