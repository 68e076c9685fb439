// Jobs holds the benchmark's jobs that are not built in, written as a user would write them.
package main

import "github.com/bobbin-mr/bobbin/mapreduce"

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
	}).Combine(add),
	func(totals mapreduce.Group[market, total], out *mapreduce.Emitter[market, total]) error {
		var sum total
		for t := range totals.Values() {
			sum = add(sum, t)
		}
		out.Emit(totals.Key, sum)
		return nil
	}))

func main() { mapreduce.Main(join, group) }
