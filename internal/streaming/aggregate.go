package streaming

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unsafe"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// An aggregator folds the values of a key, and is then used for another.
type aggregator interface {
	add(value string) error
	// result appends the result, and forgets the values.
	result(b []byte) []byte
}

// aggregators have the names that start keys. Those that are early give the same result if they are also the combiner.
var aggregators = map[string]struct {
	make  func() aggregator
	early bool
}{
	"LongValueSum":   {func() aggregator { return &longs{fold: func(a, b int64) int64 { return a + b }} }, true},
	"LongValueMax":   {func() aggregator { return &longs{fold: func(a, b int64) int64 { return max(a, b) }} }, true},
	"LongValueMin":   {func() aggregator { return &longs{fold: func(a, b int64) int64 { return min(a, b) }} }, true},
	"StringValueMax": {func() aggregator { return &extreme{sign: 1} }, true},
	"StringValueMin": {func() aggregator { return &extreme{sign: -1} }, true},
	"DoubleValueSum": {func() aggregator { return new(doubleSum) }, false},
	"UniqValueCount": {func() aggregator { return new(uniques) }, false},
	"ValueHistogram": {func() aggregator { return new(histogram) }, false},
}

func aggregate(_ task, feed func(sink) error, emit sink) error {
	return (&aggregation{emit: emit}).run(feed)
}

func aggregateEarly(_ task, feed func(sink) error, emit sink) error {
	return (&aggregation{emit: emit, early: true}).run(feed)
}

// An aggregation is a pass over sorted records.
type aggregation struct {
	emit  sink
	early bool
	// key is the current one, kind its start, and current nil if its records are passed on as they are.
	key, printed []byte
	kind         string
	current      aggregator
}

func (a *aggregation) run(feed func(sink) error) error {
	if err := feed(a.put); err != nil {
		return err
	}
	return a.finish()
}

func (a *aggregation) put(key, value string) error {
	if a.kind == "" || key != view.String(a.key) {
		if err := a.begin(key); err != nil {
			return err
		}
	}
	if a.current == nil {
		return a.emit(key, value)
	}
	if err := a.current.add(value); err != nil {
		return fmt.Errorf("aggregate: the value %.80q of the key %.200q is not %w", value, key, err)
	}
	return nil
}

func (a *aggregation) begin(key string) error {
	if err := a.finish(); err != nil {
		return err
	}
	a.key = append(a.key[:0], key...)
	kind, _, hasColon := strings.Cut(key, ":")
	if hasColon && kind == a.kind && kind != "" {
		return nil
	}
	found, ok := aggregators[kind]
	if !ok || !hasColon {
		return fmt.Errorf("aggregate: the key %.200q does not start with a colon after one of %s", key, strings.Join(slices.Sorted(maps.Keys(aggregators)), ", "))
	}
	if a.kind, a.current = strings.Clone(kind), nil; found.early || !a.early {
		a.current = found.make()
	}
	return nil
}

func (a *aggregation) finish() error {
	if a.current == nil {
		return nil
	}
	key := view.String(a.key)
	if a.printed = a.current.result(a.printed[:0]); !a.early {
		key = key[len(a.kind)+1:]
	}
	return a.emit(key, view.String(a.printed))
}

func parseLong(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("a whole number of 64 bits")
	}
	return n, nil
}

type longs struct {
	fold  func(a, b int64) int64
	value int64
	begun bool
}

func (l *longs) add(text string) error {
	n, err := parseLong(text)
	if l.begun {
		n = l.fold(l.value, n)
	}
	l.value, l.begun = n, true
	return err
}

func (l *longs) result(b []byte) []byte {
	l.begun = false
	return strconv.AppendInt(b, l.value, 10)
}

type extreme struct {
	sign  int
	value []byte
	begun bool
}

func (e *extreme) add(text string) error {
	if !e.begun || compareUTF16(text, view.String(e.value)) == e.sign {
		e.value, e.begun = append(e.value[:0], text...), true
	}
	return nil
}

func (e *extreme) result(b []byte) []byte {
	e.begun = false
	return append(b, e.value...)
}

// compareUTF16 orders texts as Java does. That differs from the order of their bytes only if one has a character past U+FFFF.
func compareUTF16(a, b string) int {
	wide := func(r rune) bool { return r > 0xffff }
	if !strings.ContainsFunc(a, wide) && !strings.ContainsFunc(b, wide) {
		return cmp.Compare(a, b)
	}
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

var printDouble, _ = codec.ForText(reflect.TypeFor[float64]())

type doubleSum float64

func (d *doubleSum) add(text string) error {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return errors.New("a number")
	}
	*d += doubleSum(f)
	return nil
}

func (d *doubleSum) result(b []byte) []byte {
	b, *d = printDouble(b, unsafe.Pointer(d), "", 0), 0
	return b
}

// A tally counts items. Each key gets a new one, since clearing one costs the most that it has ever held.
type tally struct{ counts map[string]*int64 }

func (t *tally) count(item string, n int64) {
	if t.counts == nil {
		t.counts = map[string]*int64{}
	}
	if total := t.counts[item]; total != nil {
		*total += n
	} else {
		t.counts[strings.Clone(item)] = new(n)
	}
}

func (t *tally) take() (counts map[string]*int64) {
	counts, t.counts = t.counts, nil
	return counts
}

type uniques struct{ tally }

func (u *uniques) add(item string) error {
	u.count(item, 1)
	return nil
}

func (u *uniques) result(b []byte) []byte { return strconv.AppendInt(b, int64(len(u.take())), 10) }

type histogram struct{ tally }

func (h *histogram) add(item string) (err error) {
	n := int64(1)
	if at := strings.LastIndexByte(item, '\t'); at >= 0 {
		if n, err = parseLong(item[at+1:]); err != nil {
			return fmt.Errorf("an item, or one with a tab and %w", err)
		}
		item = item[:at]
	}
	h.count(item, n)
	return nil
}

// result gives the number of items, and the least, median, greatest, mean and standard deviation of their counts.
func (h *histogram) result(b []byte) []byte {
	var counts []int64
	var sum int64
	for _, count := range h.take() {
		counts, sum = append(counts, *count), sum+*count
	}
	slices.Sort(counts)
	n := len(counts)
	mean, squares := float64(sum)/float64(n), 0.0
	for _, count := range counts {
		squares += float64((float64(count) - mean) * (float64(count) - mean)) // the conversion forbids a fused multiply-add
	}
	b = fmt.Appendf(b, "%d\t%d\t%d\t%d", n, counts[0], counts[n/2], counts[n-1])
	for _, f := range []float64{mean, math.Sqrt(squares / float64(n))} {
		b = printDouble(append(b, '\t'), unsafe.Pointer(&f), "", 0)
	}
	return b
}
