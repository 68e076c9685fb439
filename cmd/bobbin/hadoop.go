package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/internal/sidefile"
)

// hadoopVersion is the one that Bobbin is compared with. Tools choose their flags by it.
const hadoopVersion = "3.4.2"

// withLinkName returns the arguments, as "bobbin hadoop" if the executable was started through a link of that name.
func withLinkName(args []string) []string {
	if strings.TrimSuffix(filepath.Base(args[0]), ".exe") == "hadoop" {
		return slices.Insert(slices.Clone(args), 1, "hadoop")
	}
	return args
}

func hadoopCommand() *cli.Command {
	jar, fs, job := jarCommand(), fsCommand(), jobCommand()
	jar.Action, fs.Action, fs.Aliases, job.Category = runHadoopJar, runHadoopFS, []string{"dfs"}, ""
	return &cli.Command{
		Name:      "hadoop",
		Usage:     "stand in for the hadoop command, for tools such as mrjob",
		UsageText: "bobbin hadoop [--config DIR] [--loglevel LEVEL] version | jar | fs | job [ARGS]",
		Description: `Gives Hadoop's version line and log lines, and for Streaming its exit codes. So does
this executable if it is run through a link named hadoop.

Example:
  python3 job.py -r hadoop --hadoop-bin 'bobbin hadoop' --hadoop-streaming-jar streaming in.txt`,
		Flags: settingsFlags(),
		Before: func(ctx context.Context, c *cli.Command) (context.Context, error) {
			if err := os.Setenv(console.StyleVariable, console.HadoopStyle); err != nil {
				return ctx, err
			}
			return exportOptions(ctx, c)
		},
		Commands: []*cli.Command{jar, fs, job, {
			Name: "version", Usage: "print the version of Hadoop that Bobbin stands in for", HideHelpCommand: true,
			Action: func(context.Context, *cli.Command) error {
				_, err := fmt.Printf("Hadoop %s\nThis is Bobbin %s, which stands in for it\n", hadoopVersion, daemon.Version)
				return err
			},
		}},
		Action: func(_ context.Context, c *cli.Command) error {
			return exitError{fmt.Errorf("of Hadoop's commands Bobbin has version, jar, fs and job, and not %q", c.Args().First()), 1}
		},
	}
}

// runHadoopFS takes on the job's file system if a script has run it, since a node gives that no site files.
func runHadoopFS(ctx context.Context, c *cli.Command) error {
	if uri := os.Getenv("fs_defaultFS"); uri != "" && os.Getenv("mapreduce_task_id") != "" {
		return runFS(ctx, c, []string{"-fs", uri})
	}
	return runFS(ctx, c, nil)
}

func runHadoopJar(ctx context.Context, c *cli.Command) error {
	if !isStreaming(c.Args().First()) {
		return runJar(ctx, c)
	}
	started, err := stream(ctx, c.Args().Tail())
	if err == nil {
		return nil
	}
	code, logger := 1, console.New(os.Stderr, "error").Logger()
	switch {
	case started:
		logger.Error(err.Error())
		logger.Error("Job not successful!")
	case errors.Is(err, sidefile.ErrMissing):
		code = 2
		logger.Error("Error launching job , " + err.Error())
	case errors.Is(err, conf.ErrUsage) || errors.Is(err, conf.ErrInvalid):
		logger.Error(err.Error() + "\nTry -help for more information")
	default:
		code = 5
		logger.Error("Error Launching job : " + err.Error())
	}
	fmt.Fprintln(os.Stderr, "Streaming Command Failed!")
	os.Exit(code)
	return nil
}
