package main

import (
	"testing"

	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

func TestBestOfEverySplitWithTiesByWord(t *testing.T) {
	result, err := mrtest.Try(t.Context(), top, mrtest.Case{
		Inputs:   []string{"a\t1\nb\t7\nc\t3\nd\t3\ne\t2\n", "f\t3\ng\t12\n"},
		Settings: map[string]any{"topten.n": 3, "mapreduce.job.reduces": 5},
	})
	if want := "g\t12\nb\t7\nc\t3\n"; err != nil || result.Text() != want {
		t.Errorf("got %q, %v; want %q", result.Text(), err, want)
	}
}
