package dashboard

import (
	"fmt"
	"strconv"

	"github.com/summaryd/summaryd/internal/printable"
)

const (
	defaultPageRows = 25
	maxPageRows     = 1000
)

func parseRows(text string) (int, error) {
	if text == "" {
		return defaultPageRows, nil
	}
	rows, err := strconv.Atoi(text)
	if err != nil || rows < 1 || rows > maxPageRows {
		return 0, fmt.Errorf("use a whole number from 1 to %d", maxPageRows)
	}
	return rows, nil
}

// pageNumber counts from 1. A number that is wrong is taken as the nearest page.
func (v *visit) pageNumber(id string) int {
	number, _ := strconv.ParseInt(v.address.get("page."+id), 10, 32)
	return max(1, int(number))
}

// paginate returns the indexes that are on the page, and notes the way to the others.
func (t *table) paginate(v *visit, indexes []int) []int {
	total := max(t.total, len(indexes))
	last := (total-1)/v.pageRows + 1
	number := min(v.pageNumber(t.ID), (len(indexes)-1)/v.pageRows+1)
	start := (number - 1) * v.pageRows
	end := min(start+v.pageRows, len(indexes))
	if last > 1 {
		t.Position = fmt.Sprintf("%s to %s of %s", printable.Count(start+1), printable.Count(end), printable.Count(total))
	}
	offer := func(name string, target int) {
		if target >= 1 && target <= last && target != number {
			t.Pages = append(t.Pages, shortcut{Name: name, Link: v.address.with("page."+t.ID, strconv.Itoa(target)).query() + "#" + t.ID})
		}
	}
	offer("First", 1)
	offer("Previous", number-1)
	offer("Next", number+1)
	offer("Last", last)
	return indexes[start:end]
}
