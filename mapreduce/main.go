package mapreduce

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// Main is a job's whole main function. It reads
//
//	[PROGRAM] [flags] [-D key=value]... IN... OUT
//
// from the command line, runs the job, shows progress and counters, and exits:
// with 0, with 1 if the job failed, or with 2 for bad usage. PROGRAM is a job's
// name, and is there if Main has several. Ctrl-C and SIGTERM kill the job.
//
// Main calls [ServeIfTask] first. It limits Go's heap to its share of the memory budget, unless GOMEMLIMIT is set.
func Main(jobs ...*Job) {
	ServeIfTask(jobs...)
	c := &invocation{command: filepath.Base(os.Args[0]), jobs: jobs}
	os.Exit(c.report(c.run(os.Args[1:])))
}

// An invocation is one run of Main.
type invocation struct {
	command string
	jobs    []*Job
	job     *Job // once it is chosen
	flags   *flag.FlagSet
	profile string
}

func (c *invocation) run(args []string) error {
	args, err := c.choose(args)
	if err != nil {
		return err
	}
	config, err := c.parse(args)
	if err != nil {
		return conf.BadUsage(err)
	}
	submissions, err := c.job.submissions(config)
	if err != nil {
		return err
	}
	settings := submissions[len(submissions)-1].Settings
	if c.profile != "" {
		stop, err := startProfile(c.profile, settings)
		if err != nil {
			return err
		}
		defer stop()
	}
	ctx, stop := driver.TakeProcess(context.Background(), settings)
	defer stop()
	job, err := driver.Submit(ctx, submissions...)
	if err == nil && config.Detach {
		if reason := job.Status().Waiting; reason != "" {
			fmt.Fprintln(os.Stderr, "Waiting:", console.Safe(reason))
		}
		_, err = fmt.Println(job.ID())
	} else if err == nil {
		var counters jobclient.Counters
		if counters, err = (*jobclient.Job)(job).Watch(); err == nil && c.job.report != nil {
			err = c.job.report(os.Stdout, &Settings{values: settings, frozen: true}, counters)
		}
	}
	return err
}

func startProfile(path string, settings *conf.Settings) (stop func(), err error) {
	if conf.Framework.Get(settings) != "local" {
		return nil, conf.BadUsage(errors.New(`-profile is for local mode; on a cluster, run "bobbin job -profile ID" while the job runs`))
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		if err := file.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}, pprof.StartCPUProfile(file)
}

// choose picks the job, and returns the arguments that follow its name.
func (c *invocation) choose(args []string) ([]string, error) {
	for _, job := range c.jobs {
		if job.err != nil {
			return nil, job.err
		}
	}
	if len(c.jobs) == 1 {
		c.job = c.jobs[0]
		return args, nil
	}
	if len(args) == 0 {
		return nil, conf.BadUsage(errors.New("name the program to run"))
	}
	if slices.Contains([]string{"-h", "-help", "--help"}, args[0]) {
		return nil, flag.ErrHelp
	}
	i := slices.IndexFunc(c.jobs, func(j *Job) bool { return j.name == args[0] })
	if i < 0 {
		return nil, conf.BadUsage(fmt.Errorf("there is no program %q; its name comes first", args[0]))
	}
	c.job, c.command = c.jobs[i], c.command+" "+args[0]
	return args[1:], nil
}

func (c *invocation) parse(args []string) (Config, error) {
	c.flags = flag.NewFlagSet(c.command, flag.ContinueOnError)
	given := map[string]string{}
	for _, f := range c.job.flags {
		define := c.flags.Func
		if f.isBool {
			define = c.flags.BoolFunc
		}
		define(f.name, f.usage, func(value string) error {
			given[f.key] = value
			return nil
		})
	}
	config := Config{Secrets: map[string][]byte{}}
	c.flags.BoolVar(&config.Detach, "detach", false, "on a cluster, print the job's ID and leave it running")
	c.flags.Func("key", "on a cluster, attach to your running or successful job with this `key`, if there is one", func(key string) error {
		given[conf.JobKey.Name] = key
		return nil
	})
	c.flags.StringVar(&c.profile, "profile", "", "in local mode, write a CPU profile to this `file`, for go tool pprof")
	// A driver that the cluster starts again then finds the job that it has submitted.
	if id := os.Getenv(wire.DriverVariable); id != "" {
		given[conf.JobKey.Name] = id
	}
	conf.AddSecretFlag(c.flags, config.Secrets)
	settings, paths, err := ParseArgs(c.flags, args)
	if err == nil {
		err = c.job.assign(paths, &config, given)
	}
	if err != nil {
		return Config{}, err
	}
	for key, value := range given {
		settings.values.Set(key, conf.Entry{Value: value, Source: conf.FromFlag, Literal: true})
	}
	config.Settings = settings
	return config, nil
}

// report tells the user how the invocation ended, and returns the exit code.
func (c *invocation) report(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(c.help())
		return 0
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", c.command, console.Safe(err.Error()))
	switch {
	case errors.Is(err, ErrUsage) && c.job == nil:
		fmt.Fprint(os.Stderr, c.help())
	case errors.Is(err, ErrUsage):
		fmt.Fprintf(os.Stderr, "%s\nFor the flags, run: %s -help\n", c.usage(), c.command)
	case !errors.Is(err, ErrBadSetting):
		return 1
	}
	return 2
}

func (c *invocation) usage() string {
	return fmt.Sprintf("Usage: %s [flags] [-D key=value]... %s", c.command, c.job.usage())
}

func (c *invocation) help() string {
	var b strings.Builder
	if c.job == nil {
		fmt.Fprintf(&b, "Usage: %s PROGRAM [flags] [-D key=value]... ARGS\n\nPrograms:\n", c.command)
		for _, job := range c.jobs {
			fmt.Fprintf(&b, "  %-16s %s\n", job.name, job.Summary())
		}
		return b.String()
	}
	fmt.Fprintf(&b, "%s\n\n", c.usage())
	if c.job.about != "" {
		fmt.Fprintf(&b, "%s\n\n", c.job.about)
	}
	if len(c.job.inputNames()) > 0 {
		b.WriteString("An input is a file, a folder, a glob, a comma list of those, or - for standard input.\n")
	}
	if c.job.writes() {
		b.WriteString("OUT is a folder that does not exist yet, or - for standard output.\n\n")
	}
	b.WriteString("Flags:\n")
	c.flags.SetOutput(&b)
	c.flags.PrintDefaults()
	return b.String()
}
