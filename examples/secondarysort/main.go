// Secondarysort gives each sensor's readings in order of time, with the change
// since the one before. It shows a struct key that is grouped by its first field.
//
//	bobbin jar ./examples/secondarysort IN... OUT
//
// A reading is a line such as "north 2027-01-02T10:00:00Z 14.5".
package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

type reading struct {
	Sensor string
	At     time.Time
}

type change struct{ Value, By float64 }

var job = mapreduce.Define("secondarysort",
	mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(), parse).GroupBy(1), changes))

func parse(line mapreduce.Line, out *mapreduce.Emitter[reading, float64]) error {
	fields := strings.Fields(line.Text)
	if len(fields) == 0 {
		return nil
	}
	if len(fields) != 3 {
		return errors.New("want a sensor, a time and a value")
	}
	at, timeErr := time.Parse(time.RFC3339, fields[1])
	value, valueErr := strconv.ParseFloat(fields[2], 64)
	if err := errors.Join(timeErr, valueErr); err != nil {
		return err
	}
	out.Emit(reading{fields[0], at}, value)
	return nil
}

// changes gets all of a sensor's readings, which the shuffle has sorted by time.
func changes(sensor mapreduce.Group[reading, float64], out *mapreduce.Emitter[reading, change]) error {
	previous, first := 0.0, true
	for key, value := range sensor.All() {
		if first {
			previous, first = value, false
		}
		out.Emit(key, change{value, value - previous})
		previous = value
	}
	return nil
}

func main() { mapreduce.Main(job) }
