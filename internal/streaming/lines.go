package streaming

import (
	"fmt"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/scan"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// A lineCutter is given text in pieces, and passes on its lines, which end with LF, CRLF or CR.
type lineCutter struct {
	take  func(line string) error
	limit int
	// clip has a line that is over the limit cut short, and be no error.
	clip    bool
	partial []byte
	afterCR bool
	found   [window + scan.Width]uint32
}

// window bytes are searched for line ends at a time.
const window = 2 << 10

var lineEnds = scan.NewSet("\r\n")

func (c *lineCutter) write(piece []byte) error {
	text := view.String(piece)
	if text == "" {
		return nil
	}
	if c.afterCR {
		text = strings.TrimPrefix(text, "\n")
	}
	c.afterCR = piece[len(piece)-1] == '\r'
	start := 0
	for at := 0; at < len(text); at += window {
		for _, found := range c.found[:scan.Find(&lineEnds, text[at:min(at+window, len(text))], c.found[:])] {
			end := at + int(found)
			if end < start { // the LF of a CRLF
				continue
			}
			line := text[start:end]
			if len(c.partial) > 0 || len(line) > c.limit {
				if err := c.hold(line); err != nil {
					return err
				}
				line, c.partial = view.String(c.partial), c.partial[:0]
			}
			if err := c.take(line); err != nil {
				return err
			}
			if start = end + 1; text[end] == '\r' && start < len(text) && text[start] == '\n' {
				start++
			}
		}
	}
	return c.hold(text[start:])
}

func (c *lineCutter) hold(text string) error {
	room := c.limit - len(c.partial)
	if len(text) > room && !c.clip {
		return fmt.Errorf("it printed a line that is over the limit of %d bytes; if that is no mistake, raise %s", c.limit, conf.MaxLine.Name)
	}
	c.partial = append(c.partial, text[:min(len(text), room)]...)
	return nil
}

// flush passes on a last line that has no end.
func (c *lineCutter) flush() error {
	if len(c.partial) == 0 {
		return nil
	}
	return c.take(view.String(c.partial))
}
