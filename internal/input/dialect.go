package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/view"
)

// A Dialect says how a CSV file is cut into fields.
type Dialect struct {
	Separator string
	// Guesses are other separators to try, if the header does not fit with that one.
	Guesses []string
	// Quotes says that a field may be quoted, and Backslashes that \" and \\ are escapes there.
	Quotes, Backslashes bool
	// Comment, if set, starts a line that is no record.
	Comment string
	// SkipLines lines at the file's start are ignored.
	SkipLines int
}

// maxColumns is the most fields that a CSV record may have.
const maxColumns = 1 << 16

var (
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New("text follows a field's closing quote; double each quote within a quoted field, or set Backslashes or NoQuotes in the format's Dialect")
	errColumns    = fmt.Errorf("it has over %d fields", maxColumns)
)

// A splitter cuts text into fields.
type splitter struct {
	Dialect
	fields []string
	// unescaped holds the fields that are not substrings of the text. It is never written again.
	unescaped []byte
}

// split sets the fields to those of a line, or of a record of several. Inside says that the text
// starts within quotes. It returns errOpenQuote if it ends within them, or errAfterQuote.
//
// A quote means something only at a field's start, so that 5" is an ordinary value.
func (s *splitter) split(text string, inside bool) error {
	s.fields = s.fields[:0]
	for more := true; more; inside = false {
		if !inside && s.Quotes {
			if rest := s.trimPadding(text); rest != "" && rest[0] == '"' {
				text, inside = rest[1:], true
			}
		}
		var field string
		if inside {
			end, escapes := s.closingQuote(text)
			if end < 0 {
				return errOpenQuote
			}
			if field, text = text[:end], s.trimPadding(text[end+1:]); escapes {
				field = s.unescape(field)
			}
			if text, more = strings.CutPrefix(text, s.Separator); !more && text != "" {
				return errAfterQuote
			}
		} else {
			field, text, more = strings.Cut(text, s.Separator)
		}
		if len(s.fields) <= maxColumns {
			s.fields = append(s.fields, field)
		}
	}
	return nil
}

// unwrap takes the quotes off fields that were cut at every separator. It reports whether those were
// all of the line's quotes, as they mostly are. If not, the line must be split.
func (s *splitter) unwrap(quotes int) bool {
	for i, field := range s.fields {
		if last := len(field) - 1; last > 0 && field[0] == '"' && field[last] == '"' {
			s.fields[i], quotes = field[1:last], quotes-2
		}
	}
	return quotes == 0 && !s.Backslashes
}

// trimPadding drops the spaces that people put beside a quoted field.
func (s *splitter) trimPadding(text string) string {
	for text != "" && text[0] == ' ' && !strings.HasPrefix(text, s.Separator) {
		text = text[1:]
	}
	return text
}

// closingQuote returns the index of the quote that ends a field, or -1, and whether the field has escapes.
func (s *splitter) closingQuote(text string) (end int, escapes bool) {
	for {
		i := strings.IndexByte(text[end:], '"')
		if i < 0 {
			return -1, false
		}
		before := text[end : end+i]
		end, escapes = end+i, escapes || s.Backslashes && strings.Contains(before, `\`)
		switch {
		case s.Backslashes && (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1:
			end++
		case strings.HasPrefix(text[end:], `""`):
			end, escapes = end+2, true
		default:
			return end, escapes
		}
	}
}

func (s *splitter) unescape(field string) string {
	if cap(s.unescaped)-len(s.unescaped) < len(field) {
		s.unescaped = make([]byte, 0, max(len(field), 4*minRead))
	}
	start := len(s.unescaped)
	for i := 0; i < len(field); i++ {
		if field[i] == '"' || s.Backslashes && field[i] == '\\' && i+1 < len(field) && (field[i+1] == '"' || field[i+1] == '\\') {
			i++
		}
		s.unescaped = append(s.unescaped, field[i])
	}
	return view.String(s.unescaped[start:])
}

// ignores reports whether a line is a comment or a blank row, which a spreadsheet saves as separators alone.
func (s *splitter) ignores(line string) bool {
	if s.Comment != "" && strings.HasPrefix(line, s.Comment) {
		return true
	}
	for more := true; more; {
		var field string
		if field, line, more = strings.Cut(line, s.Separator); strings.Trim(field, blanks) != "" {
			return false
		}
	}
	return true
}

// blanks are what a blank row may hold. DOS programs end a file with the last.
const blanks = " \t\x1a"

// certainStart returns the last offset in a window of the file at which a record
// starts whatever came before the window, or -1.
//
// Only a well-formed record of up to limit bytes has several lines. So a line starts
// a record if it would be malformed within quotes, or if no line within the limit
// before it opens a quote. This holds in a file with bad records too.
func (s *splitter) certainStart(window []byte, limit int) int {
	window = bytes.TrimSuffix(window, []byte("\r"))
	first := endOfLine(window, 0)
	if first < 0 {
		return -1
	}
	text := view.String(window[:bytes.LastIndexAny(window, lineEnds)+1])
	if !s.Quotes {
		return len(text)
	}
	for certain, opened, at := -1, first, first; ; {
		start, quote := len(text), strings.IndexByte(text[at:], '"')
		if quote >= 0 {
			start = at + strings.LastIndexAny(text[at:at+quote], lineEnds) + 1
		}
		line, rest := cutLine(text[start:])
		if start-opened > limit || errors.Is(s.split(line, true), errAfterQuote) {
			certain = start
		}
		if errors.Is(s.split(line, false), errOpenQuote) {
			opened = start
		}
		if at = len(text) - len(rest); quote < 0 {
			return certain
		}
	}
}
