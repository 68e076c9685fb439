//go:build linux

package main

import (
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestTheFastestPeerIsOneThatFinishedAtTheLargestSize(t *testing.T) {
	all := figures{
		{Row: "r", Size: "usual", Engine: "Bobbin", Seconds: 1},
		{Row: "r", Size: "usual", Engine: "Spark", Seconds: 3},
		{Row: "r", Size: "large", Engine: "Bobbin", Seconds: 10},
		{Row: "r", Size: "large", Engine: "ClickHouse", Seconds: 1, Problem: "out of memory"},
		{Row: "r", Size: "large", Engine: "DuckDB", Seconds: 8},
		{Row: "r", Size: "large", Engine: "Polars", Seconds: 5},
		{Row: "r", Way: "s3", Size: "large", Engine: "Bobbin", Seconds: 1, Problem: "failed"},
	}
	testkit.Equal(t, all.against("r", "", "").String(), "0.50x Polars, at 1 GB")
	testkit.Equal(t, all.against("r", "", "Spark").String(), "3.00x Spark, at 100 MB")
	testkit.Equal(t, all.against("r", "", "Hadoop").String(), "")
	testkit.Equal(t, all.against("r", "s3", "").speed(), 0)
	testkit.Equal(t, all.tenTimes("r", ""), 10)
}
