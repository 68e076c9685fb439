// Join gives each order the name of its customer. It shows two inputs, each with
// its own mapper, struct values and counters.
//
//	bobbin jar ./examples/join CUSTOMERS ORDERS OUT
//
// A customer is a line "id,name", and an order a line "id,customer,amount".
package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

type order struct {
	ID     string
	Amount float64
}

// A row is from one input or the other.
type row struct {
	Name  string
	Order *order
}

var job = mapreduce.Define("join", mapreduce.Reduce(mapreduce.Union(
	mapreduce.Map(mapreduce.Lines().Named("CUSTOMERS"), customers),
	mapreduce.Map(mapreduce.Lines().Named("ORDERS"), orders),
), join))

func customers(line mapreduce.Line, out *mapreduce.Emitter[string, row]) error {
	id, name, ok := strings.Cut(line.Text, ",")
	if ok {
		out.Emit(id, row{Name: name})
	} else if line.Text != "" {
		return errors.New("want id,name")
	}
	return nil
}

func orders(line mapreduce.Line, out *mapreduce.Emitter[string, row]) error {
	if line.Text == "" {
		return nil
	}
	fields := strings.Split(line.Text, ",")
	if len(fields) != 3 {
		return errors.New("want id,customer,amount")
	}
	amount, err := strconv.ParseFloat(fields[2], 64)
	if err != nil {
		return err
	}
	out.Emit(fields[1], row{Order: &order{fields[0], amount}})
	return nil
}

// join holds no orders in memory: values come in input order, so the customer is first.
func join(customer mapreduce.Group[string, row], out *mapreduce.Emitter[string, order]) error {
	name, known := "", false
	for row := range customer.Values() {
		switch {
		case row.Order == nil:
			name, known = row.Name, true
		case known:
			out.Emit(name, *row.Order)
		default:
			out.Task().Count("join", "orders with no customer", 1)
		}
	}
	return nil
}

func main() { mapreduce.Main(job) }
