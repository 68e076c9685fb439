package codec

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func encodeKey[T any](t testkit.T, key T) (*Key, []byte) {
	c, err := ForKey(reflect.TypeFor[T]())
	testkit.Must(t, err)
	return c, c.Append(nil, unsafe.Pointer(&key))
}

// roundTrip decodes over stale, which must leave no trace.
func roundTrip[T any](t testkit.T, c *Codec, value, stale T) {
	t.Helper()
	encoded := c.Append(nil, unsafe.Pointer(&value))
	if c.FlatSize >= 0 && len(encoded) > c.FlatSize {
		t.Fatalf("%d bytes, over the bound of %d", len(encoded), c.FlatSize)
	}
	c.Decode(new(Decoder), encoded, unsafe.Pointer(&stale))
	clear(encoded)
	if !reflect.DeepEqual(stale, value) {
		t.Fatalf("got %#v, want %#v", stale, value)
	}
}

type inner struct {
	Text  string `mapreduce:"desc"`
	Small int8
}

type wide struct {
	Name  string
	Inner inner `mapreduce:"desc"`
	Score float32
	At    time.Time `mapreduce:"desc"`
	flag  bool
	Pair  [2]uint16
	Bytes []byte
	Big   int64
}

func compareWide(a, b wide) int {
	number := map[bool]int{true: 1}
	return cmp.Or(
		cmp.Compare(a.Name, b.Name), cmp.Compare(a.Inner.Text, b.Inner.Text), cmp.Compare(b.Inner.Small, a.Inner.Small),
		cmp.Compare(a.Score, b.Score), b.At.Compare(a.At), number[a.flag]-number[b.flag],
		cmp.Compare(a.Pair[0], b.Pair[0]), cmp.Compare(a.Pair[1], b.Pair[1]), bytes.Compare(a.Bytes, b.Bytes), cmp.Compare(a.Big, b.Big))
}

func drawWide(t *rapid.T) wide {
	text := rapid.SampledFrom([]string{"", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "a", "a\x00", "a\x00b", "ab", "\xff"})
	return wide{
		text.Draw(t, "name"), inner{text.Draw(t, "text"), rapid.Int8().Draw(t, "small")},
		rapid.SampledFrom([]float32{float32(math.Inf(-1)), -2.5, -1e-40, 0, 1, 3e38}).Draw(t, "score"),
		time.Unix(rapid.Int64Range(-1e11, 1e11).Draw(t, "s"), rapid.Int64Range(0, 2).Draw(t, "ns")).UTC(), rapid.Bool().Draw(t, "flag"),
		[2]uint16{rapid.Uint16().Draw(t, "p"), rapid.Uint16().Draw(t, "q")}, []byte(text.Draw(t, "bytes")), rapid.Int64().Draw(t, "big"),
	}
}

func TestByteOrderIsKeyOrder(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		a, b := drawWide(t), drawWide(t)
		// Each field gets its turn to decide, once those before it are made equal.
		for _, equalize := range []func(){
			func() { b.Name = a.Name }, func() { b.Inner.Text = a.Inner.Text }, func() { b.Inner = a.Inner }, func() { b.Score = a.Score },
			func() { b.At = a.At }, func() { b.flag = a.flag }, func() { b.Pair = a.Pair }, func() { b.Bytes = a.Bytes }, func() {},
		} {
			c, x := encodeKey(t, a)
			_, y := encodeKey(t, b)
			testkit.Equal(t, bytes.Compare(x, y), compareWide(a, b))
			sameGroup := bytes.HasPrefix(y, x[:c.PrefixLen(x, 2)])
			testkit.Equal(t, sameGroup, a.Name == b.Name && a.Inner == b.Inner)
			testkit.Equal(t, c.PrefixLen(x, c.Fields()), len(x))
			roundTrip(t, c.Codec, a, b)
			equalize()
		}
	})
}

func TestFloatsSortAsInJava(t *testing.T) {
	var previous []byte
	for _, f := range []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 5e-324, math.Inf(1), math.Copysign(math.NaN(), -1)} {
		_, key := encodeKey(t, f)
		if bytes.Compare(previous, key) >= 0 {
			t.Errorf("%v is out of order", f)
		}
		previous = key
	}
}

type tree struct {
	Label    string
	hidden   []int16
	Children []tree
	Next     *tree
	Index    map[string][]float64
	Raw      []byte
	Counts   [3]uint64
}

type stamped struct {
	time.Time // whose MarshalBinary must not stand for the whole
	Note      string
	Address   netip.Addr
	Total     big.Int
	Skipped   func() `mapreduce:"-"`
}

func TestValuesComeBackWhole(t *testing.T) {
	c, err := ForValue(reflect.TypeFor[*tree]())
	testkit.Must(t, err)
	var draw func(t *rapid.T, depth int) tree
	draw = func(t *rapid.T, depth int) tree {
		node := tree{Label: rapid.String().Draw(t, "label"), Counts: rapid.Make[[3]uint64]().Draw(t, "counts")}
		if depth < 3 && rapid.Bool().Draw(t, "full") {
			node.hidden, node.Raw = rapid.Make[[]int16]().Draw(t, "hidden"), rapid.Make[[]byte]().Draw(t, "raw")
			node.Index = rapid.Make[map[string][]float64]().Draw(t, "index")
			node.Children, node.Next = []tree{draw(t, depth+1)}, new(draw(t, depth+1))
		}
		return node
	}
	flat, err := ForValue(reflect.TypeFor[[3]int32]())
	testkit.Must(t, err)
	testkit.Property(t, func(t *rapid.T) {
		value := new(draw(t, 0))
		roundTrip(t, c, value, new(draw(t, 0)))
		testkit.Equal(t, c.Append(nil, unsafe.Pointer(&value)), c.Append(nil, unsafe.Pointer(&value)))
		roundTrip(t, flat, rapid.Make[[3]int32]().Draw(t, "flat"), [3]int32{})
	})

	c, err = ForValue(reflect.TypeFor[stamped]())
	testkit.Must(t, err)
	at := time.Date(2027, 1, 2, 3, 4, 5, 6, time.FixedZone("", 5*3600+1800))
	roundTrip(t, c, stamped{Time: at, Note: "n", Address: netip.MustParseAddr("192.0.2.1"), Total: *big.NewInt(-77)}, stamped{})
}

