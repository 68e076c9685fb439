// Package fsshell is "bobbin fs": the commands of Hadoop's FsShell, with their
// output and exit codes, on every file system of package storage.
//
// A path that fails is reported and the others go on. Where Hadoop would destroy
// something that was hardly meant, such as a root, the command refuses.
package fsshell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/console"
)

// Exit codes other than 0.
const (
	exitFailure = 1
	exitUsage   = 255
)

// Streams are a command's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// A shell is one run of a command.
type shell struct {
	ctx      context.Context
	command  *command
	settings *conf.Settings
	// on holds the flags that take no value.
	on      map[string]*bool
	threads uint
	sleep   uint

	in     io.Reader
	out    *bufio.Writer
	errs   io.Writer
	failed bool
}

// Run runs the command in args, such as "-ls", "/in", and returns its exit code.
// Program is what the user typed before them, for messages.
func Run(ctx context.Context, program string, args []string, streams Streams) int {
	s := &shell{ctx: ctx, in: streams.In, out: bufio.NewWriterSize(streams.Out, 64<<10), errs: streams.Err}
	name, args := cutCommand(args)
	if name == "help" || name == "usage" || name == "h" {
		return help(program, args, streams)
	}
	if s.command = find(name); s.command == nil {
		if name != "" {
			fmt.Fprintf(s.errs, "-%s: Unknown command\n", console.Safe(name))
		}
		printUsage(s.errs, program)
		return exitUsage
	}
	options, paths, err := s.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return help(program, []string{name}, streams)
	} else if err != nil {
		fmt.Fprintf(s.errs, "-%s: %s\nUsage: %s [generic options] -%s %s\n", name, console.Safe(err.Error()), program, name, s.command.usage)
		return exitUsage
	}
	if s.settings, err = options.Load(); err == nil {
		err = s.settings.Check()
	}
	if err == nil {
		err = s.command.run(s, paths)
	}
	if flushErr := s.out.Flush(); !s.failed || err != nil {
		s.report(cmp.Or(err, flushErr, context.Cause(ctx)))
	}
	if s.failed {
		return exitFailure
	}
	return 0
}

// cutCommand takes out the first argument that is not a generic option.
func cutCommand(args []string) (name string, rest []string) {
	generic, _ := genericFlags()
	for i := 0; i < len(args); i++ {
		switch name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "="); {
		case generic.Lookup(name) == nil && !strings.HasPrefix(args[i], "-D"):
			return name, slices.Concat(args[:i], args[i+1:])
		case !hasValue:
			i++
		}
	}
	return "", nil
}

func genericFlags() (*flag.FlagSet, *conf.Options) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	options := conf.NewOptions(flags)
	flags.Func("fs", "the file system of paths that name none, as a `URI`", func(uri string) error {
		options.Define(conf.DefaultFS.Name, uri)
		return nil
	})
	return flags, options
}

func (s *shell) parse(args []string) (*conf.Options, []string, error) {
	flags, options := genericFlags()
	c := s.command
	s.on = map[string]*bool{}
	for name := range strings.FieldsSeq(c.flags) {
		switch name {
		case "t=":
			flags.UintVar(&s.threads, "t", defaultThreads, "")
		case "q=": // the length of a queue that Bobbin does not have
			flags.Uint("q", 0, "")
		case "s=":
			flags.UintVar(&s.sleep, "s", 5000, "")
		default:
			s.on[name] = flags.Bool(name, false, "")
		}
	}
	paths, err := conf.ParseFlags(flags, args)
	switch {
	case err != nil:
		if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
			err = errors.New("Illegal option " + name)
		}
	case len(paths) < c.least:
		err = fmt.Errorf("%s arguments: expected %d but got %d", "Not enough", c.least, len(paths))
	case c.single && len(paths) > 1:
		err = fmt.Errorf("%s arguments: expected 1 but got %d", "Too many", len(paths))
	case c.check != nil:
		err = c.check(s, paths)
	}
	return options, paths, err
}

// has reports whether a flag was given.
func (s *shell) has(name string) bool { return s.on[name] != nil && *s.on[name] }

// report prints an error, if there is one, and makes the command fail. Once the
// command is interrupted, one is enough.
func (s *shell) report(err error) {
	if err == nil || s.failed && s.ctx.Err() != nil {
		return
	}
	_ = s.out.Flush() // which keeps its error for the end
	fmt.Fprintf(s.errs, "%s: %s\n", s.command.name, console.Safe(err.Error()))
	s.failed = true
}

// println prints a line that holds names, which must not command the terminal.
func (s *shell) println(line string) { fmt.Fprintln(s.out, console.Safe(line)) }
