package input

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/scan"
)

// A table is a CSV file being read.
//
// Its records are those that a reader from its start would find: a record is a line, or
// several if they are well-formed and within the limit. So a line with a stray quote is one
// bad record, and takes no others with it. A record is in the split that its first line is in.
type table struct {
	splitter
	r     *Reader
	limit int

	text string // whole lines that have been read and not yet used
	at   int64  // the offset of text
	// openUntil is a line's start, such that a quote which is open at any before it in text is open there too.
	openUntil int64
	marked    bool // the file has been seen to start with a byte-order mark
}

// A bookmark is what the next split of the same file needs to know.
type bookmark struct {
	path      string
	source    int
	separator string
	header    []string
	// data is where the first record starts, and next where the first after end does.
	data, end, next int64
}

// CSV yields the fields of each record of the split that r has at hand, in a slice that it
// reuses. Bind is nil if there is no header, and otherwise takes it, or says why it cannot.
func CSV(r *Reader, dialect Dialect, bind func(header []string) error, yield func(fields []string) bool) {
	r.delimiter = ""
	if r.open(); r.err != nil || r.split.Offset > 0 && !r.seekable() {
		return
	}
	t := &table{Dialect: dialect, r: r, limit: conf.MaxQuoted.Get(r.Settings)}
	mark, end := &r.bookmark, r.source.limit
	if r.split.Offset == 0 || mark.path != r.split.Path || mark.source != r.split.Source {
		if r.split.Offset > 0 {
			t.seek(0, 0)
		}
		header, ok := t.readHead(bind)
		if !ok {
			return
		}
		*mark = bookmark{path: r.split.Path, source: r.split.Source, separator: t.Separator, header: header, data: t.lineStart()}
	} else if t.Separator = mark.separator; bind != nil {
		r.Fail(bind(mark.header))
	}
	if r.split.Offset > 0 {
		start := mark.next
		if mark.end != r.split.Offset {
			start = max(t.startBefore(r.split.Offset), mark.data)
		}
		t.seek(start, end)
		t.rows(r.split.Offset, nil)
	}
	if t.rows(end, yield) {
		mark.end, mark.next = end, t.lineStart()
	}
}

// lineStart returns where to seek for the text. A byte-order mark is part of the first line.
func (t *table) lineStart() int64 {
	if t.marked && t.at == int64(len(utf8Mark)) {
		return 0
	}
	return t.at
}

func (t *table) seek(offset, limit int64) {
	t.r.seek(offset, limit)
	t.text, t.at, t.openUntil = "", offset, 0
}

// startBefore returns an offset, up to the given one, at which a record starts.
func (t *table) startBefore(offset int64) int64 {
	near := min(int64(t.limit), 32<<10)
	for size := near; offset > size; size = int64(t.limit) + 4*near {
		window, err := t.r.peek(offset-size, offset)
		if err != nil {
			t.r.Fail(err)
			break
		}
		if i := t.certainStart(window, t.limit); i >= 0 {
			return offset - size + int64(i)
		}
		if size > near {
			offset -= size
		}
	}
	return 0
}

// extend adds lines to the text, past the split's end if need be, and reports whether there were any.
func (t *table) extend() bool {
	r := t.r
	if r.done && r.seekable() {
		r.done, r.source.limit = false, r.position+int64(max(len(t.text), minRead))
	}
	block, offset := r.nextBlock()
	if offset == 0 && strings.HasPrefix(block, utf8Mark) {
		block, t.at, t.marked = block[len(utf8Mark):], int64(len(utf8Mark)), true
	}
	t.text += block
	r.block, r.blockOffset = t.text, t.at
	return block != ""
}

// turn makes the line that starts the text the current one, which is no record so far.
func (t *table) turn() {
	t.r.Offset = t.at
	t.r.Lines++
	t.r.Extra--
}

// advance drops n bytes of the text, which hold the current line and so many more.
func (t *table) advance(n, more int) {
	t.text, t.at = t.text[n:], t.at+int64(n)
	t.r.Lines += int64(more)
	t.r.Extra -= int64(more)
}

