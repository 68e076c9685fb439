package main

import (
	"testing"

	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
)

func TestReadingsComeInOrderOfTime(t *testing.T) {
	got := mrtest.Run(t, job,
		"south 2027-01-02T09:00:00Z 3\nnorth 2027-01-02T12:00:00+01:00 16\n",
		"north 2027-01-02T11:30:00Z 15\nnorth 2027-01-02T10:00:00Z 14.5\n")
	want := "north\t2027-01-02T10:00:00Z\t14.5\t0.0\n" +
		"north\t2027-01-02T11:00:00Z\t16.0\t1.5\n" +
		"north\t2027-01-02T11:30:00Z\t15.0\t-1.0\n" +
		"south\t2027-01-02T09:00:00Z\t3.0\t0.0\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
