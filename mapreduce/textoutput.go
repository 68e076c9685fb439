package mapreduce

import (
	"fmt"
	"io"
	"reflect"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/engine"
)

// printers print a record's key and value. One is nil for [None].
type printers struct{ key, value codec.Printer }

func printersFor[K, V any](stage string) (p printers, err error) {
	if p.key, err = codec.ForText(reflect.TypeFor[K]()); err != nil {
		return p, fmt.Errorf("the %s's key: %w", stage, err)
	}
	if p.value, err = codec.ForText(reflect.TypeFor[V]()); err != nil {
		return p, fmt.Errorf("the %s's value: %w", stage, err)
	}
	return p, nil
}

// textBuffer is how much text is written at a time.
const textBuffer = 64 << 10

// A textOutput prints what is emitted as Hadoop's TextOutputFormat does.
type textOutput[K, V any] struct {
	*Emitter[K, V]
	printers  printers
	separator string
	to        io.Writer
	text      []byte
}

func newTextOutput[K, V any](s *engine.Scope, p printers, to io.Writer) *textOutput[K, V] {
	t := &textOutput[K, V]{printers: p, separator: conf.Separator.Get(s.Settings), to: to}
	t.Emitter = newEmitter(&Task{s}, 1, t.print)
	return t
}

func (t *textOutput[K, V]) print(keys []K, values []V) error {
	b, p := t.text, t.printers
	if p.key != nil {
		if b = p.key(b, unsafe.Pointer(&keys[0]), t.separator, 0); p.value != nil {
			b = append(b, t.separator...)
		}
	}
	if p.value != nil {
		b = p.value(b, unsafe.Pointer(&values[0]), t.separator, 0)
	} else if p.key == nil {
		return nil
	}
	b = append(b, '\n')
	if t.text = b; len(b) < textBuffer {
		return nil
	}
	return t.close()
}

// close writes the text that is held.
func (t *textOutput[K, V]) close() (err error) {
	if len(t.text) > 0 {
		_, err = t.to.Write(t.text)
		t.text = t.text[:0]
	}
	return err
}
