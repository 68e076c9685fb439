// Package pi estimates π from the share of evenly scattered points that fall in a circle.
package pi

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"math/bits"

	"github.com/bobbin-mr/bobbin/jobclient"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

var (
	maps    = mapreduce.NewFlag("pi.maps", 0, "the `number` of map tasks")
	samples = mapreduce.NewFlag("pi.samples", 0, "the `number` of points that each tests")
)

// Job has no input and no output. Its result is in its counters.
var Job = mapreduce.Define("pi", mapreduce.Map(mapreduce.Range(tasks), throw),
	mapreduce.About("Estimates pi by the quasi-Monte Carlo method."),
	maps, samples, mapreduce.Arguments("MAPS SAMPLES"), mapreduce.Report(report),
	mapreduce.Check(func(settings *mapreduce.Settings) error {
		if m, s := maps.Get(settings), samples.Get(settings); m < 1 || s < 1 || int64(s) > lastPoint/int64(m) {
			return errors.New("MAPS and SAMPLES must be at least 1, and their product at most 10^18")
		}
		return nil
	}))

const lastPoint = 1e18

func tasks(settings *mapreduce.Settings) (int64, int, error) {
	return int64(maps.Get(settings)), maps.Get(settings), nil
}

// throw tests one task's points of the Halton sequence. A point's x and y are the
// digits of its number, in bases 2 and 3, mirrored about the point.
func throw(task int64, out *mapreduce.Emitter[mapreduce.None, mapreduce.None]) error {
	count, inside := uint64(samples.Get(out.Task().Settings())), int64(0)
	first := uint64(task)*count + 1
	y := mirror3(first)
	for n := first; n < first+count; n++ {
		dx, dy := float64(bits.Reverse64(n)>>1)/math.MaxInt64-0.5, float64(y)/whole3-0.5
		if float64(dx*dx)+float64(dy*dy) <= 0.25 { // the conversions forbid a fused multiply, which rounds otherwise
			inside++
		}
		// Adding one to the mirrored number carries downwards.
		place := int64(whole3 / 3)
		for ; y >= 2*place; place /= 3 {
			y -= 2 * place
		}
		if y += place; n%(1<<20) == 0 {
			if out.Task().Progress(); out.Task().Context().Err() != nil {
				return nil
			}
		}
	}
	out.Task().Count("pi", "inside", inside)
	return nil
}

// whole3 is 3^39, which stands for one.
const whole3 = 4052555153018976267

func mirror3(n uint64) (y int64) {
	for place := int64(whole3 / 3); n > 0; n, place = n/3, place/3 {
		y += int64(n%3) * place
	}
	return y
}

func report(stdout io.Writer, settings *mapreduce.Settings, counters jobclient.Counters) error {
	m, s := int64(maps.Get(settings)), int64(samples.Get(settings))
	_, err := fmt.Fprintf(stdout, "Number of Maps  = %d\nSamples per Map = %d\nEstimated value of Pi is %s\n",
		m, s, big.NewRat(4*counters.Get("pi", "inside"), m*s).FloatString(20))
	return err
}
