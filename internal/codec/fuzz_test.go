package codec

import (
	"bytes"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// These fuzz values, and not their encodings: decoding trusts its bytes.

func FuzzKeys(f *testing.F) {
	f.Add("a", "a\x00", int64(-1), int64(1), float32(-2.5), float32(1e-40))
	f.Add("\x00\xff", "\x00\x01", int64(math.MinInt64), int64(math.MaxInt64), float32(0), float32(math.Inf(1)))
	f.Fuzz(func(t *testing.T, s1, s2 string, n1, n2 int64, f1, f2 float32) {
		key := func(s string, n int64, score float32) wide {
			if score == 0 || math.IsNaN(float64(score)) { // Go orders -0 and NaN otherwise than Java
				score = 0
			}
			return wide{s, inner{s, int8(n)}, score, time.Unix(n>>8, n&255).UTC(), n&1 == 1, [2]uint16{uint16(n >> 16), uint16(n)}, []byte(s), n}
		}
		a, b := key(s1, n1, f1), key(s2, n2, f2)
		for _, equalize := range []func(){
			func() { b.Name = a.Name }, func() { b.Inner.Text = a.Inner.Text }, func() { b.Inner = a.Inner }, func() { b.Score = a.Score },
			func() { b.At = a.At }, func() { b.flag = a.flag }, func() { b.Pair = a.Pair }, func() { b.Bytes = a.Bytes }, func() {},
		} {
			c, x := encodeKey(t, a)
			_, y := encodeKey(t, b)
			testkit.Equal(t, []int{bytes.Compare(x, y), c.PrefixLen(y, c.Fields())}, []int{compareWide(a, b), len(y)})
			roundTrip(t, c.Codec, b, a)
			equalize()
		}
	})
}

func FuzzValues(f *testing.F) {
	c, err := ForValue(reflect.TypeFor[tree]())
	testkit.Must(f, err)
	f.Add("", []byte{}, uint64(0), 0.0)
	f.Add("a/\x00/织/a", []byte{0x80, 0, 0xff}, uint64(math.MaxUint64), -5e-324)
	f.Fuzz(func(t *testing.T, label string, raw []byte, n uint64, x float64) {
		if math.IsNaN(x) {
			t.Skip("it equals nothing")
		}
		leaf := tree{Label: label, Raw: raw, Counts: [3]uint64{n, ^n, n >> 32}}
		root := tree{Next: &leaf, Index: map[string][]float64{label: nil}}
		for i, part := range bytes.SplitN([]byte(label), []byte("/"), 20) {
			root.Children = append(root.Children, tree{Raw: append([]byte(nil), part...), hidden: []int16{int16(n >> i)}})
			root.Index[string(part)] = []float64{x, -x}[:i%3]
		}
		roundTrip(t, c, root, leaf)
		roundTrip(t, c, leaf, root)
	})
}
