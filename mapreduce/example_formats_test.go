package mapreduce_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

// pipe runs a job from a text to standard output.
func pipe(stage mapreduce.Stage, settings *mapreduce.Settings, text string) {
	running, err := mapreduce.Define("example", stage).Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: settings, Stdin: strings.NewReader(text), Stderr: io.Discard,
	})
	if err == nil {
		_, err = running.Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleCSV() {
	type Sale struct {
		Item  string
		Price float64 `csv:"unit price"`
		Count int
	}
	type Total struct {
		Item    string
		Revenue float64
	}
	revenue := func(sale Sale, out *mapreduce.Emitter[string, float64]) error {
		out.Emit(sale.Item, sale.Price*float64(sale.Count))
		return nil
	}
	total := func(group mapreduce.Group[string, float64], out *mapreduce.Emitter[mapreduce.None, Total]) error {
		row := Total{Item: group.Key}
		for value := range group.Values() {
			row.Revenue += value
		}
		out.Emit(mapreduce.None{}, row)
		return nil
	}
	stage := mapreduce.Reduce(mapreduce.Map(mapreduce.CSV[Sale](), revenue), total).To(mapreduce.CSVOutput[Total]())

	pipe(stage, new(mapreduce.Settings), "count,item,unit price\n2,wool,1.25\n1,\"silk, raw\",9\n4,wool,1\n")
	// Output:
	// Item,Revenue
	// "silk, raw",9
	// wool,6.5
}

// A format made of another, in a job that skips its bad records.
func ExampleParse() {
	numbers := mapreduce.Parse(mapreduce.Lines(), func(line mapreduce.Line) (int, error) {
		if strings.HasPrefix(line.Text, "#") {
			return 0, mapreduce.ErrNoRecord
		}
		return strconv.Atoi(line.Text)
	})

	stage := mapreduce.Map(numbers, func(n int, out *mapreduce.Emitter[int, int]) error {
		if n == 0 {
			return mapreduce.BadRecord(errors.New("it cannot be divided by"))
		}
		out.Emit(n, 60/n)
		return nil
	})
	settings := new(mapreduce.Settings)
	settings.Set("mapreduce.input.skip.bad.records", true)
	pipe(stage, settings, "# divisors\n4\nfive\n0\n6\n")
	// Output:
	// 4	15
	// 6	10
}

// Records that each follow a byte with their length.
func ExampleNewFormat() {
	counted := mapreduce.NewFormat(mapreduce.CutNever(), func(split *mapreduce.Split, yield func([]byte) bool) error {
		stream, err := split.Stream()
		if err != nil {
			return err
		}
		for r := bufio.NewReader(stream); ; {
			length, err := r.ReadByte()
			if errors.Is(err, io.EOF) {
				return nil
			}
			record := make([]byte, length)
			if err == nil {
				_, err = io.ReadFull(r, record)
			}
			if err != nil || !yield(record) {
				return err
			}
		}
	})

	pipe(mapreduce.Map(counted, func(record []byte, out *mapreduce.Emitter[string, int]) error {
		out.Emit(string(record), len(record))
		return nil
	}), new(mapreduce.Settings), "\x04warp\x07shuttle")
	// Output:
	// warp	4
	// shuttle	7
}
