package conf

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A kind is a type of value.
type kind[T any] struct {
	accepts string
	parse   func(string) (T, error)
}

var (
	text    = kind[string]{"text", func(s string) (string, error) { return s, nil }}
	word    = kind[string]{"text", func(s string) (string, error) { return strings.TrimSpace(s), nil }}
	boolean = kind[bool]{"true or false", ParseBool}
	list    = kind[[]string]{"a comma-separated list", func(s string) (items []string, _ error) {
		for item := range strings.SplitSeq(s, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}}
)

// ParseBool reads a boolean as Hadoop writes them.
func ParseBool(s string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true":
		return true, nil
	case "false":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// ParseInt reads an integer as Hadoop writes them: decimal, or hexadecimal after 0x.
func ParseInt(s string) (int64, error) {
	s, base := strings.TrimSpace(s), 10
	if strings.HasPrefix(strings.ToLower(strings.TrimPrefix(s, "-")), "0x") {
		base = 0
	}
	n, err := strconv.ParseInt(s, base, 64)
	if err != nil || strings.Contains(s, "_") { // which Go allows after 0x
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

func integer[T int | int64](least, most T) kind[T] {
	accepts := fmt.Sprintf("a whole number from %d to %d", least, most)
	if int64(most) >= unlimited {
		accepts = fmt.Sprintf("a whole number from %d up", least)
	}
	return kind[T]{accepts, func(s string) (T, error) {
		n, err := ParseInt(s)
		if err != nil || n < int64(least) || n > int64(most) {
			return 0, errors.New("want " + accepts)
		}
		return T(n), nil
	}}
}

const unlimited = 1<<63 - 1

// Auto is the value of a number that was given as "auto".
const Auto = -1

func orAuto[T int | int64](number kind[T]) kind[T] {
	return kind[T]{number.accepts + ", or auto", func(s string) (T, error) {
		if strings.EqualFold(strings.TrimSpace(s), "auto") {
			return Auto, nil
		}
		n, err := number.parse(s)
		if err != nil {
			return 0, fmt.Errorf("%w, or auto", err)
		}
		return n, nil
	}}
}

func oneOf(choices ...string) kind[string] {
	accepts := strings.Join(choices[:len(choices)-1], ", ") + " or " + choices[len(choices)-1]
	return kind[string]{accepts, func(s string) (string, error) {
		if s = strings.ToLower(strings.TrimSpace(s)); !slices.Contains(choices, s) {
			return "", errors.New("want " + accepts)
		}
		return s, nil
	}}
}

// orUnset allows -1, which Hadoop's files use for "work it out".
func orUnset(number kind[int64]) kind[int64] {
	return kind[int64]{number.accepts + ", or -1", func(s string) (int64, error) {
		if n, err := ParseInt(s); err == nil && n == Auto {
			return Auto, nil
		}
		return number.parse(s)
	}}
}

var listenAddress = kind[string]{"host:port", func(s string) (string, error) {
	s = strings.TrimSpace(s)
	_, port, err := net.SplitHostPort(s)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", errors.New("want host:port")
	}
	return s, nil
}}

// addresses is a list of hosts, each with a port or else the one given.
func addresses(port int) kind[[]string] {
	accepts := "a comma-separated list of host or host:port (" + strconv.Itoa(port) + " if left out)"
	return kind[[]string]{accepts, func(s string) ([]string, error) {
		items, _ := list.parse(s)
		for i, item := range items {
			if _, _, err := net.SplitHostPort(item); err != nil {
				items[i] = net.JoinHostPort(strings.Trim(item, "[]"), strconv.Itoa(port))
			}
			host, _, _ := net.SplitHostPort(items[i]) // a failure shows below
			_, notIP := netip.ParseAddr(host)
			badHost := strings.Contains(host, ":") && notIP != nil || strings.Contains(host, "/") || strings.ContainsFunc(host, unicode.IsSpace)
			if _, err := listenAddress.parse(items[i]); err != nil || badHost {
				return nil, errors.New("want " + accepts)
			}
		}
		return items, nil
	}}
}

var fraction = kind[float64]{"a number from 0 to 1", func(s string) (float64, error) {
	if n, err := strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && n >= 0 && n <= 1 {
		return n, nil
	}
	return 0, errors.New("want a number from 0 to 1")
}}

func separator(least int) kind[string] {
	return kind[string]{"up to 1024 bytes of text", func(s string) (string, error) {
		if len(s) < least || len(s) > 1024 {
			return "", errors.New("want 1 to 1024 bytes of text")
		}
		return s, nil
	}}
}

// byteSize is a number of bytes as Hadoop writes them, which may end in k, m, g or t.
func byteSize(least, most int64) kind[int64] {
	accepts := fmt.Sprintf("a size from %d to %d bytes, such as 64M", least, most)
	return kind[int64]{accepts, func(s string) (int64, error) {
		s, shift := strings.ToLower(strings.TrimSpace(s)), 0
		if unit := strings.IndexAny("kmgt", s[max(len(s)-1, 0):]); unit >= 0 {
			s, shift = s[:len(s)-1], 10*(unit+1)
		}
		n, err := ParseInt(s)
		if err != nil || n < 0 || n > most>>shift || n<<shift < least {
			return 0, errors.New("want " + accepts)
		}
		return n << shift, nil
	}}
}

var minutes = kind[float64]{"a number of minutes", func(s string) (float64, error) {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil {
		return 0, errors.New("want a number of minutes")
	}
	return n, nil
}}
