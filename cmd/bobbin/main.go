// Command bobbin runs MapReduce jobs. See "bobbin help".
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
)

func main() { os.Exit(run(os.Args)) }

func run(args []string) int {
	err := rootCommand().Run(context.Background(), args)
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "bobbin:", console.Safe(err.Error()))
	if _, isUsage := errors.AsType[usageError](err); isUsage || errors.Is(err, conf.ErrInvalid) {
		return 2
	}
	return 1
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
  bobbin conf framework.name             see a setting, and where it came from`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "config", Usage: "the `DIR` that holds the site files", Local: true},
			&cli.StringFlag{Name: "loglevel", Usage: "the least `LEVEL` to print: debug, info, warn or error", Local: true},
			&cli.BoolFlag{Name: "version", Usage: "print the version", Local: true},
		},
		Before:         exportOptions,
		Commands:       []*cli.Command{jarCommand(), newCommand(), confCommand(), versionCommand()},
		ExitErrHandler: func(context.Context, *cli.Command, error) {}, // run chooses the exit code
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
			return errors.Join(cli.ShowRootCommandHelp(root), usageError{errors.New("name a command")})
		},
	}
	_ = root.Walk(func(c *cli.Command) error { // which returns no error
		c.OnUsageError = func(_ context.Context, c *cli.Command, err error, _ bool) error { return usagef(c, "%v", err) }
		return nil
	})
	return root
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

// A usageError exits with 2.
type usageError struct{ error }

func usagef(c *cli.Command, format string, args ...any) error {
	return usageError{fmt.Errorf("%s\nFor help, run: %s -help", fmt.Sprintf(format, args...), c.FullName())}
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
