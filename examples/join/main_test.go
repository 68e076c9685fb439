package main

import (
	"testing"

	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

func TestOrdersGetTheirCustomersName(t *testing.T) {
	result, err := mrtest.Try(t.Context(), job, mrtest.Case{Inputs: []string{
		"2,North Mill\n1,Dye Works\n3,Idle Loom\n",
		"o1,2,10\no2,1,2.5\no3,9,1\no4,2,7\n",
	}})
	if want := "Dye Works\to2\t2.5\nNorth Mill\to1\t10.0\nNorth Mill\to4\t7.0\n"; err != nil || result.Text() != want {
		t.Errorf("got %q, %v; want %q", result.Text(), err, want)
	}
	if got := result.Counters.Get("join", "orders with no customer"); got != 1 {
		t.Errorf("counted %d orders with no customer, want 1", got)
	}
}
