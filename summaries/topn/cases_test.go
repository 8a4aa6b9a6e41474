package topn_test

import (
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"github.com/summaryd/summaryd/summaries/topn"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func wantExact(t *testing.T, s sketch, rows ...row) {
	t.Helper()
	want := topn.List{Items: []topn.Item{}}
	for _, r := range rows {
		want.Items = append(want.Items, topn.Item{Item: r.item, Estimate: r.weight, Low: r.weight, High: r.weight, Certain: true})
	}
	if diff := cmp.Diff(want, s.Top(10)); diff != "" {
		t.Error(diff)
	}
}

func TestCountsPass32Bits(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		wantExact(t, tally{}.add(t, k.standard(), row{"a", 4294967295}, row{"a", 2}), row{"a", 4294967297})

		truth, small := tally{}, size{1, 2, 2}
		rows := []row{{"leader", 1 << 40}, {"a", 4294967295}}
		merged := must(k.merge(truth.add(t, k.sized(small), rows...), truth.add(t, k.sized(small), rows...)))
		truth.check(t, merged)
		truth = tally{}
		truth.check(t, truth.add(t, k.sized(small), append(rows, row{"a", 2})...))
	})
}

func TestRefusedRowsChangeNothing(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s := tally{}.add(t, k.standard(), row{strings.Repeat("x", 4096), 1}, row{"a", math.MaxInt64 - 2})
		before := encode(s)
		wantError(t, s.Add("a", 2), "limit of 9223372036854775807")
		wantError(t, s.Add("b", math.MaxUint64), "limit of 9223372036854775807")
		wantError(t, s.Add(strings.Repeat("x", 4097), 1), "limit is 4096")
		for length := 1; length < 20; length++ {
			for at := range length {
				wantError(t, s.Add(strings.Repeat("x", at)+"\xff"+strings.Repeat("x", length-at-1), 1), "UTF-8")
			}
		}
		_, err := k.merge(s, s, s)
		wantError(t, err, "limit of 9223372036854775807")
		if encode(tally{}.add(t, s, row{"a", 0}, row{"new", 0})) != before {
			t.Error("the sketch has changed")
		}
		if got := k.reload(t, tally{}.add(t, s, row{"b", 1})).Count(); got != math.MaxInt64 {
			t.Errorf("count is %d, want the limit", got)
		}
	})
}

func TestMergeRefusals(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		_, err := k.merge()
		wantError(t, err, "at least one")
		_, err = k.merge(k.standard(), nil)
		wantError(t, err, "sketch 2 of 2 is nil")
		_, err = k.merge(k.zero())
		wantError(t, err, "counters is 0")
		_, err = k.merge(k.sized(size{2, 9, 2}), k.sized(size{3, 9, 2}))
		wantError(t, err, "counters is 2 in one sketch and 3 in another")
	})
}

func TestNoItemIsListedTwice(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s, truth := k.sized(size{3, 100, 3}), tally{}
		for item := range strings.FieldsSeq("a b c d a b c d a") {
			truth.add(t, s, row{item, 1})
		}
		truth.check(t, s)
		if list := s.Top(10); len(list.Items) != 3 {
			t.Errorf("got %+v, want three items", list)
		}
	})
}

func TestReloadingInventsNoError(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		a := tally{}.add(t, k.sized(size{100, 2719, 3}), row{"a", 3}, row{"d", 2})
		b := tally{}.add(t, k.sized(size{100, 2719, 3}), row{"b", 3}, row{"d", 2})
		wantExact(t, must(k.merge(k.reload(t, a), k.reload(t, b))), row{"d", 4}, row{"a", 3}, row{"b", 3})
	})
}

func TestHeavyNewcomerLeads(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s := tally{}.add(t, k.sized(size{2, 100, 3}), row{"a", 1}, row{"b", 1}, row{"c", 1000})
		if first := s.Top(1).Items[0]; first.Item != "c" || !first.Certain {
			t.Errorf("got %+v, want c for certain", first)
		}
	})
}

func TestItemHiddenInEveryShardIsBounded(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		truth, shards := tally{}, []sketch{}
		for _, own := range []string{"a", "b", "c"} {
			shards = append(shards, truth.add(t, k.sized(size{2, 100, 3}), row{"x", 4}, row{own + "1", 5}, row{own + "2", 5}))
		}
		merged := must(k.merge(shards...))
		truth.check(t, merged)
		for range 30 {
			if encode(must(k.merge(shards...))) != encode(merged) {
				t.Fatal("the same merge gave other bytes")
			}
		}

		truth = tally{}
		a := truth.add(t, k.sized(size{1, 100, 3}), row{"a", 10}, row{"x", 9})
		b := truth.add(t, k.sized(size{1, 100, 3}), row{"b", 10}, row{"x", 9})
		truth.check(t, must(k.merge(a, b)))
	})
}

func TestMergingEmpties(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		empty := k.reload(t, must(k.merge(k.standard(), k.standard())))
		tally{}.check(t, empty)
		wantExact(t, empty)
		wantExact(t, must(k.merge(empty, tally{}.add(t, k.standard(), row{"7", 1}))), row{"7", 1})
	})
}

func TestItemsAreCopiedInAndOut(t *testing.T) {
	forEachKind(t, func(t *testing.T, k kind) {
		s, buffer := k.sized(size{1, 100, 3}), make([]byte, 3)
		var lists []topn.List
		for i, item := range []string{"one", "two"} {
			copy(buffer, item)
			tally{}.add(t, s, row{unsafe.String(&buffer[0], 3), uint64(i + 1)})
			clear(buffer)
			lists = append(lists, s.Top(1))
		}
		if lists[0].Items[0].Item != "one" || lists[1].Items[0].Item != "two" {
			t.Errorf("got %+v, want one, then two", lists)
		}
	})
}
