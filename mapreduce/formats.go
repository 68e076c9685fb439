package mapreduce

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/input"
)

// A Line is a line of text.
type Line struct {
	// Text is the line without its end.
	Text string
	// Offset is where the line starts in its file, in bytes. For a file that is
	// compressed or in another encoding, it counts the decoded text.
	Offset int64
}

// Lines is text in which lines end with LF, CRLF or CR, or else with
// textinputformat.record.delimiter if that is set.
func Lines() Format[Line] {
	return Format[Line]{name: "IN", layout: input.Layout{Lines: true}, read: func(r *input.Reader, _ *Task, yield func(Line) bool) {
		input.Lines(r, yield)
	}}
}

// A KeyValue is a line that has been cut in two.
type KeyValue struct{ Key, Value string }

// KeyValueLines is [Lines], each cut at its first tab, as [Text] writes them. A line with
// none is all key. Another separator is set with
// mapreduce.input.keyvaluelinerecordreader.key.value.separator.
func KeyValueLines() Format[KeyValue] {
	return ParseWith(Lines(), func(task *Task) (func(Line) (KeyValue, error), error) {
		separator := conf.KeyValueSeparator.Get(task.scope.Settings)
		return func(line Line) (KeyValue, error) {
			key, value, _ := strings.Cut(line.Text, separator)
			return KeyValue{key, value}, nil
		}, nil
	})
}

// NLines is [Lines] with a task for each n lines of each file, for lines that are each much
// work. If n is 0, mapreduce.input.lineinputformat.linespermap gives it. Submitting the
// job reads the files through. One that is compressed or not UTF-8 is one task.
func NLines(n int) Format[Line] {
	if n < 0 {
		return InvalidFormat[Line](fmt.Errorf("NLines(%d) needs a number of lines, or 0 for that of %s", n, conf.LinesPerMap.Name))
	}
	cut := func(r *input.Reader, _ int64) ([]int64, error) {
		return input.CutLines(r, cmp.Or(n, conf.LinesPerMap.Get(r.Settings))), nil
	}
	return Format[Line]{name: "IN", layout: input.Layout{Cut: cut, Alone: true}, read: func(r *input.Reader, _ *Task, yield func(Line) bool) {
		input.CutLinesOf(r, yield)
	}}
}

// FixedLength is records of size bytes each, with nothing between them. If size is 0,
// fixedlengthinputformat.record.length gives it. A part of one at a file's end is a bad record.
func FixedLength(size int) Format[string] {
	if size < 0 || size > conf.MaxRecordLength {
		return InvalidFormat[string](fmt.Errorf("FixedLength(%d) needs a size of up to %d, or 0 for that of %s", size, conf.MaxRecordLength, conf.RecordLength.Name))
	}
	sizeIn := func(settings *conf.Settings) int { return cmp.Or(size, conf.RecordLength.Get(settings)) }
	step := func(settings *conf.Settings) (int64, error) {
		if sizeIn(settings) == 0 {
			return 0, settings.Invalid(conf.RecordLength.Name, errors.New("this job needs the number of bytes in each record"))
		}
		return int64(sizeIn(settings)), nil
	}
	return Format[string]{name: "IN", layout: input.Layout{Step: step}, read: func(r *input.Reader, _ *Task, yield func(string) bool) {
		r.Fail(input.Fixed(r, sizeIn(r.Settings), yield))
	}}
}

// A File is all of an input file.
type File struct {
	// Name is its path, starting as the input was typed.
	Name string
	// Data is its bytes, unpacked if its suffix is a codec's, and never transcoded.
	Data []byte
}

// WholeFiles makes a record of each file, of up to mapreduce.input.wholefile.maxlength bytes.
func WholeFiles() Format[File] {
	return NewFormat(CutNever(), func(split *Split, yield func(File) bool) error {
		split.Locate(func() string { return "" })
		data, err := input.Whole(split.reader)
		if err == nil {
			yield(File{split.Name(), data})
		}
		return err
	})
}
