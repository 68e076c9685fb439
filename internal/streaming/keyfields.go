package streaming

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A keySpec is a range of a key, written as for the sort command: -k2.3,4nr.
type keySpec struct {
	// All count from 1. A lastField of 0 is the key's end, and a lastByte of 0 the field's.
	firstField, firstByte, lastField, lastByte int
	numeric, reverse                           bool
}

const maxSpecs = 1000

var specPattern = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// parseSpecs reads the options of the KeyFieldBased classes. Ignored are the words that Hadoop passes over.
func parseSpecs(options string) (specs []keySpec, ignored []string, err error) {
	global := keySpec{firstField: 1, firstByte: 1}
	for words := strings.Fields(options); len(words) > 0; words = words[1:] {
		word := words[0]
		text, isSpec := strings.CutPrefix(word, "-k")
		if word == "-n" || word == "-r" || word == "-nr" {
			global.numeric, global.reverse = global.numeric || word != "-r", global.reverse || word != "-n"
			continue
		} else if !isSpec {
			ignored = append(ignored, word)
			continue
		}
		if text == "" && len(words) > 1 {
			text, words = words[1], words[1:]
		}
		spec, ok := parseSpec(text)
		if specs = append(specs, spec); !ok || len(specs) > maxSpecs {
			return nil, nil, fmt.Errorf("-k%.40s is not one of up to %d of the form -kF[.C][nr][,F[.C][nr]], in which fields and bytes count from 1", text, maxSpecs)
		}
	}
	for i := range specs {
		if s := &specs[i]; !s.numeric && !s.reverse {
			s.numeric, s.reverse = global.numeric, global.reverse
		}
	}
	if len(specs) == 0 && (global.numeric || global.reverse) {
		specs = []keySpec{global}
	}
	return specs, ignored, nil
}

func parseSpec(text string) (keySpec, bool) {
	match := specPattern.FindStringSubmatch(text)
	if match == nil {
		return keySpec{}, false
	}
	number := func(i, fallback int) int {
		if n, err := strconv.Atoi(match[i]); err == nil {
			return n
		}
		return fallback
	}
	flags := match[3] + match[6]
	s := keySpec{number(1, 0), number(2, 1), number(4, 0), number(5, 0), strings.Contains(flags, "n"), strings.Contains(flags, "r")}
	return s, s.firstField > 0 && s.firstByte > 0
}

// fieldStart returns where field n, from 1, starts in text, or -1.
func fieldStart(text, separator string, n int) (at int) {
	for ; n > 1; n-- {
		i := strings.Index(text[at:], separator)
		if i < 0 {
			return -1
		}
		at += i + len(separator)
	}
	return at
}

// of returns the range of a key, and whether the key has it.
func (s keySpec) of(key, separator string) (string, bool) {
	start := fieldStart(key, separator, s.firstField)
	if start < 0 || s.firstByte > len(key)-start {
		return "", false
	}
	start += s.firstByte - 1
	end := len(key)
	if s.lastField > 0 && s.lastByte == 0 {
		if next := fieldStart(key, separator, s.lastField+1); next >= 0 {
			end = next - len(separator)
		}
	} else if s.lastField > 0 {
		if field := fieldStart(key, separator, s.lastField); field >= 0 {
			end = min(field+s.lastByte, end)
		}
	}
	return key[start:max(start, end)], true
}
