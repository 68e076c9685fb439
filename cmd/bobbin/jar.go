package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/apps/grep"
	"github.com/bobbin-mr/bobbin/apps/pi"
	"github.com/bobbin-mr/bobbin/apps/sort"
	"github.com/bobbin-mr/bobbin/apps/tera"
	"github.com/bobbin-mr/bobbin/apps/wordcount"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/launch"
	"github.com/bobbin-mr/bobbin/internal/streaming"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

var builtIns = []*mapreduce.Job{wordcount.Job, grep.Job, sort.Job, tera.Gen, tera.Sort, tera.Validate, pi.Job}

// examplesJar matches the name of Hadoop's jar of examples, which need not exist.
var examplesJar = regexp.MustCompile(`^hadoop-(mapreduce-)?examples(-.*)?\.jar$`)

func builtIn(name string) *mapreduce.Job {
	if i := slices.IndexFunc(builtIns, func(j *mapreduce.Job) bool { return j.Name() == name }); i >= 0 {
		return builtIns[i]
	}
	return nil
}

func jarCommand() *cli.Command {
	var list strings.Builder
	for _, job := range builtIns {
		fmt.Fprintf(&list, "  %-12s %s\n", job.Name(), job.Summary())
	}
	fmt.Fprintf(&list, "  %-12s %s\n", streaming.Name, streamingSummary)
	return &cli.Command{
		Name:      "jar",
		Usage:     "run a job",
		UsageText: "bobbin jar JOB [PROGRAM] [-D key=value]... [-conf FILE] [ARGS]",
		Description: `JOB is a built-in job, an executable or a Go package folder. PROGRAM names one of
its jobs, if it has several. "bobbin jar JOB -help" lists a job's own flags.

Built-in jobs:
` + list.String() + `
Examples:
  bobbin jar wordcount in out
  bobbin jar wordcount -lower -D mapreduce.job.reduces=3 'logs/*.gz' out
  echo a,b,a | bobbin jar wordcount -delimiters , - -
  bobbin jar hadoop-mapreduce-examples-3.4.2.jar grep in out 'dfs[a-z.]+'
  bobbin jar streaming -files m.py,r.py -mapper m.py -reducer r.py -input in -output out
  bobbin jar ./myjob -overwrite in out`,
		SkipFlagParsing: true,
		HideHelpCommand: true,
		Action:          runJar,
		ShellComplete:   completeJob,
	}
}

// patience is how long a build may take before a terminal is told of it.
const patience = 3 * time.Second

func runJar(ctx context.Context, c *cli.Command) error {
	name, args := c.Args().First(), c.Args().Tail()
	switch {
	case asksForHelp(name):
		return cli.ShowSubcommandHelp(c)
	case name == "" || strings.HasPrefix(name, "-"):
		return usagef(c, "name a job first, as in: bobbin jar wordcount in out")
	case isStreaming(name):
		return runStreaming(ctx, args)
	case builtIn(name) != nil:
		becomeJob(name, args, builtIn(name))
	case examplesJar.MatchString(filepath.Base(name)):
		becomeJob(name, args, builtIns...)
	case strings.EqualFold(filepath.Ext(name), ".jar"):
		return usagef(c, "%s is a Java jar, and Bobbin runs no Java. It runs built-in jobs (%s), and jobs written in Go, "+
			"as an executable or a package folder; \"bobbin new DIR\" starts one", name, strings.Join(builtInNames(), ", "))
	}
	if _, err := os.Stat(name); err != nil {
		return usagef(c, "%s is not a built-in job (%s), a file or a folder", name, strings.Join(builtInNames(), ", "))
	}
	notice := time.AfterFunc(patience, func() {
		if console.Columns(os.Stderr) > 0 {
			fmt.Fprintf(os.Stderr, "Building %s; the first build also compiles the SDK, and later ones are quick\n", name)
		}
	})
	program, err := launch.Executable(ctx, name)
	notice.Stop()
	if err != nil {
		return err
	}
	return launch.Become(program, args)
}

// becomeJob is launch.Become for jobs that are part of this executable. It does not return.
func becomeJob(name string, args []string, jobs ...*mapreduce.Job) {
	os.Args = append([]string{"bobbin jar " + filepath.Base(name)}, args...)
	mapreduce.Main(jobs...)
}

func asksForHelp(arg string) bool { return slices.Contains([]string{"-h", "-help", "--help"}, arg) }

func builtInNames() (names []string) {
	for _, job := range builtIns {
		names = append(names, job.Name())
	}
	return append(names, streaming.Name)
}
