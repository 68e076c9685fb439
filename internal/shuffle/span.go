package shuffle

import (
	"cmp"
	"slices"
	"strings"
)

// A Span is a range of keys. The zero Span holds every key.
type Span struct {
	from string // the lowest key
	to   string // the lowest key above the span, or "" if there is none
}

func (s Span) endsBefore(key []byte) bool { return s.to != "" && string(key) >= s.to }

// within returns offsets of blocks between which lie all of a segment's records
// in the span, and perhaps others.
func (s Span) within(segment Segment) (start, end int64) {
	firstFrom := func(key string) int {
		i, _ := slices.BinarySearchFunc(segment.marks, key, func(m mark, key string) int { return strings.Compare(m.key, key) })
		return i
	}
	start, end = segment.start, segment.end
	if i := firstFrom(s.from); i > 0 {
		start = segment.marks[i-1].offset
	}
	if i := firstFrom(s.to); s.to != "" && i < len(segment.marks) {
		end = segment.marks[i].offset
	}
	return start, end
}

// Spans cuts the keys of segments into consecutive spans with a [Weight] of about size,
// which can be merged side by side. No group is cut; see NewGroups for groupLen.
func Spans(segments []Segment, size int64, groupLen func(key []byte) int) []Span {
	type sample struct {
		key   string
		bytes int64 // between this mark and the one before it
	}
	var samples []sample
	for _, s := range segments {
		previous, density := s.start, float64(Weight([]Segment{s}))/float64(s.Size())
		for _, m := range s.marks {
			samples = append(samples, sample{m.key, int64(density * float64(m.offset-previous))})
			previous = m.offset
		}
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.key, b.key) })
	// Entering a span costs about half the way between two marks in each segment.
	size = max(size, 2*Weight(segments)/int64(len(samples)+1)*int64(len(segments)))

	spans := []Span{{}}
	var filled int64
	for _, s := range samples {
		if filled += s.bytes; filled < size {
			continue
		}
		edge := s.key
		if groupLen != nil {
			edge = edge[:groupLen([]byte(edge))]
		}
		if last := &spans[len(spans)-1]; edge > last.from {
			last.to = edge
			spans, filled = append(spans, Span{from: edge}), 0
		}
	}
	return spans
}
