//go:build linux

package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A table is the wide table: every row, at each size, beside its peers.
type table struct {
	sizes, peers, also []string
	everywhere         bool
	rounds             int
	patience           float64
	limit              time.Duration
	file               string

	figures figures
	// expected is what the first engine to finish a row at a size wrote.
	expected map[[2]string]summary
	programs map[string]string
}

// A peer is another engine. Those on the JVM are too slow to run at the large size by default.
type peer struct {
	name string
	jvm  bool
	job  func(b *bench, job string, first ...string) contender
}

var widePeers = []peer{
	{"ClickHouse", false, (*bench).clickHouse}, {"DuckDB", false, (*bench).duckDB}, {"Polars", false, (*bench).polars},
	{"GNU sort", false, func(*bench, string, ...string) contender { return gnuSort() }},
	{"Spark", true, (*bench).spark}, {"Hadoop", true, (*bench).hadoop},
}

func (p peer) flag() string { return strings.ToLower(strings.TrimPrefix(p.name, "GNU ")) }

// newTable declares the table's flags.
func newTable() *table {
	t := &table{expected: map[[2]string]summary{}, programs: map[string]string{}}
	listFlag(&t.sizes, "sizes", "the wide table's sizes", sizes, func(s size) string { return s.name }, true)
	listFlag(&t.peers, "peers", "its peers", widePeers, peer.flag, true)
	listFlag(&t.also, "also", "further ways to run each of its rows", ways[:anyRow], func(w way) string { return w.name }, false)
	flag.BoolVar(&t.everywhere, "everywhere", false, "run each peer on every row and size, to its end. Otherwise the fast peers run at the largest size,\n"+
		"and Spark and Hadoop at the usual one, on the rows whose goals name them")
	flag.IntVar(&t.rounds, "rounds", 0, "how often each engine runs; 0 is 3 times or more, but once for Spark, Hadoop and any run of over 15 s")
	flag.Float64Var(&t.patience, "patience", 1.1, "stop a fast peer once it has taken this many times as long as another")
	flag.DurationVar(&t.limit, "limit", 20*time.Minute, "stop any engine after this long")
	flag.StringVar(&t.file, "json", filepath.Join(".cache", "figures", time.Now().Format("2006-01-02-150405.json")), "the `file` for the wide table's figures")
	return t
}

// listFlag declares a flag that picks some of the choices: by default all, or none.
func listFlag[T any](picked *[]string, name, usage string, choices []T, nameOf func(T) string, byDefault bool) {
	var all []string
	for _, choice := range choices {
		all = append(all, nameOf(choice))
	}
	if byDefault {
		*picked = all
	}
	among := "all, none, or some of " + strings.Join(all, ",")
	flag.Func(name, usage+", a `list`: "+among, func(value string) error {
		var named bool
		if *picked, named = map[string][]string{"all": all, "none": nil}[value]; !named {
			*picked = strings.Split(value, ",")
		}
		if slices.ContainsFunc(*picked, func(s string) bool { return !slices.Contains(all, s) }) {
			return fmt.Errorf("give %s", among)
		}
		return nil
	})
}

func (t *table) suites() (all []suite) {
	for _, r := range rows {
		all = append(all, suite{"wide-" + r.name, func(b *bench) {
			t.measureRow(b, r)
			for _, w := range ways {
				if slices.Contains(t.also, w.name) {
					t.measureWay(b, r, w)
				}
			}
		}})
		for _, w := range ways {
			if r.everyWay {
				all = append(all, suite{"wide-" + r.name + "-" + w.name, func(b *bench) { t.measureWay(b, r, w) }})
			}
		}
	}
	return append(all, suite{"wide-1kb", t.tinyJobs})
}

func (t *table) chosenSizes() []size {
	return slices.DeleteFunc(slices.Clone(sizes), func(s size) bool { return !slices.Contains(t.sizes, s.name) })
}

