package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/daemon"
	"github.com/bobbin-mr/bobbin/jobclient"
)

// An invocation is a command's parsed arguments. Commands that take settings
// parse them as a job does, so that -D, -conf and -config mean the same everywhere.
type invocation struct {
	*cli.Command
	args     []string // those that are not flags
	settings *conf.Settings
	asJSON   bool
	unread   error // why there are no settings, for a command that diagnoses that
}

// diagnoses, in a command's metadata, has it run even if the settings cannot be read.
const diagnoses = "diagnoses"

type action = func(context.Context, *invocation) error

// withSettings completes a command. Define adds the command's own flags, and returns what it does.
func withSettings(c *cli.Command, define func(*flag.FlagSet) action) *cli.Command {
	c.SkipFlagParsing, c.HideHelpCommand = true, true
	prepare := func() (*invocation, *flag.FlagSet, action, *conf.Options) {
		in, flags := &invocation{Command: c}, flag.NewFlagSet(c.Name, flag.ContinueOnError)
		act := define(flags)
		if strings.Contains(c.UsageText, "-json") {
			flags.BoolVar(&in.asJSON, "json", false, "print JSON")
		}
		return in, flags, act, conf.NewOptions(flags)
	}
	c.ShellComplete = func(context.Context, *cli.Command) {
		_, flags, _, _ := prepare()
		complete(c, flags)
	}
	c.Action = func(ctx context.Context, c *cli.Command) (err error) {
		in, flags, act, options := prepare()
		if in.args, err = conf.ParseFlags(flags, c.Args().Slice()); errors.Is(err, flag.ErrHelp) {
			fmt.Printf("Usage: %s\n\n%s\n\nFlags:\n", strings.ReplaceAll(c.UsageText, "\n", "\n       "), c.Description)
			flags.SetOutput(os.Stdout)
			flags.PrintDefaults()
			return nil
		} else if err != nil {
			return usagef(c, "%v", err)
		}
		if in.settings, in.unread = options.Load(); in.unread != nil && c.Metadata[diagnoses] == nil {
			return in.unread
		}
		ctx, stop := untilSignal(ctx)
		defer stop()
		return act(ctx, in)
	}
	return c
}

// untilSignal returns a context that an interrupt ends.
func untilSignal(ctx context.Context) (context.Context, func()) {
	ctx, stop := context.WithCancelCause(ctx)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		stop(daemon.Signal{Signal: <-signals})
		signal.Stop(signals) // a second one ends the process at once
	}()
	return ctx, func() { stop(nil) }
}

func (in *invocation) usagef(format string, args ...any) error {
	return usagef(in.Command, format, args...)
}

func (in *invocation) logger() *slog.Logger {
	return console.New(os.Stderr, conf.LogLevel.Get(in.settings)).Logger()
}

// review checks the settings, and prints what is doubtful about them.
func (in *invocation) review() error {
	for _, warning := range in.settings.Review() {
		fmt.Fprintln(os.Stderr, "bobbin:", console.Safe(warning))
	}
	return in.settings.Check()
}

// withClient is for a command that calls the cluster. It connects only once
// the command asks, so that bad usage is reported first.
func (in *invocation) withClient(use func(*jobclient.Client) error) error {
	options, err := in.clientOptions()
	if err != nil {
		return err
	}
	client, err := jobclient.Connect(options)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

func (in *invocation) clientOptions() (jobclient.Options, error) {
	if err := in.settings.Check(); err != nil {
		return jobclient.Options{}, err
	}
	options := jobclient.Options{ConfigDir: conf.CredentialsDir.Get(in.settings), Settings: map[string]string{}}
	for _, key := range []string{conf.ResourceManagers.Name, conf.LogLevel.Name} {
		options.Settings[key], _ = in.settings.Lookup(key)
	}
	return options, nil
}

// oneOf returns the one of the named flags that is set, or "".
func oneOf(flags *flag.FlagSet, names ...string) (chosen string) {
	count := 0
	flags.Visit(func(f *flag.Flag) {
		if slices.Contains(names, f.Name) {
			chosen, count = f.Name, count+1
		}
	})
	if count != 1 {
		return ""
	}
	return chosen
}

// commaList is a flag's value, which may be repeated.
func commaList(flags *flag.FlagSet, name, usage string) *[]string {
	var items []string
	flags.Func(name, usage, func(s string) error {
		items = append(items, strings.FieldsFunc(s, func(r rune) bool { return r == ',' })...)
		return nil
	})
	return &items
}

// cell makes users' text fit on one line of a table.
func cell(s string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(console.Safe(s))
}

// printReport prints a report as the yarn command does, from pairs of a name and a value.
func printReport(title string, pairs ...any) {
	fmt.Println(title, ": ")
	printPairs(pairs...)
}

func printPairs(pairs ...any) {
	for pair := range slices.Chunk(pairs, 2) {
		fmt.Printf("\t%s : %s\n", pair[0], strings.ReplaceAll(console.Safe(fmt.Sprint(pair[1])), "\n", "\n\t\t"))
	}
}

// matches reports whether a filter, in any case, is empty or holds the value or ALL.
func matches(filter []string, value string) bool {
	return len(filter) == 0 || slices.ContainsFunc(filter, func(s string) bool { return strings.EqualFold(s, value) || strings.EqualFold(s, "ALL") })
}

// checkFilter refuses a filter that holds an unknown name.
func (in *invocation) checkFilter(filter []string, known ...string) error {
	for _, name := range filter {
		if !slices.Contains(known, strings.ToUpper(name)) && !strings.EqualFold(name, "ALL") {
			return in.usagef("there is no state %q; the states are ALL, %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
