package daemon

import (
	"fmt"
	"slices"
	"strings"
)

// texts returns those of the matches that can be seen.
func (b browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector)
}

// rows returns a table's rows, each as its cells under these headings, joined by " | ".
func (b browser) rows(id string, headings ...string) []string {
	b.t.Helper()
	all := b.texts("#" + id + " th")
	cells := b.texts("#" + id + " td")
	var rows []string
	for row := range slices.Chunk(cells, max(1, len(all))) {
		var picked []string
		for _, heading := range headings {
			i := slices.Index(all, heading)
			if i < 0 {
				b.t.Fatalf("the table %s has the columns %q, and not %q", id, all, heading)
			}
			picked = append(picked, row[i])
		}
		rows = append(rows, strings.Join(picked, " | "))
	}
	return rows
}

// freshRows returns a function that loads the page again, and reads a table.
func (b browser) freshRows(id string, headings ...string) func() []string {
	return func() []string {
		b.reload()
		return b.rows(id, headings...)
	}
}

// figure returns a figure's value and, where there is one, its change.
func (b browser) figure(name string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...%s?.parentElement.querySelectorAll("dd") ?? []].map(e => e.textContent)`, element(".figures dt", name))
}

// values returns what the form has in its fields.
func (b browser) values(names ...string) (values []string) {
	b.t.Helper()
	for _, name := range names {
		values = append(values, evaluate[string](b, `document.querySelector("form").elements[%q].value`, name))
	}
	return values
}

func (b browser) want(got []string, want ...string) {
	b.t.Helper()
	if !slices.Equal(got, want) {
		b.t.Errorf("%.300s: got %q, want %q", b.url(), got, want)
	}
}

func (b browser) wantFirst(got []string, want ...string) {
	b.t.Helper()
	b.want(got[:min(len(got), len(want))], want...)
}

// wantPhrases looks in all that a selector shows.
func (b browser) wantPhrases(selector string, phrases ...string) {
	b.t.Helper()
	shown := strings.Join(b.texts(selector), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(shown, phrase) {
			b.t.Errorf("%.300s: %s has %q, want %q in it", b.url(), selector, shown, phrase)
		}
	}
}

func (b browser) wantOnScreen(selector string) {
	b.t.Helper()
	if !evaluate[bool](b, `{
		const box = document.querySelector(%q).getBoundingClientRect();
		box.height > 0 && box.top >= 0 && box.bottom <= innerHeight;
	}`, selector) {
		b.t.Errorf("%s: %s is off the screen", b.url(), selector)
	}
}

// eventually waits until the page shows these texts.
func (b browser) eventually(read func() []string, want ...string) {
	b.t.Helper()
	b.await(func() string {
		if got := read(); !slices.Equal(got, want) {
			return fmt.Sprintf("got %q, want %q", got, want)
		}
		return ""
	})
}