// An entry is a contender in one of the table's races.
type entry struct {
	contender
	// fast marks a peer that matters only if it is the fastest.
	fast bool
	// watch, if set, is called before a run. What it returns is called after,
	// brings any output to the folder out, and gives the peak of other processes.
	watch func(out string) (finish func(succeeded bool) (peakMiB int64))
}

// program builds one of bench's programs, once.
func (t *table) program(b *bench, folder ...string) string {
	key := filepath.Join(folder...)
	if t.programs[key] == "" {
		t.programs[key] = b.build(append([]string{"bench"}, folder...)...)
	}
	return t.programs[key]
}

func (t *table) ours(b *bench, r row, options ...string) entry {
	job := r.job
	if r.own {
		job = append([]string{t.program(b, "jobs")}, job...)
	}
	return entry{contender: b.bobbin("Bobbin", 5, job[0], slices.Concat(job[1:], options)...)}
}

func (t *table) rivals(b *bench, r row, s size) (entries []entry) {
	chosen := t.chosenSizes()
	largest := chosen[len(chosen)-1]
	for _, p := range widePeers {
		job, renamed := r.except[p.name]
		if !renamed {
			job = r.peerJob[0]
		}
		due := s == largest
		if p.jvm {
			due = (s == usual || due && s == small) && (r.goal.spark > 0 || r.everyWay)
		}
		if job == "" || p.name == "GNU sort" && job != "sort" || !slices.Contains(t.peers, p.flag()) || !due && !t.everywhere {
			continue
		}
		c := p.job(b, job, r.peerJob[1:]...)
		entries = append(entries, entry{fast: !p.jvm, contender: contender{p.name, c.runs, func(in, out string) []string {
			if !p.jvm && must(os.Stat(in)).IsDir() {
				in += "/*"
			}
			// If memory runs out, the kernel should pick the peer.
			return append([]string{"choom", "-n", "1000", "--"}, c.command(in, out)...)
		}}})
	}
	return entries
}

func (t *table) measureRow(b *bench, r row) {
	for _, s := range t.chosenSizes() {
		t.race(b, r, "", s, b.dataset(r.input, s), append([]entry{t.ours(b, r)}, t.rivals(b, r, s)...)...)
		if r.control != nil && s != small {
			control := r
			control.name, control.about = "harmless", "Word count, harmless keys as long"
			t.baseline(b, control, *r.control, s)
		}
	}
	t.judge(b, r, way{})
}

// baseline runs a row in the plain way, unless that has been done.
func (t *table) baseline(b *bench, r row, d dataset, s size) {
	if t.figures.find(r.name, "", "Bobbin", s) == nil {
		t.race(b, r, "", s, b.dataset(d, s), t.ours(b, r))
	}
}

// race is raceBy for engines that may fail. The plain way's race also finds the floor.
func (t *table) race(b *bench, r row, way string, s size, in string, entries ...entry) {
	out, reading := filepath.Join(b.scratch, "out"), readAll(in) // which first brings it into memory
	found, times := make([]figure, len(entries)), make([][]time.Duration, len(entries))
	var floor, best time.Duration
	for round := range max(t.rounds, 5) {
		for i, e := range entries {
			f := &found[i]
			if f.Problem != "" || round >= t.runs(e, times[i]) {
				continue
			}
			limit := t.limit
			if e.fast && best > 0 && round == 0 && !t.everywhere {
				limit = min(limit, time.Duration(t.patience*float64(best)))
			}
			used, problem := e.try(in, out, limit)
			times[i], f.PeakMiB, f.Problem = append(times[i], used.took), max(f.PeakMiB, used.peakMiB), problem
			f.Busy += (used.cpu.Seconds()/used.took.Seconds() - f.Busy) / float64(round+1)
			if round > 0 || problem != "" {
				continue
			}
			if f.Problem = t.verify(b, r, s, e.name, out); f.Problem == "" && e.fast && (best == 0 || used.took < best) {
				best = used.took
			}
			if i == 0 && way == "" {
				floor = reading + rewrite(out)
			}
		}
	}
	check(os.RemoveAll(out))
	for i, e := range entries {
		if found[i].Problem != "" {
			times[i] = times[i][len(times[i])-1:]
		}
		found[i].Engine, found[i].Seconds = e.name, median(times[i]).Seconds()
	}
	if floor > 0 {
		found = append(found, figure{Engine: "Floor", Seconds: floor.Seconds()})
	}
	for _, f := range found {
		f.Row, f.Way, f.Size, f.Work = r.name, way, s.name, r.about
		t.figures = append(t.figures, f)
		fmt.Printf("| %s, %s | %s | %s | %s |\n", f.Work, s, f.Engine, f.time(), f.peak())
	}
	t.figures.save(t.file)
}

