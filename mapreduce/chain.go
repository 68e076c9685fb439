package mapreduce

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
)

// Chain makes one job of several, of which each reads the output of the one before:
// as files of any format, or as typed records by [ToNext] and [FromPrevious]. That data
// lies in a hidden folder beside the output, and is removed however the chain ends.
//
// The chain has its jobs' flags, the sum of their counters, and all their lists of skipped
// input. Settings that say how the input is read go to the first job alone, and those
// for the output to the last.
func Chain(name string, jobs []*Job, options ...Option) *Job {
	j := newJob(name, options)
	if j.steps = slices.Clone(jobs); len(jobs) < 2 || slices.Contains(jobs, nil) {
		j.steps = nil
		j.refuse(errors.New("a chain needs two or more jobs"))
	}
	for i, step := range j.steps {
		if step.err != nil || step.steps != nil {
			j.refuse(fmt.Errorf("a chain's jobs must come from Define, and be sound: %w", errors.Join(step.err, errors.New(step.name+" is not"))))
			return j.defined()
		}
		if i > 0 {
			j.refuse(checkLink(j.steps[i-1], step))
		}
		for _, f := range step.flags {
			if !slices.ContainsFunc(j.flags, func(other jobFlag) bool { return other.key == f.key }) {
				j.flags = append(j.flags, f)
			}
		}
	}
	return j.defined()
}

func checkLink(from, to *Job) error {
	_, gives := from.program.links()
	takes, _ := to.program.links()
	switch {
	case len(from.outputs) > 0:
		return fmt.Errorf("%s has named outputs, which would be removed with its data; only the last job may", from.name)
	case len(to.program.inputNames()) != 1:
		return fmt.Errorf("%s must take one input, the output of %s", to.name, from.name)
	case gives != takes:
		return fmt.Errorf("%s writes %s, and %s reads %s", from.name, describeLink(gives), to.name, describeLink(takes))
	}
	return nil
}

func describeLink(pair reflect.Type) string {
	if pair == nil {
		return "files"
	}
	return fmt.Sprintf("records of (%v, %v)", pair.Field(0).Type, pair.Field(1).Type)
}

// forStep returns settings without those that are meant for another of the chain's jobs.
func (j *Job) forStep(i int, all *Settings) *Settings {
	s, first, last := all.Clone(), i == 0, i == len(j.steps)-1
	for _, key := range s.values.Keys() {
		reading := strings.HasPrefix(key, "mapreduce.input.") || strings.HasPrefix(key, "textinputformat.")
		sizing := key == conf.MinSplit.Name || key == conf.MaxSplit.Name || key == conf.MaxLine.Name
		writing := strings.HasPrefix(key, "mapreduce.output.") || key == conf.JobKey.Name
		if reading && !sizing && !first || writing && !last {
			s.values.Unset(key)
		}
	}
	return s
}

// A Pair is a record that the previous job of a [Chain] has emitted.
type Pair[K, V any] struct {
	Key   K
	Value V
}

// Between a chain's jobs, a record is its encoded Pair and then pairEnd. That byte and
// pairEscape are written as pairEscape and the byte less pairEscape, so that a split can
// find its first record. The files never outlive the chain, so they have no version.
const pairEscape, pairEnd = 0xfa, 0xfb

// ToNext passes a job's records to the next of its [Chain], which reads them with [FromPrevious].
func ToNext[K, V any]() Output[K, V] {
	pairs, err := codec.ForValue(reflect.TypeFor[Pair[K, V]]())
	return Output[K, V]{Err: err, link: reflect.TypeFor[Pair[K, V]](), Appender: func(*Task) (Appender[K, V], error) {
		var pair Pair[K, V]
		var encoded []byte
		return func(b []byte, key *K, value *V) ([]byte, error) {
			pair = Pair[K, V]{*key, *value}
			encoded = pairs.Append(encoded[:0], unsafe.Pointer(&pair))
			if bytes.IndexByte(encoded, pairEscape) < 0 && bytes.IndexByte(encoded, pairEnd) < 0 {
				return append(append(b, encoded...), pairEnd), nil
			}
			for _, c := range encoded {
				if c == pairEscape || c == pairEnd {
					b, c = append(b, pairEscape), c-pairEscape
				}
				b = append(b, c)
			}
			return append(b, pairEnd), nil
		}, nil
	}}
}

// FromPrevious is the records that the previous job of a [Chain] has passed to [ToNext].
func FromPrevious[K, V any]() Format[Pair[K, V]] {
	pairs, err := codec.ForValue(reflect.TypeFor[Pair[K, V]]())
	if err != nil {
		return InvalidFormat[Pair[K, V]](err)
	}
	format := NewFormat(CutAnywhere(), func(split *Split, yield func(Pair[K, V]) bool) error {
		stream, err := split.Stream()
		if err != nil {
			return err
		}
		var decoder codec.Decoder
		var pair Pair[K, V]
		var record []byte
		// A record belongs to the split that holds the end of the one before it.
		for in, at, ours := bufio.NewReaderSize(stream, 128<<10), split.Offset(), split.Offset() == 0; at <= split.End(); ours = true {
			if record, err = readPair(in, record[:0]); errors.Is(err, io.EOF) && (len(record) == 0 || !ours) {
				return nil
			} else if err != nil {
				return fmt.Errorf("the previous job's output is cut short: %w", err)
			}
			if at += int64(len(record)); ours {
				if pairs.Decode(&decoder, unescapePair(record[:len(record)-1]), unsafe.Pointer(&pair)); !yield(pair) {
					break
				}
			}
		}
		return nil
	})
	format.link = reflect.TypeFor[Pair[K, V]]()
	return format
}

func readPair(in *bufio.Reader, b []byte) ([]byte, error) {
	for {
		piece, err := in.ReadSlice(pairEnd)
		if b = append(b, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return b, err
		}
	}
}

func unescapePair(b []byte) []byte {
	i := bytes.IndexByte(b, pairEscape)
	if i < 0 {
		return b
	}
	plain := b[:i]
	for ; i < len(b); i++ {
		c := b[i]
		if c == pairEscape {
			i++
			c += b[i]
		}
		plain = append(plain, c)
	}
	return plain
}
