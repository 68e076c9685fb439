package input

import (
	"strings"

	"github.com/bobbin-mr/bobbin/internal/scan"
)

// A Line is any struct of this shape, so that the SDK's own type reaches a
// mapper with no call in between to convert it.
type Line interface {
	~struct {
		Text   string
		Offset int64
	}
}

type plainLine struct {
	Text   string
	Offset int64
}

// findWindow bytes are searched for line ends at a time.
const findWindow = 4 << 10

var lineEndSet = scan.NewSet(lineEnds)

// Lines yields the lines of the split that r has open, without their ends, which
// are LF, CRLF or CR, or else the delimiter that is set. If it stops for an error, Read returns that.
func Lines[L Line](r *Reader, yield func(L) bool) {
	if r.delimiter != "" {
		delimitedLines(r, yield)
		return
	}
	for block, offset := r.nextBlock(); block != ""; block, offset = r.nextBlock() {
		start := 0 // of the line's text
		if offset == 0 && strings.HasPrefix(block, utf8Mark) {
			start = len(utf8Mark)
		}
		r.Offset = offset
		for at := 0; at < len(block); at += findWindow {
			n := scan.Find(&lineEndSet, block[at:min(at+findWindow, len(block))], r.found[:])
			if last := len(block) - 1; at+findWindow > last && start <= last && block[last] != '\n' && block[last] != '\r' {
				r.found[n] = uint32(len(block) - at) // the file's last line has no end
				n++
			}
			for _, found := range r.found[:n] {
				end := at + int(found)
				if end < start { // the LF of a CRLF
					continue
				}
				if end-start > r.MaxLine {
					r.failLongLine(r.Offset)
					return
				}
				r.Lines++
				if !yield(L{block[start:end], r.Offset}) {
					return
				}
				if start = end + 1; start < len(block) && block[end] == '\r' && block[start] == '\n' {
					start++
				}
				r.Offset = offset + int64(start)
			}
		}
	}
}

// cutLine returns the first line of text, and what follows its end.
func cutLine(text string) (line, rest string) {
	i := strings.IndexAny(text, lineEnds)
	switch {
	case i < 0:
		return text, ""
	case strings.HasPrefix(text[i:], "\r\n"):
		return text[:i], text[i+2:]
	}
	return text[:i], text[i+1:]
}
