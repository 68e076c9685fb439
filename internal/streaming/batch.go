package streaming

import (
	"github.com/bobbin-mr/bobbin/internal/shuffle"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// A batch passes records to a collator many at a time, so that its misses of the
// cache overlap. It copies them, since a script's lines do not last.
type batch struct {
	to           *shuffle.Collator
	text         []byte
	keys, values []string
}

func newBatch(to *shuffle.Collator) *batch { return &batch{to: to, text: make([]byte, 0, 8<<10)} }

func (b *batch) add(key, value string) error {
	if len(key)+len(value) > cap(b.text)-len(b.text) { // it ends the batch, and so needs no copy
		b.keys, b.values = append(b.keys, key), append(b.values, value)
		return b.flush()
	}
	if b.keys, b.values = append(b.keys, b.keep(key)), append(b.values, b.keep(value)); len(b.keys) == shuffle.Batch {
		return b.flush()
	}
	return nil
}

func (b *batch) keep(s string) string {
	b.text = append(b.text, s...)
	return view.String(b.text[len(b.text)-len(s):])
}

func (b *batch) flush() error {
	err := b.to.Add(b.keys, b.values)
	b.text, b.keys, b.values = b.text[:0], b.keys[:0], b.values[:0]
	return err
}
