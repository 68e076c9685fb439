// Jobs holds the programs that the tests run as a user's executable.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

var unixJobs []*mr.Job

func main() {
	mr.Main(slices.Concat([]*mr.Job{
		mr.Define("count", mr.Reduce(mr.Map(mr.Lines(), obey), mr.Sum), mr.About("Counts words, with no combiner.")),
		aside,
		mr.Define("stall", mr.Reduce(mr.Map(mr.Lines(), obey), stall), gate),
		mr.Define("dawdle", mr.ReducePartition(mr.Map(mr.Lines(), obey), dawdle)),
		mr.Define("keep", mr.MapSplit(mr.Lines(), keep)),
		mr.Define("hotkey", mr.Reduce(mr.Map(mr.Lines(), underOneKey), measure)),
	}, typedJobs, formatJobs, unixJobs)...)
}

// obey emits words, and fails where the input tells it to.
func obey(line mr.Line, out *mr.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		switch word {
		case "FAIL":
			return errors.New("told to fail")
		case "PANIC":
			panic("told to panic")
		case "EXIT":
			fmt.Fprintln(os.Stderr, "last words")
			os.Exit(3)
		case "SECRET":
			secret, _ := out.Task().Secret("PASSWORD")
			word = fmt.Sprint("a secret of ", len(secret), " bytes")
		case "ONCE", "DIFFERENTLY":
			first := os.Mkdir(out.Task().Settings().Get("marker"), 0o777) == nil
			if fmt.Fprintln(os.Stderr, "first:", first); first {
				return errors.New("the first failure")
			} else if word == "DIFFERENTLY" {
				return errors.New("a later failure")
			}
		case "RANDOM":
			word = rand.Text()
		}
		out.Emit(word, 1)
	}
	return nil
}

var gate = mr.NewFlag("stall.gate", "", "a file that is created on stalling; the same name with .open ends the stall")

// stall sums, and at the word STALL waits, deaf to cancellation, for its gate to open.
func stall(word mr.Group[string, int64], out *mr.Emitter[string, int64]) error {
	if path := gate.Get(out.Task().Settings()); word.Key == "STALL" {
		if err := await(path); err != nil {
			return err
		}
	}
	return mr.Sum(word, out)
}

func await(gate string) error {
	err := os.WriteFile(gate, nil, 0o666)
	for _, closed := os.Stat(gate + ".open"); closed != nil && err == nil; _, closed = os.Stat(gate + ".open") {
		time.Sleep(5 * time.Millisecond)
	}
	return err
}

// dawdle takes a while over each partition.
func dawdle(*mr.Task, iter.Seq[mr.Group[string, int64]], *mr.Emitter[string, int64]) error {
	time.Sleep(200 * time.Millisecond)
	return nil
}

// keep holds on to a few lines of each block.
func keep(_ *mr.Task, lines iter.Seq[mr.Line], out *mr.Emitter[string, mr.None]) error {
	var kept []string
	for line := range lines {
		if strings.HasSuffix(line.Text, "00") {
			kept = append(kept, line.Text)
		}
	}
	out.Emit(strconv.Itoa(len(kept)), mr.None{})
	return nil
}

func underOneKey(line mr.Line, out *mr.Emitter[mr.None, string]) error {
	out.Emit(mr.None{}, line.Text)
	return nil
}

func measure(all mr.Group[mr.None, string], out *mr.Emitter[int, int]) error {
	lines, bytes := 0, 0
	for line := range all.Values() {
		lines, bytes = lines+1, bytes+len(line)+1
	}
	out.Emit(lines, bytes)
	return nil
}