// parse sets the fields to those of the record that starts the text, and returns its bytes
// and how many lines it has after the first. For a bad record it returns the first line's.
func (t *table) parse() (n, more int, err error) {
	line, rest := cutLine(t.text)
	first := len(t.text) - len(rest)
	if err = t.split(line, false); !errors.Is(err, errOpenQuote) {
		return first, 0, err
	}
	start := 0 // of the last line
	for n = max(first, int(t.openUntil-t.at)); errors.Is(err, errOpenQuote); n = len(t.text) - len(rest) {
		if start, t.openUntil = n, t.at+int64(n); n == len(t.text) && !t.extend() {
			break
		}
		if line, rest = cutLine(t.text[n:]); n+len(line) > t.limit {
			return first, 0, fmt.Errorf("a quote is opened and not closed within %d bytes; if that is no mistake, raise %s", t.limit, conf.MaxQuoted.Name)
		}
		err = t.split(line, true)
	}
	if errors.Is(err, errAfterQuote) {
		err = fmt.Errorf("a quote is opened and not closed on this line, and on a later one %w", err)
	}
	if err != nil {
		return first, 0, err
	}
	record := strings.ReplaceAll(t.text[:start+len(line)], "\r\n", "\n")
	return n, strings.Count(record, "\n") + strings.Count(record, "\r"), t.split(record, false)
}

// rows yields the records that start at end or before it, and reports whether it came to
// their end. If yield is nil they are another split's, and so are their faults.
func (t *table) rows(end int64, yield func([]string) bool) bool {
	r := t.r
	for t.at <= end && (t.text != "" || t.extend()) {
		if yield != nil && !t.plainRows(end, yield) {
			return false
		}
		if t.at > end || t.text == "" {
			continue
		}
		line, rest := cutLine(t.text)
		if len(line) > r.MaxLine {
			r.failLongLine(t.at)
			return false
		}
		if t.turn(); t.ignores(line) {
			t.advance(len(t.text)-len(rest), 0)
			continue
		}
		n, more, err := t.parse()
		if err == nil && len(t.fields) > maxColumns {
			err = errColumns
		}
		switch {
		case r.err != nil:
			return false
		case yield == nil:
		case err != nil:
			if !r.Bad(err) {
				return false
			}
		default:
			if r.Extra++; !yield(t.fields) {
				return false
			}
		}
		t.advance(n, more)
	}
	return r.err == nil
}

// plainRows is the quick way through records that are one good line each. It
// stops at any other, and reports whether yield wants more.
func (t *table) plainRows(end int64, yield func([]string) bool) bool {
	r, text, base := t.r, t.text, t.at
	marks, simple := lineEndSet, len(t.Separator) == 1 && t.Separator[0] < 0x80
	if simple {
		marks.Add(t.Separator[0])
	}
	if t.Quotes {
		marks.Add('"')
	}
	var doubtful [256]bool // as the first byte of a line that may be ignored
	for _, c := range []byte(blanks + lineEnds + t.Separator[:1] + t.Comment[:min(len(t.Comment), 1)]) {
		doubtful[c] = true
	}
	start, from, quotes, fields := 0, 0, 0, t.fields[:0] // of the line, and of its next field
	defer func() { t.advance(start, 0) }()
	for at := 0; at < len(text) && len(fields) < maxColumns-findWindow; at += findWindow {
		for _, found := range r.found[:scan.Find(&marks, text[at:min(at+findWindow, len(text))], r.found[:])] {
			i := at + int(found)
			switch c := text[i]; {
			case c == '"':
				quotes++
				continue
			case c != '\n' && c != '\r':
				fields, from = append(fields, text[from:i]), i+1
				continue
			case i < start: // the LF of a CRLF
				continue
			}
			line := text[start:i]
			if base+int64(start) > end || len(line) > r.MaxLine {
				return true
			}
			ignored := doubtful[text[start]] && t.ignores(line)
			fields = append(fields, text[from:i])
			if t.fields = fields; !ignored && (!simple || quotes > 0 && !t.unwrap(quotes)) {
				if t.split(line, false) != nil || len(t.fields) > maxColumns {
					return true
				}
			}
			r.Offset = base + int64(start)
			if r.Lines++; ignored {
				r.Extra--
			} else if !yield(t.fields) {
				return false
			}
			if start = i + 1; text[i] == '\r' && start < len(text) && text[start] == '\n' {
				start++
			}
			from, quotes, fields = start, 0, t.fields[:0]
		}
	}
	return true
}
