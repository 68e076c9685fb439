package input

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// maxTitles is how many rows may stand above a header.
const maxTitles = 20

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"])"?[,;\t]*$`)

// A misfit is a row that is not the header that was wanted.
type misfit struct {
	width int // in cells that are not empty
	place string
	err   error
}

// readHead reads what precedes the file's records. It returns the header, if
// there should be one, and whether there may be records.
func (t *table) readHead(bind func([]string) error) (header []string, ok bool) {
	r, widest := t.r, misfit{}
	for lines, titles := 0, 0; titles <= maxTitles && (t.text != "" || t.extend()); lines++ {
		line, _ := cutLine(t.text)
		named := separatorLine.FindStringSubmatch(line)
		isRow := lines >= t.SkipLines && !t.ignores(line)
		if named != nil && lines == 0 && (bind != nil || line[0] != '"') { // with no header, quotes make it data
			t.Separator, t.Guesses, isRow = strings.Clone(named[1]), nil, false
		}
		if isRow && bind == nil {
			return nil, true
		}
		if t.turn(); isRow {
			if header = t.tryHeader(bind, &widest); header != nil {
				return header, true
			}
			titles++
		}
		_, rest := cutLine(t.text)
		t.advance(len(t.text)-len(rest), 0)
	}
	switch {
	case widest.err == nil || r.err != nil:
	case r.skipFiles && r.split.Offset > 0: // the first split lists the file
		r.err = errSkipped
	default:
		r.failFile(widest.place, widest.err)
	}
	return nil, false
}

// tryHeader takes the record that starts the text as the header, with the first separator
// that makes it fit. If none does, it keeps the widest row so far, as the likeliest header.
//
// Only rows that are narrower than the header can be titles, so that no data is dropped as one.
func (t *table) tryHeader(bind func([]string) error, widest *misfit) (header []string) {
	usual, above := t.Separator, widest.width
	for _, separator := range slices.Concat([]string{usual}, t.Guesses) {
		t.Separator, t.openUntil = separator, 0
		n, more, err := t.parse()
		width := 0
		for _, field := range t.fields {
			width += min(len(strings.TrimSpace(field)), 1)
		}
		switch {
		case err != nil:
		case len(t.fields) > maxColumns:
			err = errColumns
		case width <= above:
			err = errors.New("the header has no names")
		default:
			for _, field := range t.fields {
				header = append(header, strings.Clone(field))
			}
			if err = bind(header); err == nil {
				t.advance(n, more)
				return header
			}
		}
		if header = nil; width > widest.width || widest.err == nil {
			*widest = misfit{width, t.r.within(), err}
		}
	}
	t.Separator, t.openUntil = usual, 0
	return nil
}
