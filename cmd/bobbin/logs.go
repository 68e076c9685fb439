package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func logsCommand() *cli.Command {
	return withSettings(&cli.Command{
		Name: "logs", Usage: "print the stdout and stderr of an application's containers", Category: "Using a cluster",
		UsageText: "bobbin logs -applicationId ID | -containerId ID [-am ALL] [-log_files A,B] [-size N] [-follow]",
		Description: `If some node's logs cannot be had, the rest are printed, that node is named, and the
exit code is 1.

Example:
  bobbin logs -applicationId application_1700000000000_0007 -log_files stderr -size -4096`,
	}, func(flags *flag.FlagSet) action {
		var o jobclient.LogOptions
		id, am := flags.String("applicationId", "", "the application's or job's `ID`"), flags.String("am", "", "only masters: `ALL`, or attempts' numbers, -1 for the last")
		files := commaList(flags, "log_files", "only these `files`: stdout, stderr or ALL")
		flags.StringVar(&o.Container, "containerId", "", "only the container with this `ID`")
		flags.Int64Var(&o.Size, "size", 0, "only so many of each file's first `bytes`, or if negative of its last")
		flags.BoolVar(&o.Follow, "follow", false, "print lines as they come, until the application ends")
		return func(ctx context.Context, in *invocation) (err error) {
			if len(in.args) == 1 && *id == "" {
				*id, in.args = in.args[0], nil
			}
			if o.Container != "" {
				if *id, _, err = ids.ParseContainer(o.Container); err != nil {
					return in.usagef("%v", err)
				}
			}
			o.Masters, o.Files = *am != "", slices.DeleteFunc([]string{"stdout", "stderr"}, func(name string) bool { return !matches(*files, name) })
			if *id == "" || len(in.args) > 0 || len(o.Files) == 0 {
				return in.usagef("give -applicationId ID or -containerId ID; the log files are stdout and stderr")
			}
			return in.withClient(func(c *jobclient.Client) error {
				return printLogs(ctx, c, *id, o, strings.Split(cmp.Or(*am, "ALL"), ","))
			})
		}
	})
}

func printLogs(ctx context.Context, c *jobclient.Client, id string, o jobclient.LogOptions, attempts []string) error {
	app, err := c.Application(ctx, id)
	if err != nil {
		return err
	}
	if i := slices.Index(attempts, "-1"); i >= 0 {
		attempts[i] = fmt.Sprint(app.Attempts)
	}
	var printer interface {
		print(jobclient.LogChunk) error
		close() error
	} = &framePrinter{out: bufio.NewWriter(os.Stdout)}
	if o.Follow {
		printer = newLinePrinter(func(c jobclient.LogChunk) (io.Writer, string) {
			return os.Stdout, fmt.Sprintf("[%s %s] ", c.Container, c.File)
		})
	}
	found := false
	err = c.Logs(ctx, id, o, func(chunk jobclient.LogChunk) error {
		if _, attempt, _ := ids.ParseContainer(chunk.Container); !matches(attempts, fmt.Sprint(attempt)) {
			return nil
		}
		found = true
		return printer.print(chunk)
	})
	if err = errors.Join(err, printer.close()); err == nil && !found && !o.Follow {
		return fmt.Errorf("%s has no such logs; its state is %s", app.ID, app.State)
	}
	return err
}

// A framePrinter prints whole files, in the frame that the yarn command gives them.
type framePrinter struct {
	out   *bufio.Writer
	frame wire.LogFrame
}

func (p *framePrinter) print(c jobclient.LogChunk) error {
	fmt.Fprint(p.out, p.frame.Before(c.Container, c.Node, c.File, c.Length, c.Modified))
	_, err := p.out.Write(c.Data)
	return err
}

func (p *framePrinter) close() error {
	fmt.Fprint(p.out, p.frame.End())
	return p.out.Flush()
}

// A linePrinter interleaves logs by whole lines, each behind a prefix.
type linePrinter struct {
	route   func(jobclient.LogChunk) (to io.Writer, prefix string)
	partial map[string]jobclient.LogChunk // the unfinished line of each file
}

// maxPartial is how much of one line is held back for its end.
const maxPartial = 1 << 20

func newLinePrinter(route func(jobclient.LogChunk) (io.Writer, string)) *linePrinter {
	return &linePrinter{route, map[string]jobclient.LogChunk{}}
}

func (p *linePrinter) print(c jobclient.LogChunk) error {
	key := c.Container + c.File
	text := append(p.partial[key].Data, c.Data...) //nolint:gocritic // the old slice is replaced below
	whole := bytes.LastIndexByte(text, '\n') + 1
	if len(text)-whole > maxPartial {
		whole = len(text)
	}
	if c.Data = text[whole:]; len(c.Data) > 0 {
		p.partial[key] = c
	} else {
		delete(p.partial, key)
	}
	return p.write(c, text[:whole])
}

func (p *linePrinter) write(from jobclient.LogChunk, text []byte) error {
	to, prefix := p.route(from)
	var lines []byte
	for line := range bytes.Lines(text) {
		lines = append(append(append(lines, prefix...), bytes.TrimSuffix(line, []byte("\n"))...), '\n')
	}
	_, err := to.Write(lines)
	return err
}

func (p *linePrinter) close() (err error) {
	for _, key := range slices.Sorted(maps.Keys(p.partial)) {
		err = errors.Join(err, p.write(p.partial[key], p.partial[key].Data))
	}
	return err
}