// runs is how often an entry should run, given its times so far.
func (t *table) runs(e entry, times []time.Duration) int {
	switch {
	case t.rounds > 0:
		return t.rounds
	case len(times) > 0 && times[0] < 15*time.Second:
		return min(e.runs, max(3, int(3*time.Second/times[0])))
	}
	return 1
}

var outOfMemory = regexp.MustCompile(`(?i)signal: killed|out ?of ?memory|memory.?limit.?exceeded|MemoryError|memory allocation of`)

// try runs an entry once, and says what went wrong, if anything did.
func (e entry) try(in, out string, limit time.Duration) (used usage, problem string) {
	check(os.RemoveAll(out))
	args, finish := e.command(in, out), func(bool) int64 { return 0 }
	syscall.Sync()
	if e.watch != nil {
		finish = e.watch(out)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	used, err := attempt(ctx, args, out)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		used.took, problem = limit, stopped
	case outOfMemory.MatchString(err.Error()):
		problem = "out of memory"
	default:
		problem = "failed"
	}
	if problem != "" && problem != stopped {
		log.Print(err)
	}
	used.peakMiB = max(used.peakMiB, finish(err == nil))
	return used, problem
}

// verify compares an output with the first that the row gave at this size.
func (t *table) verify(b *bench, r row, s size, engine, out string) (problem string) {
	digest, key := inOrder, [2]string{r.name, s.name}
	if r.unordered {
		digest = inAnyOrder
	}
	got := digest(out)
	if _, known := t.expected[key]; !known {
		t.expected[key] = got
	}
	if got.resembles(t.expected[key]) {
		return ""
	}
	b.target(fmt.Sprintf("%s, %s: the same output from %s", r.about, s, engine), false, "%+v, and not %+v", got, t.expected[key])
	return "wrong output"
}

// readAll returns how long one core takes to read a file, or a folder's files, from the page cache.
func readAll(in string) (took time.Duration) {
	buffer := make([]byte, 1<<18)
	for range 2 {
		start := time.Now()
		check(filepath.WalkDir(in, func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			file := must(os.Open(path))
			defer file.Close()
			_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, buffer) // which the wrappers make it use
			return err
		}))
		took = time.Since(start)
	}
	return took
}

// rewrite replaces an output, and returns how long one core takes to write and sync as many files of the same sizes.
func rewrite(out string) time.Duration {
	var lengths []int64
	eachPart(out, func(part *os.File) { lengths = append(lengths, must(part.Stat()).Size()) })
	check(os.RemoveAll(out))
	block := appendRecord(nil, seeded(), 1<<20)
	syscall.Sync()
	start := time.Now()
	for i, length := range lengths {
		writeFile(fmt.Sprint(out, "/part", i), func(w io.Writer) {
			for length > 0 {
				length -= int64(must(w.Write(block[:min(length, int64(len(block)))])))
			}
		})
	}
	eachPart(out, func(part *os.File) { check(part.Sync()) })
	return time.Since(start)
}
