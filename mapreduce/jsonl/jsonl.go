// Package jsonl reads and writes JSON Lines: one JSON value on each line.
//
// Values map to Go types as they do in [encoding/json], with the same tags. The work is
// done by github.com/goccy/go-json, which takes far less time over it and lets strings
// point into the input. It is a package apart so that other jobs do not link that.
package jsonl

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/view"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// Input makes a record of each line that is not blank. Keys that R lacks are passed over,
// and fields that a line lacks are zero. A line that is not one value of R's type is a bad record.
// An integer field also takes 2.0, which is how pandas writes a column of integers that has gaps.
func Input[R any]() mapreduce.Format[R] {
	if err := check(reflect.TypeFor[R](), unmarshalers, map[reflect.Type]bool{}); err != nil {
		return mapreduce.InvalidFormat[R](err)
	}
	return mapreduce.ParseWith(mapreduce.Lines(), func(*mapreduce.Task) (func(mapreduce.Line) (R, error), error) {
		return newParser[R](), nil
	})
}

func newParser[R any]() func(mapreduce.Line) (R, error) {
	record, options := new(R), []json.DecodeOptionFunc{json.DecodeNoCopyString()}
	kind := reflect.TypeFor[R]().Kind()
	takesNull := kind == reflect.Pointer || kind == reflect.Interface || reflect.TypeFor[R]() == reflect.TypeFor[json.RawMessage]()
	return func(line mapreduce.Line) (zero R, _ error) {
		text := line.Text
		if text == "" || text[0] != '{' {
			// Files that have been joined have byte-order marks within.
			switch text = strings.Trim(strings.TrimPrefix(text, "\ufeff"), " \t\r\n\x1a"); {
			case text == "":
				return zero, mapreduce.ErrNoRecord
			case text == "null" && !takesNull:
				return zero, fmt.Errorf("null is no %T", zero)
			}
		}
		if !utf8.ValidString(text) { // decoding would make different bytes alike
			return zero, fmt.Errorf("it is not UTF-8; if the file has another encoding, name that in %s", conf.InputEncoding.Name)
		}
		*record = zero
		err := json.UnmarshalWithOption(view.Bytes(text), record, options...)
		if err != nil && strings.Contains(text, ".0") {
			*record = zero
			err = json.UnmarshalWithOption(trimWholeNumbers(text), record, options...)
		}
		if err != nil {
			return zero, explain(text, err)
		}
		return *record, nil
	}
}

// trimWholeNumbers returns a line with 2 for each 2.0 that is not in a string.
func trimWholeNumbers(text string) []byte {
	trimmed := make([]byte, 0, len(text))
	for start, i, quoted := 0, 0, false; i <= len(text); i++ {
		switch {
		case i == len(text) || !quoted && strings.IndexByte(",:[]} \t\r\n", text[i]) >= 0:
			token := text[start:i]
			if whole, fraction, _ := strings.Cut(token, "."); isWhole(whole, fraction) {
				token = whole
			}
			trimmed, start = append(append(trimmed, token...), text[i:min(i+1, len(text))]...), i+1
		case text[i] == '"':
			quoted = !quoted
		case text[i] == '\\' && i+1 < len(text):
			i++
		}
	}
	return trimmed
}

func isWhole(whole, fraction string) bool {
	return whole != "" && fraction != "" && strings.Trim(whole, "-0123456789") == "" && strings.Trim(fraction, "0") == ""
}

// explain recognizes files that are JSON and not JSON Lines.
func explain(text string, err error) error {
	text = strings.Trim(text, " \t\r\n")
	wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case text[0] == '[' && (!ok || wrongType.Field == "" && wrongType.Value == "array"):
		return fmt.Errorf("%w; if the file is one array, put each of its values on a line, as jq -c '.[]' does", err)
	case !ok && strings.ContainsAny(text[len(text)-1:], "{[,"):
		return fmt.Errorf("%w; each value must be whole on its line, with no comma after it, as jq -c writes them", err)
	}
	return err
}

// Output writes each value as a line, in files that end in .jsonl.
func Output[R any]() mapreduce.Output[mapreduce.None, R] {
	return mapreduce.Output[mapreduce.None, R]{
		Suffix: ".jsonl", Err: check(reflect.TypeFor[R](), marshalers, map[reflect.Type]bool{}),
		Appender: func(*mapreduce.Task) (mapreduce.Appender[mapreduce.None, R], error) { return newAppender[R](), nil },
	}
}

func newAppender[R any]() mapreduce.Appender[mapreduce.None, R] {
	var line bytes.Buffer
	encoder, options := json.NewEncoder(&line), []json.EncodeOptionFunc{json.DisableNormalizeUTF8()}
	encoder.SetEscapeHTML(false)
	return func(b []byte, _ *mapreduce.None, record *R) ([]byte, error) {
		line.Reset()
		if err := encoder.EncodeWithOption(record, options...); err != nil {
			return nil, err
		}
		if !utf8.Valid(line.Bytes()) {
			return nil, fmt.Errorf("JSON cannot hold %.200q, which is not UTF-8; use a []byte, or strings.ToValidUTF8", line.Bytes())
		}
		return append(b, line.Bytes()...), nil
	}
}
