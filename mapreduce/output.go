package mapreduce

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// An Output says how records with keys of type K and values of type V are written
// to files. Pass one to [Reduced.To] or [Mapped.To]; the default is [Text]. A format
// of rows takes them as values, with [None] for a key.
//
// For a format of your own, set either Appender or Writer.
type Output[K, V any] struct {
	// Suffix ends each file's name, as ".csv" does.
	Suffix string

	// Appender is for a format whose file is its records, one after another. Several cores
	// can then make one file, and it is compressed if the settings say so.
	Appender func(task *Task) (Appender[K, V], error)
	// Header, if set, returns what precedes an Appender's records in each file.
	Header func(settings *Settings) []byte

	// Writer is for any other format, and is called for each file. Compression is up to it.
	Writer func(task *Task, file io.Writer) (RecordWriter[K, V], error)

	// Err, if set, says why the format cannot take these types. [Define] refuses the job.
	Err error

	folder func(K, V) string
	link   reflect.Type // the Pair that goes to a chain's next job
}

// An Appender appends a record's bytes to b. It must not keep its arguments.
type Appender[K, V any] func(b []byte, key *K, value *V) ([]byte, error)

// A RecordWriter writes the records of one file.
type RecordWriter[K, V any] interface {
	// Write must copy whatever it keeps of a record that holds a slice, map or pointer.
	Write(key *K, value *V) error
	// Close writes what is left, and does not close the file. It is not called if the task fails.
	Close() error
}

// InFolders has each record choose its sub-folder of the output, such as
// "dt=2027-01-02" or "2027/01"; see [Folder]. A file is made on its first record.
//
// A task keeps up to mapreduce.output.open.files open. Past that it closes the one
// that it has used least lately, and starts another if that folder comes up again.
func (o Output[K, V]) InFolders(folder func(key K, value V) string) Output[K, V] {
	if o.folder = folder; folder == nil {
		o.Err = errors.New("InFolders needs a function")
	}
	return o
}

// Folder returns the folder for a column's value, as Hive, Spark and DuckDB read it: "dt=2027-01-02".
// Any text is safe as the value, since what a path cannot hold is escaped, but the folder may have only 255 bytes.
func Folder(column, value string) string {
	if value == "" {
		return column + "=__HIVE_DEFAULT_PARTITION__"
	}
	folder := append(append(make([]byte, 0, 64), column...), '=')
	for value != "" {
		c, size := utf8.DecodeRuneInString(value)
		if (c != utf8.RuneError || size > 1) && !unicode.IsControl(c) && !strings.ContainsRune(`"#%'*/:<=>?[\]^{|`, c) {
			folder = append(folder, value[:size]...)
		} else {
			for i := range size {
				folder = fmt.Appendf(folder, "%%%02X", value[i])
			}
		}
		value = value[size:]
	}
	return string(folder)
}

var suffixPattern = regexp.MustCompile(`^(\.[A-Za-z0-9]+){0,3}$`)

func (o *Output[K, V]) check() error {
	switch {
	case o.Err != nil:
		return o.Err
	case (o.Appender == nil) == (o.Writer == nil):
		return errors.New("an Output needs either an Appender or a Writer")
	case !suffixPattern.MatchString(o.Suffix):
		return fmt.Errorf("an Output's suffix is a dot with letters and digits, and not %q", o.Suffix)
	}
	return nil
}

func (o *Output[K, V]) written() engine.Written {
	w := engine.Written{InFolders: o.folder != nil, Framed: o.Writer != nil}
	if o.Header != nil && o.Appender != nil {
		w.Header = func(s *conf.Settings) []byte { return o.Header(&Settings{values: s, frozen: true}) }
	}
	return w
}

// Text is Hadoop's TextOutputFormat: a line for each record, with a tab between
// the key and the value, and between a struct's fields. Nothing is escaped.
func Text[K, V any]() Output[K, V] {
	p, err := printersFor[K, V]()
	return Output[K, V]{Err: err, Appender: func(task *Task) (Appender[K, V], error) {
		separator := conf.Separator.Get(task.scope.Settings)
		return func(b []byte, key *K, value *V) ([]byte, error) {
			if p.key != nil {
				if b = p.key(b, unsafe.Pointer(key), separator, 0); p.value != nil {
					b = append(b, separator...)
				}
			}
			if p.value != nil {
				b = p.value(b, unsafe.Pointer(value), separator, 0)
			} else if p.key == nil {
				return b, nil
			}
			return append(b, '\n'), nil
		}, nil
	}}
}

// printers print a record's key and value. One is nil for [None].
type printers struct{ key, value codec.Printer }

func printersFor[K, V any]() (p printers, err error) {
	if p.key, err = codec.ForText(reflect.TypeFor[K]()); err != nil {
		return p, fmt.Errorf("key: %w", err)
	}
	if p.value, err = codec.ForText(reflect.TypeFor[V]()); err != nil {
		return p, fmt.Errorf("value: %w", err)
	}
	return p, nil
}
