package counters

import "math/bits"

// Packed is a set in little room, for keeping one with each of many tasks.
type Packed struct {
	// Bit N of BuiltIn says that the counter with that number is among the Values.
	BuiltIn uint64
	Values  []int64
	Own     Set
}

// Pack returns the set in little room.
func (s Set) Pack() (p Packed) {
	p.Values = make([]int64, 0, min(len(s), len(descriptions)))
	for number, key := range &numbered {
		if value, ok := s[key]; ok {
			p.BuiltIn, p.Values = p.BuiltIn|1<<number, append(p.Values, value)
		}
	}
	if len(p.Values) < len(s) {
		p.Own = Set{}
		for key, value := range s {
			if _, known := descriptions[key]; !known {
				p.Own[key] = value
			}
		}
	}
	return p
}

// AddPacked adds sign times each of p's counters to s. It skips those of a later build.
func (s Set) AddPacked(p Packed, sign int64) {
	for i, left := 0, p.BuiltIn; left != 0 && i < len(p.Values); i, left = i+1, left&(left-1) {
		if key := numbered[bits.TrailingZeros64(left)]; key.BuiltIn() {
			s[key] += sign * p.Values[i]
		}
	}
	for key, value := range p.Own {
		s[key] += sign * value
	}
}

// Unpack returns the set that was packed.
func (p Packed) Unpack() Set {
	s := Set{}
	s.AddPacked(p, 1)
	return s
}

// Get returns a built-in counter's value, or 0 if it is not there.
func (p Packed) Get(key Key) int64 {
	for i, left := 0, p.BuiltIn; left != 0 && i < len(p.Values); i, left = i+1, left&(left-1) {
		if numbered[bits.TrailingZeros64(left)] == key {
			return p.Values[i]
		}
	}
	return 0
}
