//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// A contender is a way to do some work.
type contender struct {
	name string
	runs int
	// command returns the command line that writes the folder out.
	command func(in, out string) []string
}

// A result is a contender's median time, its highest peak, and what it wrote.
type result struct {
	name    string
	took    time.Duration
	peakMiB int64
	output  summary
}

func (r result) over(other result) float64 { return float64(r.took) / float64(other.took) }

func fastest(results ...result) result {
	return slices.MinFunc(results, func(a, b result) int { return cmp.Compare(a.took, b.took) })
}

// race is raceBy for word counts.
func (b *bench) race(work, in string, contenders ...contender) []result {
	return b.raceBy(summarize, work, in, contenders...)
}

// raceBy runs the contenders in turns, so that a slow spell of the machine falls
// on all of them, and checks that each did the work that the first did.
func (b *bench) raceBy(summarize func(out string) summary, work, in string, contenders ...contender) []result {
	results, times := make([]result, len(contenders)), make([][]time.Duration, len(contenders))
	out := filepath.Join(b.scratch, "out")
	for round, more := 0, true; more; round++ {
		more = false
		for i, c := range contenders {
			if round >= c.runs {
				continue
			}
			check(os.RemoveAll(out))
			took, peak := timed(c.command(in, out), out)
			times[i], results[i].peakMiB, more = append(times[i], took), max(results[i].peakMiB, peak), true
			if round == 0 {
				results[i].output = summarize(out)
			}
		}
	}
	for i, c := range contenders {
		r := &results[i]
		r.name, r.took = c.name, median(times[i])
		if !r.output.resembles(results[0].output) {
			log.Panicf("%s: %s wrote %+v, and %s wrote %+v", work, c.name, r.output, results[0].name, results[0].output)
		}
		fmt.Printf("| %s | %s | %s | %d MiB |\n", work, c.name, seconds(r.took), r.peakMiB)
	}
	return results
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// timed runs a command until its output is on disk.
func timed(args []string, out string) (took time.Duration, peakMiB int64) {
	syscall.Sync()
	used, err := attempt(context.Background(), args, out)
	check(err)
	return used.took, used.peakMiB
}

// A usage is what a command and its children took.
type usage struct {
	took, cpu time.Duration
	peakMiB   int64
}

// attempt is timed for a command that may fail.
func attempt(ctx context.Context, args []string, out string) (usage, error) {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.WaitDelay = 5 * time.Second
	start := time.Now()
	if log, err := command.CombinedOutput(); err != nil {
		return usage{took: time.Since(start)}, fmt.Errorf("%q: %w\n%s", args, err, log[max(len(log)-4000, 0):])
	}
	eachPart(out, func(part *os.File) { check(part.Sync()) })
	state := command.ProcessState
	return usage{time.Since(start), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss >> 10}, nil
}

func eachPart(out string, visit func(*os.File)) {
	for _, name := range append(must(filepath.Glob(filepath.Join(out, "part*"))), must(filepath.Glob(filepath.Join(out, "*", "part*")))...) {
		part := must(os.Open(name))
		visit(part)
		check(part.Close())
	}
}

// A summary describes an output.
type summary struct {
	distinct, total int64
	checksum        uint32
	// exact says that every engine must give the same.
	exact bool
}

// summarize sums up lines of a word, a tab and a count.
func summarize(out string) (s summary) {
	eachPart(out, func(part *os.File) {
		lines := bufio.NewScanner(part)
		for lines.Buffer(nil, 1<<26); lines.Scan(); s.distinct++ {
			line := lines.Bytes()
			s.total += must(strconv.ParseInt(string(line[bytes.LastIndexByte(line, '\t')+1:]), 10, 64))
			s.checksum = crc32.Update(s.checksum, crc32.IEEETable, line)
		}
		check(lines.Err())
	})
	return s
}

// resembles allows for the few control characters and stray bytes that engines treat differently.
func (s summary) resembles(other summary) bool {
	near := func(a, b int64) bool { return math.Abs(float64(a-b)) <= 1e-4*float64(b) }
	return s.total > 0 && near(s.distinct, other.distinct) && near(s.total, other.total) && (!s.exact || s == other)
}
