package streaming

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/unicode"

	"github.com/bobbin-mr/bobbin/internal/codec"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/view"
)

// The engine compares nothing but bytes. So with a comparator, the shuffle's key is
//
//	partition  three bytes, since the partitioner sees no more than this key
//	ranges     for each: 00 if it is missing, or else 01 and its text or number; flipped if reversed
//
// and its value is the true key's length as a uvarint, that key, and the true value.

// keys says how a job's keys are ordered and partitioned.
type keys struct {
	separator string
	// order is nil for the order of the bytes.
	order []keySpec
	hash  func(key string) uint32
	// Warnings are about options that do not do what they seem to.
	warnings []string
}

// A delimited is a text that is encoded so that others may follow it.
type delimited struct{ Text string }

var (
	textCodec, _      = codec.ForKey(reflect.TypeFor[string]())
	delimitedCodec, _ = codec.ForKey(reflect.TypeFor[delimited]())
)

// keysOf takes keys that are lines' offsets as the numbers that they are in Hadoop.
func keysOf(settings *conf.Settings, offsets bool) (k keys, err error) {
	k.separator = conf.KeyFieldSeparator.Get(settings)
	byFields, partitionErr := classOf("-partitioner", conf.PartitionerClass.Get(settings), map[string]bool{"HashPartitioner": false, "KeyFieldBasedPartitioner": true})
	compares := conf.ComparatorClass.Get(settings) != ""
	if compares {
		_, err = classOf(conf.ComparatorClass.Name, conf.ComparatorClass.Get(settings), map[string]bool{"KeyFieldBasedComparator": true})
	}
	hashed, hashErr := k.specs(settings, conf.PartitionOptions, byFields, "-partitioner KeyFieldBasedPartitioner")
	order, orderErr := k.specs(settings, conf.CompareOptions, compares, "-D "+conf.ComparatorClass.Name+"=KeyFieldBasedComparator")
	if n := conf.PartitionFields.Get(settings); n > 0 {
		hashed = []keySpec{{firstField: 1, firstByte: 1, lastField: n}}
	}
	if k.order = order; offsets && !compares {
		k.order = []keySpec{{firstField: 1, firstByte: 1, numeric: true}}
	}
	switch separator := k.separator; {
	case byFields && len(hashed) > 0:
		k.hash = func(key string) uint32 { return hashRanges(key, separator, hashed) }
	case byFields:
		k.hash = hashString
	case offsets:
		k.hash = func(key string) uint32 {
			n, _ := strconv.ParseInt(key, 10, 64)
			return uint32(n)
		}
	}
	return k, errors.Join(partitionErr, err, hashErr, orderErr)
}

// specs reads options, which have an effect only if their class is in use.
func (k *keys) specs(settings *conf.Settings, key conf.Key[string], used bool, class string) ([]keySpec, error) {
	if !used {
		if key.Get(settings) != "" {
			k.warnings = append(k.warnings, fmt.Sprintf("%s has no effect without %s", key.Name, class))
		}
		return nil, nil
	}
	specs, ignored, err := parseSpecs(key.Get(settings))
	if err != nil {
		return nil, settings.Invalid(key.Name, err)
	}
	if len(ignored) > 0 {
		k.warnings = append(k.warnings, fmt.Sprintf("%.80q in %s has no effect, as in Hadoop; the options are -k, -n, -r and -nr", strings.Join(ignored, " "), key.Name))
	}
	return specs, nil
}

// repaired returns text as Java decodes it.
func repaired(text string) string {
	if !utf8.ValidString(text) {
		text, _ = unicode.UTF8.NewDecoder().String(text) // which replaces, and never fails
	}
	return text
}

func hashRanges(key, separator string, specs []keySpec) uint32 {
	var hash int32
	key = repaired(key)
	for _, spec := range specs {
		text, _ := spec.of(key, separator)
		for i := range len(text) {
			hash = 31*hash + int32(int8(text[i]))
		}
	}
	return uint32(hash)
}

// hashString is Java's String.hashCode.
func hashString(key string) (hash uint32) {
	var units [2]uint16
	for _, r := range repaired(key) {
		for _, unit := range utf16.AppendRune(units[:0], r) {
			hash = 31*hash + uint32(unit)
		}
	}
	return hash
}

// A keyCoder turns records into those of the shuffle, for one goroutine.
type keyCoder struct {
	*keys
	reduces    int
	stay       int // the partition of all records, or -1
	key, value []byte
	text       delimited
}

func (k *keys) newCoder(reduces int) *keyCoder { return &keyCoder{keys: k, reduces: reduces, stay: -1} }

// stayWith gives records the partition of an encoded key, whatever their own.
func (c *keyCoder) stayWith(encoded []byte) { c.stay = c.partitionOf(encoded) }

func (c *keyCoder) partition(key string) int {
	switch {
	case c.stay >= 0 && c.order != nil:
		return c.stay
	case c.reduces == 1:
		return 0
	case c.hash == nil:
		return textCodec.Partition(view.Bytes(key), c.reduces)
	}
	return int(c.hash(key) & 0x7fffffff % uint32(c.reduces))
}

func (c *keyCoder) partitionOf(encoded []byte) int {
	if c.order == nil {
		return c.partition(view.String(encoded))
	}
	return int(encoded[0])<<16 | int(encoded[1])<<8 | int(encoded[2])
}

// encode returns texts that its next call changes.
func (c *keyCoder) encode(key, value string) (string, string) {
	if c.order == nil {
		return key, value
	}
	partition := c.partition(key)
	b := c.key[:0]
	b = append(b, byte(partition>>16), byte(partition>>8), byte(partition))
	for _, spec := range c.order {
		start := len(b)
		switch text, ok := spec.of(key, c.separator); {
		case !ok:
			b = append(b, 0)
		case spec.numeric:
			b = appendNumber(append(b, 1), text)
		default:
			c.text.Text = text
			b = delimitedCodec.Append(append(b, 1), unsafe.Pointer(&c.text))
		}
		if spec.reverse {
			flip(b[start:])
		}
	}
	c.key, c.value = b, append(append(binary.AppendUvarint(c.value[:0], uint64(len(key))), key...), value...)
	return view.String(c.key), view.String(c.value)
}

func (k *keys) decode(key, value []byte) (string, string) {
	if k.order == nil {
		return view.String(key), view.String(value)
	}
	length, n := binary.Uvarint(value)
	return view.String(value[n:][:length]), view.String(value[n:][length:])
}

func flip(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return text[:n], text[n:]
}

// appendNumber appends the number that starts text, of any length, so that the order of the bytes is Hadoop's:
//
//	sign       0 if negative, else 1
//	magnitude  the count of digits before the point (ff and four bytes from 255 on), the digits, 00; flipped if negative
//	tie        the text's first byte, by which Hadoop puts 007 before 7, and abc after 0
func appendNumber(b []byte, text string) []byte {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, rest := cutDigits(unsigned)
	fraction := ""
	if rest, ok := strings.CutPrefix(rest, "."); ok {
		fraction, _ = cutDigits(rest)
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	isZero, tie := whole == "" && fraction == "", byte('0')
	if text != "" && fraction == "" && !negative && text[0] != '.' {
		tie = text[0]
	}
	b = append(b, 1)
	start := len(b)
	if b = append(b, byte(min(len(whole), 0xff))); len(whole) >= 0xff {
		b = binary.BigEndian.AppendUint32(b, uint32(len(whole)))
	}
	if b = append(append(append(b, whole...), fraction...), 0); negative && !isZero {
		b[start-1] = 0
		flip(b[start:])
	}
	return append(b, tie)
}
