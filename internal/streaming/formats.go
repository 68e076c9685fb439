package streaming

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/counters"
	"github.com/bobbin-mr/bobbin/internal/engine"
	"github.com/bobbin-mr/bobbin/internal/input"
	"github.com/bobbin-mr/bobbin/internal/sequence"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// An inputFormat is one of Hadoop's, with its keys and values as text.
type inputFormat struct {
	layout input.Layout
	// read returns what put has returned, and leaves its own errors with r.
	read func(r *input.Reader, put sink) error
	// offsets says that keys are lines' offsets, and plain that scripts do not get them by default.
	offsets, plain bool
}

type line struct {
	Text   string
	Offset int64
}

// startCost is that of a script's process. It has even a few small files spread over the cores.
const startCost = 1 << 20

func inputFormatOf(settings *conf.Settings) (inputFormat, error) {
	layout := input.Layout{Setup: startCost, Most: func(total int64, hasReducers bool) int64 { return splitSize(settings, total, hasReducers) }}
	nLines := input.Layout{Alone: true, Cut: func(r *input.Reader, _ int64) ([]int64, error) {
		return input.CutLines(r, conf.LinesPerMap.Get(settings)), nil
	}}
	return classOf("-inputformat", conf.InputClass.Get(settings), map[string]inputFormat{
		"TextInputFormat":               {layout: layout, read: withOffsets(input.Lines[line]), offsets: true, plain: true},
		"CombineTextInputFormat":        {layout: layout, read: withOffsets(input.Lines[line]), offsets: true},
		"NLineInputFormat":              {layout: nLines, read: withOffsets(input.CutLinesOf[line]), offsets: true},
		"KeyValueTextInputFormat":       {layout: layout, read: cutLines(conf.KeyValueSeparator.Get(settings))},
		"SequenceFileInputFormat":       {layout: layout, read: sequenceRecords(true)},
		"SequenceFileAsTextInputFormat": {layout: layout, read: sequenceRecords(false)},
	})
}

// splitSize is the rule of Hadoop's old API, in which the input is shared among a number of maps.
// Without reducers the splits are the parts, so by default only a file larger than a block is cut.
func splitSize(settings *conf.Settings, total int64, hasReducers bool) int64 {
	if maps := conf.Maps.Get(settings); maps != conf.Auto {
		return max(total/int64(maps), 1)
	} else if hasReducers {
		return max(total/8, 4<<20)
	}
	return math.MaxInt64
}

func withOffsets(lines func(*input.Reader, func(line) bool)) func(*input.Reader, sink) error {
	return func(r *input.Reader, put sink) (err error) {
		var digits []byte
		lines(r, func(l line) bool {
			digits = strconv.AppendInt(digits[:0], l.Offset, 10)
			err = put(view.String(digits), l.Text)
			return err == nil
		})
		return err
	}
}

// withoutKeys spares a script that does not get the offsets the cost of printing them.
func withoutKeys(r *input.Reader, put sink) (err error) {
	input.Lines(r, func(l line) bool {
		err = put("", l.Text)
		return err == nil
	})
	return err
}

func cutLines(separator string) func(*input.Reader, sink) error {
	return func(r *input.Reader, put sink) error {
		return withoutKeys(r, func(_, text string) error {
			key, value, _ := strings.Cut(text, separator)
			return put(key, value)
		})
	}
}

// sequenceRecords reads SequenceFiles as Hadoop prints them, or if raw is set with a BytesWritable as it is.
func sequenceRecords(raw bool) func(*input.Reader, sink) error {
	return func(r *input.Reader, put sink) error {
		r.Locate = func() string { return "" }
		records, err := sequence.Open(r, r.Split().Offset, r.Split().Size)
		if errors.Is(err, io.EOF) {
			return nil
		}
		var printer func(*sequence.Reader) (key, value []byte, err error)
		if err == nil {
			printer, err = records.Header().Printer()
		}
		if r.Fail(err); err != nil {
			return nil
		}
		text := func(class string, printed, stored []byte) string {
			if raw && class == sequence.ClassPrefix+"BytesWritable" {
				return view.String(stored[4:])
			}
			return view.String(printed)
		}
		r.Locate = records.Place
		for header := records.Header(); records.Next(); {
			key, value, err := printer(records)
			if err != nil && r.Bad(err) {
				continue
			} else if err != nil {
				return nil
			}
			r.Extra++
			if err := put(text(header.KeyClass, key, records.Key), text(header.ValueClass, value, records.Value)); err != nil {
				return err
			}
		}
		r.Fail(records.Err())
		return nil
	}
}

