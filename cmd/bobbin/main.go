// Command bobbin runs MapReduce jobs, and the clusters that they run on. See "bobbin help".
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/appmaster/command"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/nodemanager"
	"github.com/bobbin-mr/bobbin/nodemanager/keeper"
	"github.com/bobbin-mr/bobbin/resourcemanager"
)

func main() {
	serveIfInternal(os.Args[1:])
	os.Exit(report(rootCommand().Run(context.Background(), withLinkName(os.Args))))
}

// serveIfInternal plays the part that a node manager has started this executable for, if it has.
func serveIfInternal(args []string) {
	if len(args) == 1 && args[0] == keeper.Argument {
		keeper.Main()
	}
	if len(args) > 1 && args[0] == wire.RoleArgument && args[1] == wire.CommandRole {
		os.Exit(report(command.Main(args[2:])))
	}
	serveIfStreaming()
	mapreduce.ServeIfTask(builtIns...)
}

// report prints an error, and returns the exit code for it.
func report(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "bobbin:", console.Safe(err.Error()))
	if errors.Is(err, conf.ErrUsage) || errors.Is(err, conf.ErrInvalid) {
		return 2
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return 1
}

// An exitError has an exit code of its own.
type exitError struct {
	error
	code int
}

func rootCommand() *cli.Command {
	root := &cli.Command{
		Name:      "bobbin",
		Usage:     "run MapReduce jobs, with Hadoop's results and habits",
		UsageText: "bobbin [-config DIR] [-loglevel LEVEL] COMMAND [ARGS]",
		Description: `Examples:
  bobbin jar wordcount books/ counts     count words into counts/part-r-00000
  bobbin new myjob                       start a job of your own
  bobbin jar ./myjob in out              build it and run it
  bobbin cluster start                   run a cluster on this machine
  bobbin conf framework.name             see a setting, and where it came from`,
		Flags:                           append(settingsFlags(), &cli.BoolFlag{Name: "version", Usage: "print the version", Local: true}),
		Before:                          exportOptions,
		EnableShellCompletion:           true,
		ConfigureShellCompletionCommand: func(c *cli.Command) { c.Hidden, c.Usage = false, "print a shell's completion script" },
		Commands: []*cli.Command{
			jarCommand(), newCommand(), fsCommand(), confCommand(), versionCommand(), hadoopCommand(), streamingCommand(),
			runCommand(), jobCommand(), applicationCommand(), logsCommand(), nodeCommand(), queueCommand(),
			clusterCommand(), initCommand(), renewCommand(), doctorCommand(), tokenCommand(), rmadminCommand(), auditCommand(),
			daemonCommand("resourcemanager", "run a resource manager", func(ctx context.Context, settings *conf.Settings, logger *slog.Logger) error {
				return resourcemanager.Run(ctx, settings, logger, builtInNames())
			}),
			daemonCommand("nodemanager", "run a node manager", nodemanager.Run),
		},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // report chooses the exit code
		Action: func(_ context.Context, root *cli.Command) error {
			switch name := root.Args().First(); {
			case root.Bool("version"):
				return printVersion(false)
			case builtIn(name) != nil:
				return usagef(root, "%s is a job; run it with: bobbin jar %s", name, name)
			case name != "":
				return usagef(root, "there is no command %q", name)
			}
			root.Writer = os.Stderr
			return errors.Join(cli.ShowRootCommandHelp(root), conf.BadUsage(errors.New("name a command")))
		},
	}
	_ = root.Walk(func(c *cli.Command) error { // which returns no error
		c.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error { return usagef(c, "%v", err) }
		return nil
	})
	return root
}

func settingsFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "config", Usage: "the `DIR` that holds the site files", Local: true},
		&cli.StringFlag{Name: "loglevel", Usage: "the least `LEVEL` to print: debug, info, warn or error", Local: true},
	}
}

// exportOptions puts the options that precede a command in the environment,
// where a job's own program finds them too.
func exportOptions(ctx context.Context, root *cli.Command) (_ context.Context, err error) {
	if dir := root.String("config"); dir != "" {
		if dir, err = filepath.Abs(dir); err == nil {
			err = os.Setenv(conf.DirVariable, dir)
		}
	}
	if level := root.String("loglevel"); level != "" && err == nil {
		err = os.Setenv(conf.LogLevelVariable, level)
	}
	return ctx, err
}

func usagef(c *cli.Command, format string, args ...any) error {
	return conf.BadUsage(fmt.Errorf("%s\nFor help, run: %s -help", fmt.Sprintf(format, args...), c.FullName()))
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
