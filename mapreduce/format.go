package mapreduce

import "github.com/bobbin-mr/bobbin/internal/input"

// A Format says how input files are read as records of type R.
type Format[R any] struct {
	name string
	read func(r *input.Reader, yield func(R) bool)
}

// Named gives the input a name for the job's usage line, such as "ORDERS".
func (f Format[R]) Named(name string) Format[R] {
	f.name = name
	return f
}

// A Line is a line of text.
type Line struct {
	// Text is the line without its end.
	Text string
	// Offset is where the line starts in its file, in bytes. For a file that is
	// compressed or in another encoding, it counts the decoded text.
	Offset int64
}

// Lines is text in which lines end with LF, CRLF or CR.
func Lines() Format[Line] { return Format[Line]{name: "IN", read: input.Lines[Line]} }

// None is the key or value of a record that has none. It prints as nothing,
// with no separator.
type None struct{}
