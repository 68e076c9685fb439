package jsonl

import (
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

type event struct {
	User  string         `json:"user"`
	N     int8           `json:"n,omitempty"`
	Big   uint64         `json:"big,omitempty"`
	F     float64        `json:"f,omitempty"`
	At    time.Time      `json:"at,omitzero"`
	Tags  []string       `json:"tags,omitempty"`
	More  map[string]any `json:"more,omitempty"`
	Inner *event         `json:"inner,omitempty"`
}

func copying[R any]() *mapreduce.Job {
	return mapreduce.Define("copy", mapreduce.Map(Input[R](), func(record R, out *mapreduce.Emitter[mapreduce.None, R]) error {
		out.Emit(mapreduce.None{}, record)
		return nil
	}).To(Output[R]()))
}

func TestLinesAsPeopleSaveThem(t *testing.T) {
	const first, second = `{"user":"<纺>","big":18446744073709551615,"tags":["a\nb"]}`, `{"user":"b"}`
	for _, text := range []string{
		first + "\n" + second, "\ufeff" + first + "\r\n\r\n \t\n\ufeff" + second + "\r\n\n\x1a", " " + first + " \n" + `{"other":[{}],"USER":"\u0062"}`,
	} {
		testkit.Equal(t, mrtest.Run(t, copying[event](), text), first+"\n"+second+"\n")
	}
	testkit.Equal(t, mrtest.Run(t, copying[json.RawMessage](), "null\n[1, 2]\n"), "null\n[1,2]\n")
}

func TestIntegersAsPandasWritesThem(t *testing.T) {
	testkit.Equal(t, mrtest.Run(t, copying[event](), `{"user":"\" 1.0,","n":-2.0,"big": 30.00 ,"f":1.05,"inner":{"user":"\\","n":0.0}}`),
		`{"user":"\" 1.0,","n":-2,"big":30,"f":1.05,"inner":{"user":"\\"}}`+"\n")
	testkit.Equal(t, mrtest.Run(t, copying[[]*int](), "[1.0,null,2.0]"), "[1,null,2]\n")
	for _, line := range []string{`{"n":2.5}`, `{"n":2.05}`, `{"n":2.}`, `{"n":.0}`, `{"n":300.0}`, `{"f":1.5.0}`, `{"f":1e2.0}`, `{"user":2.0}`} {
		_, err := mrtest.Try(t.Context(), copying[event](), mrtest.Case{Inputs: []string{line}})
		testkit.Fails(t, err, "bad record")
	}
}

func TestBadLinesNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`{"user":"a`: "unexpected end", `{"n":300}`: "event.n of type int8", `{"user":"a"}{"user":"b"}`: "after top-level value", `{"other":tru}`: "invalid character",
		"null": "null is no jsonl.event", "[": "jq -c '.[]'", `[{"user":"a"}]`: "jq -c '.[]'", "{": "whole on its line", `{"user":"a"},`: "no comma",
		"{\"user\":\"\xb7\"}": "mapreduce.input.encoding", `{"more":{"a":` + strings.Repeat("[", 20_000): "depth", "\u00a0": "invalid character",
	} {
		_, err := mrtest.Try(t.Context(), copying[event](), mrtest.Case{Inputs: []string{"{}\n\n" + line}})
		testkit.Fails(t, err, "1.txt at line 3", "bad record", want)
	}
}

func TestWhatJSONCannotHoldIsRefused(t *testing.T) {
	testkit.Fails(t, copying[struct{ Rows []struct{ user string } }]().Err(), "leave out the field user")
	testkit.Fails(t, copying[map[float64]int]().Err(), "keys are text")
	testkit.Fails(t, Output[[]func()]().Err, "cannot hold a func()")
	_, err := newAppender[event]()(nil, nil, &event{User: "\xff"})
	testkit.Fails(t, err, "not UTF-8")
	_, err = newAppender[event]()(nil, nil, &event{F: math.NaN()})
	testkit.Fails(t, err, "NaN")
}

// checkAgainstGo holds a line to be read as encoding/json reads it, and written so that it reads that back.
func checkAgainstGo(t testkit.T, line string) {
	got, err := newParser[event]()(mapreduce.Line{Text: line})
	if errors.Is(err, mapreduce.ErrNoRecord) || !utf8.ValidString(line) || !strings.HasPrefix(line, "{") {
		return
	}
	var want, back event
	refusal := json.Unmarshal([]byte(line), &want)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](refusal); wrongType {
		want = event{}
		refusal = json.Unmarshal(trimWholeNumbers(line), &want)
	}
	if (err == nil) != (refusal == nil) {
		t.Fatalf("%q: the error is %v, and that of encoding/json %v", line, err, refusal)
	}
	if err == nil {
		testkit.Equal(t, got, want)
		if written, err := newAppender[event]()(nil, nil, &got); err == nil || got.At.IsZero() { // not every zone that is read can be written
			testkit.Must(t, errors.Join(err, json.Unmarshal(written, &back)))
			testkit.Equal(t, back, want)
		}
	}
}

const sample = `{"user":"a\u00e9\ud83e\uddf5\"","n":-12,"big":7,"f":1.5e3,"at":"2027-01-02T03:04:05+01:00","skipped":[1.0,{"x":"\n"},null,true],"tags":["x"],"more":{"k":[2]},"inner":{"n":1}}`

func TestDamagedLinesAreJudgedAsByGosDecoder(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		for range 20 {
			at := rapid.IntRange(1, len(sample)-1).Draw(t, "at")
			patch := rapid.SampledFrom([]string{"", `"`, `\`, "0", "9", "-", ".", "e", ",", ":", "{", "}", "[", "]", " ", "\x00", "\t", "u"}).Draw(t, "patch")
			checkAgainstGo(t, sample[:at]+patch+sample[at+rapid.IntRange(0, 1).Draw(t, "cut"):])
		}
	})
}

func FuzzLine(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, line string) { checkAgainstGo(t, line) })
}
