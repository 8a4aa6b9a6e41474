package rows

// Lines has one value or item a line.
const Lines Format = "lines"

// lineColumn names the only column of Lines, for the options that need a name.
const lineColumn = "line"

func init() {
	formats[Lines] = func(r *Reader, _ []byte) error {
		l := &layout{
			syntax: lineSyntax{}, least: 1, most: 1, wholeLines: true, rowIsValue: true,
			offer: optionErrorf("the file is read as one value or item a line; if it has columns, use {format} csv, tsv, columns, jsonl or access-log, " +
				"{log-format} or {pattern}"),
		}
		r.layout = l
		return l.bind(r.plan)
	}
}

// lineSyntax takes each line as one field.
type lineSyntax struct{}

func (lineSyntax) whole(text []byte) int { return len(text) }

func (lineSyntax) split(text []byte, r *record) (int, error) {
	line, length := firstLine(text)
	r.fields = append(r.fields[:0], line)
	r.innerLines = 0
	return length, nil
}
