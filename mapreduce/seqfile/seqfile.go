// Package seqfile reads and writes Hadoop's SequenceFiles.
//
// Keys and values are of these types, or of types that are defined as them:
//
//	string          Text
//	[]byte          BytesWritable
//	int32           IntWritable; also reads VIntWritable
//	int64, int      LongWritable; also reads VLongWritable
//	VInt, VLong     VIntWritable, VLongWritable
//	float32         FloatWritable
//	float64         DoubleWritable
//	bool            BooleanWritable
//	mapreduce.None  NullWritable
package seqfile

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/sequence"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// A Record is a key and its value.
type Record[K, V any] struct {
	Key   K
	Value V
}

type (
	// VInt is written as a VIntWritable, in one to five bytes.
	VInt int32
	// VLong is written as a VLongWritable, in one to nine bytes.
	VLong int64
)

// writableFor returns the class that a type is written as.
func writableFor[T any]() (*sequence.Writable, error) {
	t := reflect.TypeFor[T]()
	if t == reflect.TypeFor[VInt]() || t == reflect.TypeFor[VLong]() {
		return sequence.WritableOf(sequence.ClassPrefix + t.Name() + "Writable")
	}
	kind := t.Kind()
	if kind == reflect.Int && strconv.IntSize == 64 {
		kind = reflect.Int64
	}
	for _, w := range sequence.Writables {
		if w.Type.Kind() == kind && t.ConvertibleTo(w.Type) {
			return w, nil
		}
	}
	return nil, fmt.Errorf("a SequenceFile cannot hold a %s; use string, []byte, int32, int64, float32, float64, bool or mapreduce.None", t)
}

// Input is SequenceFiles with keys of type K and values of type V, compressed in
// any of Hadoop's ways or not at all. A file with other classes is an error.
func Input[K, V any]() mapreduce.Format[Record[K, V]] {
	wantKey, keyErr := writableFor[K]()
	wantValue, valueErr := writableFor[V]()
	if err := errors.Join(keyErr, valueErr); err != nil {
		return mapreduce.InvalidFormat[Record[K, V]](err)
	}
	return format(func(h *sequence.Header) (decoder[K, V], error) {
		key, keyErr := match[K]("keys", h.KeyClass, wantKey)
		value, valueErr := match[V]("values", h.ValueClass, wantValue)
		var d codec.Decoder
		return func(r *sequence.Reader, into *Record[K, V]) error {
			if err := key.Decode(&d, r.Key, unsafe.Pointer(&into.Key)); err != nil {
				return err
			}
			return value.Decode(&d, r.Value, unsafe.Pointer(&into.Value))
		}, errors.Join(keyErr, valueErr)
	})
}

func match[T any](what, class string, want *sequence.Writable) (*sequence.Writable, error) {
	found, err := sequence.WritableOf(class)
	if err != nil {
		return nil, fmt.Errorf("the job reads %s as %s, which is %s, but %w", what, reflect.TypeFor[T](), want.Class, err)
	}
	if found.Type != want.Type {
		advice := map[reflect.Kind]string{reflect.Slice: "[]byte", reflect.Struct: "mapreduce.None"}[found.Type.Kind()]
		if advice == "" {
			advice = found.Type.String()
		}
		return nil, fmt.Errorf("its %s are %s, but the job reads them as %s; use %s", what, class, reflect.TypeFor[T](), advice)
	}
	return found, nil
}

// AsText is SequenceFiles of any of this package's classes, with keys and values
// as Hadoop prints them. It is Hadoop's SequenceFileAsTextInputFormat.
func AsText() mapreduce.Format[Record[string, string]] {
	return format(func(h *sequence.Header) (decoder[string, string], error) {
		printer, err := h.Printer()
		var d codec.Decoder
		return func(r *sequence.Reader, into *Record[string, string]) error {
			key, value, err := printer(r)
			d.SetText(unsafe.Pointer(&into.Key), true, key)
			d.SetText(unsafe.Pointer(&into.Value), true, value)
			return err
		}, err
	})
}

// A decoder converts the reader's current record.
type decoder[K, V any] func(r *sequence.Reader, into *Record[K, V]) error

func format[K, V any](decoderFor func(*sequence.Header) (decoder[K, V], error)) mapreduce.Format[Record[K, V]] {
	return mapreduce.NewFormat(mapreduce.CutAnywhere(), func(split *mapreduce.Split, yield func(Record[K, V]) bool) error {
		split.Locate(func() string { return "" })
		r, err := sequence.Open(split, split.Offset(), split.FileSize())
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		decode, err := decoderFor(r.Header())
		if err != nil {
			return err
		}
		split.Locate(r.Place)
		var record Record[K, V]
		for more := true; more && r.Next(); {
			if err := decode(r, &record); err != nil {
				more = split.BadRecord(err)
			} else {
				more = yield(record)
			}
		}
		return r.Err()
	})
}

// Output writes SequenceFiles, compressed as the mapreduce.output.fileoutputformat.compress
// settings say. Unlike Hadoop's, the same records always give the same bytes.
func Output[K, V any]() mapreduce.Output[K, V] {
	key, keyErr := writableFor[K]()
	value, valueErr := writableFor[V]()
	return mapreduce.Output[K, V]{
		Err: errors.Join(keyErr, valueErr),
		Writer: func(task *mapreduce.Task, file io.Writer) (mapreduce.RecordWriter[K, V], error) {
			return &writer[K, V]{Writer: sequence.ForOutput(file, task.Settings(), key, value), key: key, value: value}, nil
		},
	}
}

type writer[K, V any] struct {
	*sequence.Writer
	key, value *sequence.Writable
	record     []byte
}

func (w *writer[K, V]) Write(key *K, value *V) error {
	w.record = w.key.Append(w.record[:0], unsafe.Pointer(key))
	n := len(w.record)
	w.record = w.value.Append(w.record, unsafe.Pointer(value))
	return w.Writer.Write(w.record[:n], w.record[n:])
}