func TestValueThatContainsItselfPanics(t *testing.T) {
	c, err := ForValue(reflect.TypeFor[tree]())
	testkit.Must(t, err)
	loop := new(tree)
	loop.Next = loop
	defer func() { testkit.Fails(t, recover().(error), "contain itself") }()
	c.Append(nil, unsafe.Pointer(loop))
}

func TestRefusalsNameTheField(t *testing.T) {
	type holder struct{ Items []struct{ Any any } }
	_, err := ForValue(reflect.TypeFor[holder]())
	testkit.Fails(t, err, "holder.Items[].Any", "interface")
	_, err = ForKey(reflect.TypeFor[holder]())
	testkit.Fails(t, err, "holder.Items", "not in a key")
	_, err = ForText(reflect.TypeFor[map[string]chan int]())
	testkit.Fails(t, err, "chan")
	_, err = ForKey(reflect.TypeFor[struct {
		N int `mapreduce:"descending"`
	}]())
	testkit.Fails(t, err, `"descending"`)
}

func partitions[T any](t *testing.T, key T, want ...int) {
	t.Helper()
	c, encoded := encodeKey(t, key)
	testkit.Equal(t, []int{c.Partition(encoded, 3), c.Partition(encoded, 7), c.Partition(encoded, 10)}, want)
}

// The figures are Hadoop 3.4.2's.
func TestPartitionsAreHadoops(t *testing.T) {
	partitions(t, "", 1, 1, 1)
	partitions(t, "hello", 2, 5, 3)
	partitions(t, "Hadoop", 2, 5, 6)
	partitions(t, "日本語", 2, 0, 5)
	partitions(t, "\xff\x00", 0, 6, 0)
	partitions(t, []byte{0, 1, 0xff}, 1, 1, 1)
	partitions(t, int32(42), 0, 0, 2)
	partitions(t, int8(-1), 1, 1, 7)
	partitions(t, int32(math.MinInt32), 0, 0, 0)
	partitions(t, int64(4294967297), 1, 1, 1)
	partitions(t, int64(1234567890123), 1, 1, 1)
	partitions(t, float32(-0.1), 2, 6, 9)
	partitions(t, 2.5, 0, 0, 0)
	partitions(t, 0.1, 2, 5, 0)
	partitions(t, true, 0, 0, 0)
	partitions(t, false, 1, 1, 1)
	partitions(t, struct{}{}, 0, 0, 0)
}

func prints[T any](t *testing.T, value T, want string) {
	t.Helper()
	printer, err := ForText(reflect.TypeFor[T]())
	testkit.Must(t, err)
	testkit.Equal(t, string(printer([]byte("1.E"), unsafe.Pointer(&value), "\t", 0)), "1.E"+want)
}

func TestText(t *testing.T) {
	for want, f := range map[string]float64{
		"100.0": 100, "9999999.0": 9999999, "1.0E7": 1e7, "0.001": 0.001, "1.0E-4": 1e-4, "1.23456789125E8": 123456789.125,
		"0.30000000000000004": 0.30000000000000004, "-0.0": math.Copysign(0, -1), "NaN": math.NaN(), "-Infinity": math.Inf(-1), "4.9E-324": 5e-324,
	} {
		prints(t, f, want)
	}
	prints(t, float32(1)/3, "0.33333334")
	prints(t, float32(1e10), "1.0E10")
	prints(t, []byte{0, 1, 0xff}, "00 01 ff")
	prints(t, uint8(200), "200")
	prints(t, 90*time.Second, "1m30s")
	prints(t, stamped{Time: time.Unix(0, 5e8).UTC(), Note: "n", Address: netip.IPv6Loopback()}, "1970-01-01T00:00:00.5Z\tn\t::1\t0")
	prints(t, struct {
		On   bool
		List []inner
		Map  map[string]*int
	}{true, []inner{{"a", -1}, {"b", 2}}, map[string]*int{"y": nil, "x": new(3)}}, "true\t[{a,-1},{b,2}]\t{x=3,y=null}")
}

type (
	day     time.Time
	wrapped struct{ time.Time }
	named   struct {
		time.Time
		Name string
	}
)

func (n named) String() string { return n.Name }

func TestTypesBuiltOnTime(t *testing.T) {
	utc := time.Unix(86400, 0).UTC()
	east := utc.In(time.FixedZone("", 3600))
	_, a := encodeKey(t, wrapped{utc})
	_, b := encodeKey(t, wrapped{east})
	_, c := encodeKey(t, day(east))
	testkit.Equal(t, [][]byte{b, c}, [][]byte{a, a})
	prints(t, wrapped{utc}, "1970-01-02T00:00:00Z")
	prints(t, day(utc), "1970-01-02T00:00:00Z")
	prints(t, named{utc, "own"}, "own")
}
