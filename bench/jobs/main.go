// Jobs holds the benchmark's jobs that are not built in, written as a user would write them.
package main

import (
	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/jsonl"
	"github.com/bobbin-mr/bobbin/mapreduce/parquet"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

type customer struct {
	Customer   int64
	Name, City string
}

type order struct{ ID, Customer, Cents int64 }

// A side is a customer's row, or else an order's.
type side struct {
	Name, City string
	ID, Cents  int64
}

var join = mapreduce.Define("join", mapreduce.Reduce(mapreduce.Union(
	mapreduce.Map(mapreduce.CSV[customer]().Named("CUSTOMERS"), func(c customer, out *mapreduce.Emitter[int64, side]) error {
		out.Emit(c.Customer, side{Name: c.Name, City: c.City})
		return nil
	}),
	mapreduce.Map(mapreduce.CSV[order]().Named("ORDERS"), func(o order, out *mapreduce.Emitter[int64, side]) error {
		out.Emit(o.Customer, side{ID: o.ID, Cents: o.Cents})
		return nil
	}),
), func(rows mapreduce.Group[int64, side], out *mapreduce.Emitter[int64, side]) error {
	var known side
	for row := range rows.Values() {
		if row.Name != "" {
			known = row
		} else if known.Name != "" {
			out.Emit(rows.Key, side{known.Name, known.City, row.ID, row.Cents})
		}
	}
	return nil
}))

type sale struct {
	Region, Product, Day string
	Cents                int64
}

type market struct{ Region, Product, Day string }

type total struct{ Orders, Cents int64 }

func add(a, b total) total { return total{a.Orders + b.Orders, a.Cents + b.Cents} }

var group = mapreduce.Define("group", mapreduce.Reduce(
	mapreduce.Map(mapreduce.CSV[sale](), func(s sale, out *mapreduce.Emitter[market, total]) error {
		out.Emit(market{s.Region, s.Product, s.Day}, total{1, s.Cents})
		return nil
	}).Combine(add), sum))

func sum[K any](totals mapreduce.Group[K, total], out *mapreduce.Emitter[K, total]) error {
	var all total
	for t := range totals.Values() {
		all = add(all, t)
	}
	out.Emit(totals.Key, all)
	return nil
}

type payment struct {
	Customer int64 `json:"customer" parquet:"customer"`
	Cents    int64 `json:"cents" parquet:"cents"`
}

// spending adds up each customer's orders.
func spending(name string, format mapreduce.Format[payment]) *mapreduce.Job {
	return mapreduce.Define(name, mapreduce.Reduce(mapreduce.Map(format, func(p payment, out *mapreduce.Emitter[int64, total]) error {
		out.Emit(p.Customer, total{1, p.Cents})
		return nil
	}).Combine(add), sum))
}

func words(line mapreduce.Line, out *mapreduce.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		out.Emit(word, 1)
	}
	return nil
}

var (
	wordCount  = mapreduce.Define("wordcount", mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), words).Combine(mapreduce.Add), mapreduce.Sum))
	uncombined = mapreduce.Define("uncombined", mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), words), mapreduce.Sum))
)

// byKey sorts lines by what precedes their tab.
var byKey = mapreduce.Define("sort", mapreduce.Reduce(
	mapreduce.Map(mapreduce.KeyValueLines(), func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, string]) error {
		out.Emit(line.Key, line.Value)
		return nil
	}), mapreduce.Identity))

func main() {
	mapreduce.Main(join, group, wordCount, uncombined, byKey,
		spending("csv", mapreduce.CSV[payment]()), spending("jsonl", jsonl.Input[payment]()), spending("parquet", parquet.Input[payment]()))
}
