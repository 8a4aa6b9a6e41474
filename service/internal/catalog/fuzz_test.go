package catalog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	summaryv1 "github.com/summaryd/summaryd/gen/summary/v1"
	"github.com/summaryd/summaryd/service/internal/fault"
	"github.com/summaryd/summaryd/service/internal/model"
	"github.com/summaryd/summaryd/service/internal/query"
	"github.com/summaryd/summaryd/service/internal/state"
	"github.com/summaryd/summaryd/storage"
)

var fuzzSpecs = []string{
	`median{}`, `stats{} labels:"l" bucket{seconds:1}`, `quantile{} bin:2`, `exact{} labels:"l"`, `distinct{}`, `outlier{window{seconds:2}}`,
	`cms{counters:2 error:0.5 confidence:0.8}`, `spacesaving{counters:2} labels:"l"`, `hybrid{counters:2 width:4 depth:2}`,
}

// rowsFor returns a batch that suits a spec.
func rowsFor(t testing.TB, spec *model.Spec) []byte {
	batch := &summaryv1.Batch{Values: []float64{3, -1, 3, 0, 7.5}}
	if spec.Kind.Has(model.TakesItems) {
		batch = &summaryv1.Batch{Items: []string{"a", "b", "a", "é", "d"}}
	}
	if spec.Kind.Has(model.TakesWeights) {
		batch.Weights = []uint64{1, 200, 3, 4, 1 << 33}
	}
	if spec.Grid.Timed() {
		batch.TimesUnixMs = []int64{0, 1, 2000, -5, 4000}
	}
	if spec.Grid.Binned() {
		batch.Bins = []float64{0, 0, 2, -3, 0}
	}
	for _, name := range spec.Labels {
		batch.Labels = append(batch.Labels, &summaryv1.LabelColumn{Name: name, Values: []string{"x", "x", "y", "", "x"}})
	}
	return encode(t, batch)
}

func openOn(t testing.TB, store Store) *Catalog {
	c, err := Open(configOn(store))
	must(t, err)
	t.Cleanup(func() { must(t, c.Close()) })
	return c
}

func submit(t testing.TB, c *Catalog, update state.Update) error {
	wait, err := c.Submit(t.Context(), update)
	if err == nil {
		_, err = wait(t.Context())
	}
	return err
}

// eachSample calls fn with a catalog for each spec, which has rows in summary "s".
func eachSample(t testing.TB, fn func(c *Catalog, s *state.Summary, rows []byte)) {
	for _, text := range fuzzSpecs {
		c, given := openOn(t, nil), &summaryv1.Spec{}
		must(t, prototext.Unmarshal([]byte(text), given))
		spec, err := model.NewSpec(given)
		must(t, err)
		rows := rowsFor(t, spec)
		must(t, submit(t, c, state.Update{Name: "s", Spec: given, Batch: rows, Source: model.Source{Producer: "p"}}))
		must(t, submit(t, c, state.Update{Name: "s", Batch: rows, RequestID: "r"}))
		fn(c, c.summaries["s"].Summary, rows)
	}
}

// sealed adds a right checksum, so that changed bytes reach the checks behind it.
func sealed(body []byte) io.Reader {
	return bytes.NewReader(binary.BigEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))))
}

func unsealed(file *bytes.Buffer) []byte { return file.Bytes()[:file.Len()-crc32.Size] }

// mayRefuse lets through the refusals that a client can understand.
func mayRefuse(t *testing.T, err error) bool {
	t.Helper()
	if reason := fault.ReasonOf(err); err != nil && (reason == "" || reason == fault.Internal) {
		t.Fatal(err)
	}
	return err != nil
}

// exercise does to an accepted summary all that a client can.
func exercise(t *testing.T, c *Catalog, s *state.Summary) {
	for range 2 {
		for _, by := range [][]string{nil, s.Spec().Labels} {
			q, err := query.New(s.Spec(), &summaryv1.QueryRequest{Selection: &summaryv1.Selection{By: by}}, 0)
			must(t, err)
			must(t, c.view(s, q.Cells(), func(view *model.View) error {
				answer, err := q.Answer(t.Context(), view)
				if err == nil {
					_, err = proto.Marshal(answer)
				}
				return err
			}))
		}
		if err := mergeSnapshot(t, c, s.Name, serialize(t, c, s)); err != nil {
			t.Fatalf("its own snapshot is refused: %v", err)
		}
		mayRefuse(t, submit(t, c, state.Update{Name: s.Name, Batch: rowsFor(t, s.Spec()), RequestID: "fuzz"}))
	}
}

