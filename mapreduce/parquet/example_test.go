package parquet_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/jsonl"
	"github.com/bobbin-mr/bobbin/mapreduce/parquet"
)

// A chain turns JSON into Parquet, keeps the orders of several items, and prints them.
func Example() {
	type Item struct{ Name string }
	type Order struct {
		ID    int64 `parquet:"order_id"`
		Note  *string
		Day   time.Time `parquet:"day,date"`
		Items []Item
	}
	keep := func(order Order, out *mapreduce.Emitter[mapreduce.None, Order]) error {
		out.Emit(mapreduce.None{}, order)
		return nil
	}
	keepLarge := func(order Order, out *mapreduce.Emitter[mapreduce.None, Order]) error {
		if len(order.Items) > 1 {
			out.Emit(mapreduce.None{}, order)
		}
		return nil
	}
	var job = mapreduce.Define("large",
		mapreduce.Map(parquet.Input[Order](), keepLarge).To(parquet.Output[Order]()))

	chain := mapreduce.Chain("orders", []*mapreduce.Job{
		mapreduce.Define("load", mapreduce.Map(jsonl.Input[Order](), keep).To(parquet.Output[Order]())),
		job,
		mapreduce.Define("show", mapreduce.Map(parquet.Input[Order](), keep).To(jsonl.Output[Order]())),
	})
	const orders = `{"ID": 1, "Day": "2027-01-02T10:00:00Z", "Items": [{"Name": "wool"}]}
{"ID": 2, "Day": "2027-01-03T11:00:00Z", "Items": [{"Name": "silk"}, {"Name": "flax"}]}`
	running, err := chain.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mapreduce.Settings), Stdin: strings.NewReader(orders), Stderr: io.Discard,
	})
	if err == nil {
		_, err = running.Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"ID":2,"Note":null,"Day":"2027-01-03T00:00:00Z","Items":[{"Name":"silk"},{"Name":"flax"}]}
}
