// Topten lists the most frequent words. It shows a driver of one's own, which
// chains two jobs, and mappers and reducers that keep state.
//
//	bobbin jar ./examples/topten [-n 10] IN... OUT
package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"iter"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-mr/bobbin/apps/wordcount"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// A ranked word sorts before the less frequent ones.
type ranked struct {
	Count int64 `mapreduce:"desc"`
	Word  string
}

var limit = mapreduce.NewFlag("topten.n", 10, "how many words to list")

// top reads word count's output. One reducer must see every candidate.
var top = mapreduce.Define("topten",
	mapreduce.ReducePartition(mapreduce.MapSplit(mapreduce.Lines(), candidates), first),
	limit, mapreduce.Fixed("mapreduce.job.reduces", 1))

// candidates emits only its split's best words, once it has seen them all.
func candidates(task *mapreduce.Task, lines iter.Seq[mapreduce.Line], out *mapreduce.Emitter[ranked, mapreduce.None]) error {
	n := limit.Get(task.Settings())
	var best []ranked
	for line := range lines {
		word, digits, _ := strings.Cut(line.Text, "\t")
		count, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			return err
		}
		at, _ := slices.BinarySearchFunc(best, ranked{count, word}, func(a, b ranked) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Word, b.Word))
		})
		if at < n {
			best = slices.Insert(best[:min(len(best), n-1)], at, ranked{count, strings.Clone(word)})
		}
	}
	for _, candidate := range best {
		out.Emit(candidate, mapreduce.None{})
	}
	return nil
}

// first stops once it has enough: the keys come in order, the best first.
func first(task *mapreduce.Task, groups iter.Seq[mapreduce.Group[ranked, mapreduce.None]], out *mapreduce.Emitter[string, int64]) error {
	left := limit.Get(task.Settings())
	for group := range groups {
		out.Emit(group.Key.Word, group.Key.Count)
		if left--; left == 0 {
			break
		}
	}
	return nil
}

func main() {
	mapreduce.ServeIfTask(wordcount.Job, top) // so that it can run on a cluster too
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "topten:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("topten", flag.ExitOnError)
	n := flags.Int("n", 10, "how many words to list")
	settings, paths, err := mapreduce.ParseArgs(flags, args)
	if err != nil {
		return err
	}
	if len(paths) < 2 {
		return errors.New("usage: topten [-n 10] IN... OUT")
	}
	settings.Set("topten.n", *n)
	inputs, output := paths[:len(paths)-1], paths[len(paths)-1]
	// The second job would refuse an output that exists, but only after the first has run.
	overwrite, _ := settings.Bool("mapreduce.output.overwrite", false)
	if exists, err := mapreduce.Exists(settings, output); err != nil || exists && !overwrite {
		return cmp.Or(err, fmt.Errorf("%s already exists; pass -overwrite to replace it", output))
	}

	counts := filepath.Join(filepath.Dir(output), "_counts-"+rand.Text())
	defer func() { err = errors.Join(err, mapreduce.Delete(settings, counts)) }()
	counting, err := wordcount.Job.Submit(ctx, mapreduce.Config{Inputs: inputs, Output: counts, Settings: settings})
	if err != nil {
		return err
	}
	counters, err := counting.Watch()
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "distinct words:", counters.Get("Map-Reduce Framework", "Reduce output records"))

	ranking, err := top.Submit(ctx, mapreduce.Config{Inputs: []string{counts}, Output: output, Settings: settings})
	if err != nil {
		return err
	}
	_, err = ranking.Wait()
	return err
}
