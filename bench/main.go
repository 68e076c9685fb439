//go:build linux

// Bench times Bobbin beside other engines, and prints Markdown tables. Run it
// with "make bench"; docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

type suite struct {
	name string
	run  func(*bench)
}

var suites = []suite{
	{"prose", prose}, {"source", source}, {"files", smallFiles}, {"start", startUp},
	{"sort", sortLines}, {"tera", teraSort}, {"tables", tables}, {"sessions", sessions}, {"streaming", streaming},
	{"cluster-small", smallJobs}, {"cluster-large", largeJob}, {"cluster-containers", containers}, {"cluster-idle", idleDaemons},
	{"status", status}, {"storage", remoteStorage}, {"gossip", gossiping},
	{"scale-core", scaleCore}, {"scale-cluster", scaleCluster},
}

// A bench is one run of the benchmark, from the top of the repository.
type bench struct {
	root, scratch string
	targets       []string
}

func main() {
	only := flag.String("run", "", "run only the suites that this `regexp` matches")
	chart := flag.String("chart", "", "run nothing, and draw this SVG `file` from the wide table's JSON files, which follow")
	wide := newTable()
	flag.Parse()
	if *chart != "" {
		drawChart(*chart, flag.Args())
		return
	}
	b := &bench{root: must(os.Getwd())}
	b.scratch = b.path(".cache", "bench")
	check(os.RemoveAll(b.scratch))
	check(os.MkdirAll(b.scratch, 0o777))
	check(os.Setenv("BOBBIN_CONF_DIR", b.scratch)) // which has no site files

	fmt.Printf("%d cores, %s/%s\n\n| Work | Engine | Time | Peak RSS |\n|---|---|---|---|\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, s := range append(suites, wide.suites()...) {
		if must(regexp.MatchString(*only, s.name)) {
			s.run(b)
		}
	}
	wide.print()
	fmt.Printf("\n| Target | Measured | |\n|---|---|---|\n%s", strings.Join(b.targets, ""))
	check(os.RemoveAll(b.scratch))
}

func (b *bench) path(names ...string) string { return filepath.Join(b.root, filepath.Join(names...)) }

func (b *bench) input(name string) string { return b.path(".cache", "inputs", name) }

// target records how a measurement compares with what it should reach.
func (b *bench) target(goal string, met bool, format string, args ...any) {
	verdict := map[bool]string{true: "met", false: "MISSED"}[met]
	b.targets = append(b.targets, fmt.Sprintf("| %s | %s | %s |\n", goal, fmt.Sprintf(format, args...), verdict))
}

func check(err error) {
	if err != nil {
		log.Panic(err) // so that daemons are stopped on the way out
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
