package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func runCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "run", Usage: "run any command in containers", Category: "Using a cluster",
		UsageText: "bobbin run [-n N] [-memory MB] [-vcores N] [-queue Q] [-files A,B] [flags] -- COMMAND...",
		Description: `Runs N copies of a command, each with BOBBIN_INDEX (from 0), BOBBIN_COUNT and
BOBBIN_ATTEMPT in its environment, and prints their output as it comes. The exit code
is 0, or that of the first copy to fail for good. Ctrl-C kills them.

Examples:
  bobbin run -n 4 -- sh -c 'echo shard $BOBBIN_INDEX on $NM_HOST'
  bobbin run -n 100 -retries 2 -files convert.sh -- ./convert.sh`,
	}, func(flags *flag.FlagSet) action {
		cmd := jobclient.Command{Env: map[string]string{}, Secrets: map[string][]byte{}}
		flags.IntVar(&cmd.Copies, "n", 1, "how many copies")
		flags.IntVar(&cmd.Retries, "retries", 0, "how often a copy that fails runs again")
		flags.Int64Var(&cmd.Size.MemoryMB, "memory", 256, "each container's memory, in `MB`")
		flags.Int64Var(&cmd.Size.VCores, "vcores", 1, "each container's vcores")
		flags.StringVar(&cmd.Queue, "queue", "", "the queue (default: "+conf.Queue.Name+")")
		var priority *int32
		flags.Func("priority", "its `priority` in the queue; higher goes first (default: "+conf.JobPriority.Name+")", func(s string) (err error) {
			priority, err = conf.ParsePriority(s)
			return err
		})
		flags.DurationVar(&cmd.Lifetime, "lifetime", 0, "kill it so long a `time`, such as 2h, after it is submitted (default: "+conf.JobLifetime.Name+")")
		flags.StringVar(&cmd.Name, "name", "", "the application's name")
		flags.StringVar(&cmd.Key, "key", "", "attach to your running or successful application with this key, if there is one")
		flags.BoolVar(&cmd.Detach, "detach", false, "print the application's ID and leave it running")
		prefix := flags.Bool("prefix", false, "start each line of output with its copy's index")
		files := commaList(flags, "files", "ship these `paths`, each perhaps as PATH#NAME")
		archives := commaList(flags, "archives", "ship and unpack these `paths`, each perhaps as PATH#NAME")
		conf.AddSecretFlag(flags, cmd.Secrets)
		flags.Func("env", "set a variable, as `NAME=value`; may be repeated", func(s string) error {
			name, value, ok := strings.Cut(s, "=")
			if cmd.Env[name] = value; !ok {
				return errors.New("want NAME=value")
			}
			return nil
		})
		return func(ctx context.Context, in *invocation) error {
			cmd.Args, cmd.Files, cmd.Archives = in.args, *files, *archives
			if len(cmd.Args) == 0 || cmd.Copies < 1 || cmd.Copies > wire.MaxCopies || cmd.Retries < 0 || min(cmd.Size.MemoryMB, cmd.Size.VCores) < 1 {
				return in.usagef("give a command after --, from 1 to %d copies, and memory and vcores of at least 1", wire.MaxCopies)
			}
			if cmd.Lifetime < 0 {
				return in.usagef("a lifetime may not be negative")
			}
			if program := cmd.Args[0]; strings.HasPrefix(program, "./") && len(cmd.Files)+len(cmd.Archives) == 0 {
				return in.usagef("each copy starts in an empty folder, where there is no %s; ship it with -files %s", program, program)
			}
			return in.withClient(func(c *jobclient.Client) error {
				cmd.Queue, cmd.Lifetime = cmp.Or(cmd.Queue, conf.Queue.Get(in.settings)), cmp.Or(cmd.Lifetime, time.Duration(max(conf.JobLifetime.Get(in.settings), 0))*time.Second)
				if priority = cmp.Or(priority, conf.JobPriority.Get(in.settings)); priority != nil {
					cmd.Priority = new(int(*priority))
				}
				return runCopies(ctx, c, cmd, *prefix)
			})
		}
	})
}

func runCopies(ctx context.Context, c *jobclient.Client, cmd jobclient.Command, prefixed bool) error {
	job, err := c.Start(ctx, cmd)
	if err != nil {
		return err
	}
	if cmd.Detach {
		_, err := fmt.Println(job.ApplicationID())
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe is then an error, which kills the copies
	// After Ctrl-C the output goes on until the kill has taken effect, or has failed.
	printing, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go func() {
		if <-job.Done(); job.Status().State == jobclient.Running {
			stop()
		}
	}()
	printErr := printOutput(printing, c, job.ID(), cmd.Copies > 1 || prefixed, prefixed)
	if printErr != nil && !errors.Is(printErr, jobclient.ErrLogsMissing) {
		job.Kill()
	}
	return awaitCopies(printing, c, job, printErr)
}

// awaitCopies waits for a command, and turns its failure into its exit code.
func awaitCopies(ctx context.Context, c *jobclient.Client, job *jobclient.Job, printErr error) error {
	if _, err := job.Wait(); job.Status().State != jobclient.Failed {
		return errors.Join(err, printErr)
	}
	app, err := c.Application(ctx, job.ID())
	if err != nil {
		return err
	}
	return exitError{errors.Join(fmt.Errorf("%s failed: %s", app.ID, app.Diagnostics), printErr), max(app.ExitCode, 1)}
}

// printOutput passes one copy's bytes as they are, and several copies' by whole lines.
func printOutput(ctx context.Context, c *jobclient.Client, id string, byLines, prefixed bool) error {
	route := func(chunk jobclient.LogChunk) (to io.Writer, prefix string) {
		if to = os.Stdout; chunk.File == "stderr" {
			to = os.Stderr
		}
		if prefixed {
			prefix = "[" + chunk.Label + "] "
		}
		return to, prefix
	}
	lines := newLinePrinter(route)
	err := c.Logs(ctx, id, jobclient.LogOptions{Follow: true}, func(chunk jobclient.LogChunk) (err error) {
		switch to, _ := route(chunk); {
		case chunk.Label == "master" || len(chunk.Data) == 0:
		case byLines:
			err = lines.print(chunk)
		default:
			_, err = to.Write(chunk.Data)
		}
		return err
	})
	return errors.Join(err, lines.close())
}