// An outputFormat makes a file, and returns what writes its records and what closes it. Bare records have no values.
type outputFormat func(s *engine.Scope, name engine.FileName, bare bool) (write sink, finish func() error, err error)

func outputFormatOf(settings *conf.Settings) (outputFormat, error) {
	return classOf("-outputformat", conf.OutputClass.Get(settings), map[string]outputFormat{
		"TextOutputFormat": textOutput, "SequenceFileOutputFormat": sequenceOutput,
		"NullOutputFormat": func(*engine.Scope, engine.FileName, bool) (sink, func() error, error) {
			return func(_, _ string) error { return nil }, nothing, nil
		},
	})
}

func textOutput(s *engine.Scope, name engine.FileName, bare bool) (sink, func() error, error) {
	file, err := s.CreatePacked(name)
	separator := conf.Separator.Get(s.Settings)
	if bare {
		separator = ""
	}
	var held []byte
	flush := func() error {
		_, err := file.Write(held)
		held = held[:0]
		return err
	}
	write := func(key, value string) error {
		if held = appendLine(held, key, separator, value); len(held) < blockSize {
			return nil
		}
		return flush()
	}
	return write, func() error { return errors.Join(flush(), file.Close()) }, err
}

func appendLine(b []byte, key, separator, value string) []byte {
	return append(append(append(append(b, key...), separator...), value...), '\n')
}

func sequenceOutput(s *engine.Scope, name engine.FileName, bare bool) (sink, func() error, error) {
	file, err := s.Create(name)
	if err != nil {
		return nil, nil, err
	}
	keys, _ := sequence.WritableOf(sequence.ClassPrefix + "Text")
	values := keys
	if bare {
		values, _ = sequence.WritableOf(sequence.ClassPrefix + "NullWritable")
	}
	w := sequence.ForOutput(file, s.Settings, keys, values)
	var record []byte
	var texts [2]string
	write := func(key, value string) error {
		texts = [2]string{key, value}
		record = keys.Append(record[:0], unsafe.Pointer(&texts[0]))
		n := len(record)
		record = values.Append(record, unsafe.Pointer(&texts[1]))
		return w.Write(record[:n], record[n:])
	}
	return write, func() error { return errors.Join(w.Close(), file.Close()) }, nil
}

// A part is the output of a split or a reducer.
type part struct {
	task
	bare    bool
	counter counters.Key
	records int64
	// put and finish are nil until there is a file.
	put    sink
	finish func() error
}

func (t task) openPart(bare bool, counter counters.Key) (*part, error) {
	p := &part{task: t, bare: bare, counter: counter}
	if conf.LazyOutput.Get(t.Settings) {
		return p, nil
	}
	return p, p.create()
}

func (p *part) create() (err error) {
	name := engine.FileName{Base: fmt.Sprintf("%s-%05d", conf.BaseName.Get(p.settings), p.Number()), Exact: true}
	p.put, p.finish, err = p.newWriter(p.Scope, name, p.bare)
	return err
}

func (p *part) write(key, value string) error {
	if p.put == nil {
		if err := p.create(); err != nil {
			return err
		}
	}
	if p.records++; p.TraceOutput != nil {
		p.TraceOutput(appendLine(nil, key, "\t", value))
	}
	return p.put(key, value)
}

func (p *part) close() error {
	if p.Counters[p.counter] += p.records; p.finish == nil {
		return nil
	}
	return p.finish()
}