func FuzzBatch(f *testing.F) {
	var specs []*summaryv1.Spec
	eachSample(f, func(_ *Catalog, s *state.Summary, rows []byte) {
		f.Add(uint8(len(specs)), rows)
		specs = append(specs, s.Spec().Proto())
	})
	f.Fuzz(func(t *testing.T, spec uint8, batch []byte) {
		c := openOn(t, nil)
		if !mayRefuse(t, submit(t, c, state.Update{Name: "s", Spec: specs[int(spec)%len(specs)], Batch: batch})) {
			exercise(t, c, c.summaries["s"].Summary)
		}
	})
}

func mergeAndExercise(t *testing.T, body []byte) (accepted bool) {
	c, err := Open(configOn(nil))
	must(t, err)
	defer c.Close()
	if mayRefuse(t, mergeSnapshot(t, c, "s", sealed(body))) {
		return false
	}
	exercise(t, c, c.summaries["s"].Summary)
	return true
}

func FuzzSnapshot(f *testing.F) {
	eachSample(f, func(c *Catalog, s *state.Summary, _ []byte) { f.Add(unsealed(serialize(f, c, s))) })
	f.Fuzz(func(t *testing.T, body []byte) { mergeAndExercise(t, body) })
}

// memoryStore keeps its tables in maps, and no log. It is far quicker than a file.
type memoryStore struct {
	noDisk
	lock   sync.Mutex
	tables map[string]map[string][]byte
}

func (m *memoryStore) Write(fn func(storage.Writer) error) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	return fn(m)
}

func (m *memoryStore) Free(fn func(storage.Writer) error) error { return m.Write(fn) }

func (m *memoryStore) Put(table string, key, value []byte) error {
	if m.tables[table] == nil {
		m.tables[table] = map[string][]byte{}
	}
	m.tables[table][string(key)] = slices.Clone(value)
	return nil
}

func (m *memoryStore) Delete(table string, key []byte) error {
	delete(m.tables[table], string(key))
	return nil
}

func (m *memoryStore) DeletePrefix(table string, prefix []byte) error {
	maps.DeleteFunc(m.tables[table], func(key string, _ []byte) bool { return strings.HasPrefix(key, string(prefix)) })
	return nil
}

func (m *memoryStore) DropTable(table string) error { return m.DeletePrefix(table, nil) }

func (m *memoryStore) DropOldLog() error { return nil }

func (m *memoryStore) Tables() ([]string, error) { return slices.Sorted(maps.Keys(m.tables)), nil }

func (m *memoryStore) Get(table string, key []byte, fn func([]byte) error) error {
	m.lock.Lock()
	defer m.lock.Unlock()
	if value, found := m.tables[table][string(key)]; found {
		return fn(value)
	}
	return storage.ErrNotFound
}

func (m *memoryStore) Scan(table string, fn func(key, value []byte) error) error {
	for _, key := range slices.Sorted(maps.Keys(m.tables[table])) {
		if err := fn([]byte(key), m.tables[table][key]); err != nil {
			return err
		}
	}
	return nil
}

func FuzzBackup(f *testing.F) {
	eachSample(f, func(c *Catalog, _ *state.Summary, _ []byte) {
		image, err := c.Backup(f.Context())
		must(f, err)
		var backup bytes.Buffer
		must(f, image.Encode(f.Context(), &backup))
		f.Add(unsealed(&backup))
	})
	f.Fuzz(func(t *testing.T, body []byte) {
		store := &memoryStore{tables: map[string]map[string][]byte{}}
		if mayRefuse(t, Restore(sealed(body), store)) {
			return
		}
		if _, err := Inspect(store); err != nil {
			return
		}
		c := openOn(t, store)
		for _, s := range c.durableSummaries() {
			exercise(t, c, s.Summary)
		}
	})
}

// Each byte of each sample is changed in turn, under a right checksum.
func TestAChangedSnapshotIsRefusedOrUsable(t *testing.T) {
	eachSample(t, func(c *Catalog, s *state.Summary, _ []byte) {
		body, refusals := unsealed(serialize(t, c, s)), 0
		for at := range body {
			changed := slices.Clone(body)
			changed[at] += []byte{1, 0x40, 0xff}[at%3]
			if !mergeAndExercise(t, changed) {
				refusals++
			}
		}
		if !mergeAndExercise(t, body) || refusals == 0 {
			t.Errorf("%s: the sample was refused, or none of its changes", s.Spec().Kind.Name)
		}
	})
}
