package input

import (
	"bytes"
	"strings"
)

// delimitedLines is Lines for lines that end with the reader's delimiter.
func delimitedLines[L Line](r *Reader, yield func(L) bool) {
	for block, offset := r.nextBlock(); block != ""; block, offset = r.nextBlock() {
		rest := block
		if offset == 0 {
			rest = strings.TrimPrefix(block, utf8Mark)
		}
		for r.Offset = offset; rest != ""; {
			var text string
			if text, rest, _ = strings.Cut(rest, r.delimiter); len(text) > r.MaxLine {
				r.failLongLine(r.Offset)
				return
			}
			r.Lines++
			if !yield(L{text, r.Offset}) {
				return
			}
			r.Offset = offset + int64(len(block)-len(rest))
		}
	}
}

// outsideDelimiter returns the last offset, up to the given one, that lies within no
// occurrence of the delimiter. A search from there finds what one from the file's
// start does, even if occurrences overlap, as those of "\n\n" do in "\n\n\n".
func (r *Reader) outsideDelimiter(offset int64) (int64, error) {
	delimiter, reach := []byte(r.delimiter), len(r.delimiter)-1
	for window := int64(minRead); reach > 0 && offset > 0; window = min(2*window, blockSize) {
		from := max(offset-window, 0)
		text, err := r.peek(from, min(offset+int64(reach), r.split.Size))
		if err != nil {
			return 0, err
		}
		for at := int(offset - from); at >= reach || from == 0; at, offset = at-1, offset-1 {
			if at == 0 || !bytes.Contains(text[max(at-reach, 0):min(at+reach, len(text))], delimiter) {
				return offset, nil
			}
		}
	}
	return offset, nil
}

// skipDelimited is skipLine for a delimiter.
func (r *Reader) skipDelimited() bool {
	for delimiter := []byte(r.delimiter); r.skipping; {
		i := bytes.Index(r.buffer, delimiter)
		if i < 0 {
			r.drop(max(len(r.buffer)-len(delimiter)+1, 0))
			break
		}
		r.drop(i + len(delimiter))
		r.skipping = r.position <= r.split.Offset
	}
	r.done = r.position > r.source.limit || r.eof && r.skipping
	return !r.done && !r.skipping
}

// wholeDelimited is wholeLines for a delimiter.
func (r *Reader) wholeDelimited() (n int) {
	delimiter := []byte(r.delimiter)
	for from := max(r.searched-len(delimiter)+1, 0); !r.done; from = n {
		i := bytes.Index(r.buffer[from:], delimiter)
		if i < 0 {
			break
		}
		n = from + i + len(delimiter)
		r.done = r.position+int64(n) > r.source.limit
	}
	if r.searched = len(r.buffer); r.eof && !r.done {
		r.done, n = true, len(r.buffer)
	}
	return n
}
