package columns

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func decoderOf[R any](t testkit.T) *Decoder {
	table, err := For(reflect.TypeFor[R](), Options{})
	testkit.Must(t, err)
	d, err := table.NewDecoder()
	testkit.Must(t, err)
	return d
}

func cell[V any](t testkit.T, text string) (V, bool) {
	var row struct{ V V }
	err := decoderOf[struct{ V V }](t).Decode([]string{text}, unsafe.Pointer(&row))
	return row.V, err == nil
}

func checkNumber(t testkit.T, text string) {
	trimmed := strings.TrimSpace(text)
	small, err := strconv.ParseInt(withoutFraction(trimmed), 10, 8)
	if got, ok := cell[int8](t, text); ok != (err == nil) || ok && int64(got) != small {
		t.Fatalf("%q as an int8 is %d, %v", text, got, ok)
	}
	big, err := strconv.ParseUint(strings.TrimPrefix(withoutFraction(trimmed), "+"), 10, 64)
	if got, ok := cell[uint64](t, text); ok != (err == nil) || ok && got != big {
		t.Fatalf("%q as a uint64 is %d, %v", text, got, ok)
	}
	f, err := strconv.ParseFloat(trimmed, 64)
	if got, ok := cell[float64](t, text); ok != (err == nil && !strings.Contains(text, "_")) || ok && math.Float64bits(got) != math.Float64bits(f) {
		t.Fatalf("%q as a float64 is %v, %v", text, got, ok)
	}
}

func TestNumbersAreThoseOfStrconv(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[-+ ]?[0-9]{0,21}(\.[0-9]{0,17})?(e[0-9]|x| )?`), 20, 20).Draw(t, "texts") {
			checkNumber(t, text)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, text := range []string{"127", "128", "-128", "18446744073709551616", "0.1", "9007199254740.993", "1_0", "."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkNumber(t, text) })
}

func TestTimesAndBools(t *testing.T) {
	for _, text := range []string{"2027-01-02", "2027/01/02", "2027-01-02 00:00", "2027-01-02T00:00:00.000", "2027-01-02 01:00:00+01", "2027-01-01T19:00:00-05:00"} {
		got, _ := cell[time.Time](t, text)
		testkit.Equal(t, got, time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC))
	}
	_, ok := cell[time.Time](t, "01/02/2027")
	testkit.Equal(t, ok, false)
	for text, want := range map[string][2]bool{"TRUE": {true, true}, "Yes": {true, true}, "0": {false, true}, "F": {false, true}, "2": {}, "": {}} {
		got, ok := cell[bool](t, text)
		testkit.Equal(t, [2]bool{got, ok}, want)
	}
}

func TestARowAllocatesNothing(t *testing.T) {
	type row struct {
		S  string
		N  int
		F  float64
		P  *int
		At time.Time
	}
	d, r, b := decoderOf[row](t), new(row), make([]byte, 0, 100)
	e, err := d.table.NewEncoder(Style{Separator: ",", Quotes: true})
	testkit.Must(t, err)
	fields := []string{"a,b", "-1", "-2.5", "3", "2027-01-02 03:04:05"}
	testkit.Equal(t, testing.AllocsPerRun(1000, func() {
		if d.Decode(fields, unsafe.Pointer(r)) == nil {
			b, _ = e.Append(b[:0], unsafe.Pointer(r))
		}
	}), 0)
	testkit.Equal(t, string(b), "\"a,b\",-1,-2.5,3,2027-01-02T03:04:05Z\n")
}

func FuzzFewDigits(f *testing.F) {
	for _, text := range []string{"", "7", "007", "1234", "12345", "99999999", "123456789", "12:4", "12/45", "-123", "1234.0", " 1234", "1234\xfa5", "\xff\xff\xff\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseUint(text, 10, 64)
		if got, ok := fewDigits(text); ok != (err == nil && len(text) <= 8) || ok && got != want {
			t.Fatalf("fewDigits(%q) = %d, %v", text, got, ok)
		}
	})
}
