package streaming

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func keysWith(options string) (keys, error) {
	s := new(conf.Settings)
	define(s, conf.PartitionerClass.Name, "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner")
	define(s, conf.ComparatorClass.Name, "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator")
	define(s, conf.PartitionOptions.Name, options)
	define(s, conf.CompareOptions.Name, options)
	return keysOf(s, false)
}

func (k keys) compare(a, b string) int {
	first, _ := k.newCoder(1).encode(a, "")
	second, _ := k.newCoder(1).encode(b, "")
	return cmp.Compare(first, second)
}

// The hashes are those of Hadoop 3.4.2.
func TestPartitionsByFields(t *testing.T) {
	for _, c := range []struct {
		options, key string
		hash         int32
		of7, of10    int
	}{
		{"-k1,1", "hello\tx", 99162322, 0, 2}, {"-k1,1", "é\tx", -1978, 5, 0}, {"-k1,1", "日本語\tx", 1439989690, 6, 0},
		{"-k1,2", "a\tb\tc", 93594, 4, 4}, {"-k1,1 -k 2,2", "a\tb\tc", 3105, 4, 5}, {"-k2", "a\tb\tc", 94556, 0, 6},
		{"-k1.2,1.3", "hello\tx", 3239, 5, 9}, {"-k3,3", "a\tb", 0, 0, 0}, {"", "é", 233, 2, 3}, {"", "😀", 1772899, 2, 9},
	} {
		k, err := keysWith(c.options)
		testkit.Must(t, err)
		partition := func(n int) int {
			key, _ := k.newCoder(n).encode(c.key, "")
			return k.newCoder(n).partitionOf([]byte(key))
		}
		testkit.Equal(t, fmt.Sprint(c.options, c.key, int32(k.hash(c.key)), partition(7), partition(10)), fmt.Sprint(c.options, c.key, c.hash, c.of7, c.of10))
	}
}

func TestOrdersByFields(t *testing.T) {
	for options, facts := range map[string]string{
		"-n":            "9<10 -10<-2 0<0.5 1.50=1.5 1=1.0 -0=0 0=00 1e3<2 +5<3 _5<3 abc=abd 0<abc abc<1 007<7 -1.5<-1 -0.1<0",
		"-k1,1 -k2,2nr": "a\t10<a\t9 a\t1<b\t2 a\t1<a",
		"-r -k1,1n":     "1<2", "-rn": "1<2", "-nr": "10<9", "-r": "ab<a a\x00<a",
		"-k2,2": "z<a\tb z\t<a\t\tb z\ta=y\ta\tx",
	} {
		k, err := keysWith(options)
		testkit.Must(t, err)
		for fact := range strings.SplitSeq(facts, " ") {
			at := strings.IndexAny(fact, "<=")
			if got := k.compare(strings.ReplaceAll(fact[:at], "_", " "), fact[at+1:]); got != map[byte]int{'<': -1}[fact[at]] {
				t.Errorf("with %s, %q does not hold", options, fact)
			}
		}
	}
}

func TestNumbersOfAnyLengthAreInOrder(t *testing.T) {
	k, _ := keysWith("-n")
	number := rapid.StringMatching(`-?(0|[1-9][0-9]{0,2}|[12]9{252,256})(\.[0-9]{1,3})?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if got := k.compare(a, b); got != x.Cmp(y) {
			t.Fatalf("got %d", got)
		}
	})
}

func FuzzKeyOptions(f *testing.F) {
	f.Add("-k1.2,3.4nr -k 2 -r", "a\t-10.5\tb\x00")
	f.Fuzz(func(t *testing.T, options, key string) {
		k, err := keysWith(options)
		if err != nil {
			return
		}
		encoded, value := k.newCoder(7).encode(key, "v")
		gotKey, gotValue := k.decode([]byte(encoded), []byte(value))
		if partition := k.newCoder(7).partitionOf([]byte(encoded)); gotKey != key || gotValue != "v" || partition >= 7 {
			t.Fatalf("got %q and %q, in partition %d", gotKey, gotValue, partition)
		}
	})
}
