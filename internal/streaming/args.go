package streaming

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
)

// A Request is what a command line asks for.
type Request struct {
	Settings *conf.Settings
	Inputs   []string
	Output   string
	// Background says not to wait for a job on a cluster.
	Background bool
	// Warnings are about flags that have no effect.
	Warnings []string

	flags   *flag.FlagSet
	options *conf.Options
	// later are applied once the generic options have been, which they outrank.
	later   []func(*conf.Settings)
	reducer string
}

// Help describes the flags.
func Help() string {
	var b strings.Builder
	flags := newRequest().flags
	flags.SetOutput(&b)
	flags.PrintDefaults()
	return b.String()
}

func define(s *conf.Settings, key, value string) {
	s.Set(key, conf.Entry{Value: value, Source: conf.FromFlag, Literal: true})
}

func appendList(s *conf.Settings, key conf.Key[[]string], item string) {
	if items := key.Get(s); !slices.Contains(items, item) {
		define(s, key.Name, strings.Join(append(items, item), ","))
	}
}

// add declares a flag that changes the settings.
func (r *Request) add(name, usage string, apply func(s *conf.Settings, value string)) {
	r.flags.Func(name, usage, func(value string) error {
		r.later = append(r.later, func(s *conf.Settings) { apply(s, value) })
		return nil
	})
}

func newRequest() *Request {
	r := &Request{flags: flag.NewFlagSet(Name, flag.ContinueOnError)}
	r.options = conf.NewOptions(r.flags)
	r.options.AddJobFlags(r.flags)
	r.flags.Func("input", "the `paths` to read: files, folders, globs, or - for standard input; may be repeated", func(path string) error {
		r.Inputs = append(r.Inputs, path)
		return nil
	})
	r.flags.StringVar(&r.Output, "output", "", "a `folder` that does not exist yet, or - for standard output")
	r.flags.StringVar(&r.reducer, "reducer", "", "the `command` that reads sorted lines; or aggregate, or NONE (default: lines pass unchanged)")
	r.flags.BoolVar(&r.Background, "background", false, "on a cluster, print the job's ID and leave it running")
	for name, f := range map[string]struct{ key, usage string }{
		"numReduceTasks": {conf.Reduces.Name, "the `number` of reducers (default 1)"},
		"inputformat":    {conf.InputClass.Name, "one of Hadoop's input formats, by its `class`"},
		"outputformat":   {conf.OutputClass.Name, "one of Hadoop's output formats, by its `class`"},
		"partitioner":    {conf.PartitionerClass.Name, "the `class` KeyFieldBasedPartitioner, to hash a part of each key"},
		"key":            {conf.JobKey.Name, "on a cluster, attach to your running or successful job with this `key`, if there is one"},
	} {
		r.add(name, f.usage, func(s *conf.Settings, value string) { define(s, f.key, value) })
	}
	r.add("mapper", "the `command` that reads the input's lines, and prints a key, a tab and a value on each of its own",
		func(s *conf.Settings, command string) { define(s, conf.StreamMapper.Name, url.QueryEscape(command)) })
	r.add("combiner", "the `command` that shrinks a mapper's sorted lines",
		func(s *conf.Settings, command string) { define(s, conf.StreamCombiner.Name, url.QueryEscape(command)) })
	r.add("io", "the `form` of scripts' lines: text or keyonlytext", func(s *conf.Settings, format string) {
		for _, stream := range []conf.Stream{conf.MapInput, conf.MapOutput, conf.ReduceInput, conf.ReduceOutput} {
			define(s, stream.Format.Name, format)
		}
	})
	r.flags.Func("cmdenv", "a variable for the scripts, as `NAME=value`; may be repeated", func(variable string) error {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" {
			return errors.New("want NAME=value")
		}
		r.later = append(r.later, func(s *conf.Settings) { define(s, conf.StreamEnv+name, value) })
		return nil
	})
	r.flags.BoolFunc("lazyOutput", "make no part for a task that writes no record", func(value string) error {
		r.options.Define(conf.LazyOutput.Name, value)
		return nil
	})
	r.addOldFlags()
	return r
}

// addOldFlags declares those that Hadoop has replaced, and those that mean nothing here.
func (r *Request) addOldFlags() {
	for name, key := range map[string]conf.Key[[]string]{"file": conf.SideFiles, "cacheFile": conf.SideFiles, "cacheArchive": conf.SideArchives} {
		r.add(name, "add a `path` to -files, or for an archive to -archives", func(s *conf.Settings, path string) { appendList(s, key, path) })
	}
	for name, present := range map[string]string{"jobconf": "D", "dfs": "fs", "additionalconfspec": "conf"} {
		r.flags.Var(r.flags.Lookup(present).Value, name, "the same as -"+present)
	}
	r.flags.BoolFunc("verbose", "the same as -loglevel debug", func(string) error { return r.flags.Set("loglevel", "debug") })
	r.flags.BoolFunc("info", "the same as -help", func(string) error { return nil })
	r.flags.Bool("debug", false, "has no effect")
	r.flags.Func("jt", "local, or else the job runs on the cluster that the settings name", func(address string) error {
		r.options.Define(conf.Framework.Name, map[bool]string{true: "local", false: "yarn"}[address == "local"])
		return nil
	})
	for name, reason := range map[string]string{
		"libjars": "Bobbin runs no Java", "mapdebug": "a failure shows the script's standard error", "reducedebug": "a failure shows the script's standard error",
	} {
		r.flags.Func(name, "has no effect", func(string) error {
			r.Warnings = append(r.Warnings, fmt.Sprintf("-%s has no effect: %s", name, reason))
			return nil
		})
	}
	r.flags.Func("inputreader", "is refused", func(spec string) error {
		class, _, _ := strings.Cut(spec, ",")
		return fmt.Errorf("Bobbin lacks the class %.200s; for records that end with a text, set %s", class, conf.RecordDelimiter.Name) //nolint:staticcheck // a name
	})
}

// repeatFlags gives each of the paths that follow -input or -file a flag of its own.
func repeatFlags(args []string) (all []string) {
	list := ""
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") {
			if list = ""; arg == "-input" || arg == "-file" {
				list = arg
			}
		} else if list != "" && args[i-1] != list {
			all = append(all, list)
		}
		all = append(all, arg)
	}
	return all
}

// Parse reads the arguments that follow the jar's name. For -help it returns flag.ErrHelp.
func Parse(args []string) (*Request, error) {
	r := newRequest()
	if len(args) > 0 && args[0] == "streamjob" {
		args = args[1:]
	}
	rest, err := conf.ParseFlags(r.flags, repeatFlags(args))
	r.flags.Visit(func(f *flag.Flag) {
		if f.Name == "info" {
			err = flag.ErrHelp
		}
	})
	switch {
	case err != nil:
	case len(rest) > 0 && (rest[0] == "dumptb" || rest[0] == "loadtb"):
		err = fmt.Errorf("%s needs the -io format typedbytes, which Bobbin lacks", rest[0])
	case len(rest) > 0:
		advice := "a command of several words needs quotes"
		if strings.ContainsAny(strings.Join(rest, ""), "–—“”‘’") {
			advice = "type its dashes and quotes again, since they are a word processor's"
		}
		err = fmt.Errorf("found %d unexpected arguments on the command line %.80q; %s", len(rest), rest[:min(len(rest), 10)], advice)
	case len(r.Inputs) == 0:
		err = errors.New("Required argument: -input <name>") //nolint:staticcheck // Hadoop's words
	case r.Output == "":
		err = errors.New("Required argument: -output <name>") //nolint:staticcheck // Hadoop's words
	default:
		r.Settings, err = r.options.Load()
	}
	if err == nil {
		err = r.settle()
	}
	if err != nil {
		return nil, conf.BadUsage(err)
	}
	return r, r.Settings.Check()
}

func (r *Request) settle() error {
	s := r.Settings
	for _, apply := range r.later {
		apply(s)
	}
	switch {
	case r.reducer == "NONE":
		define(s, conf.Reduces.Name, "0")
	case strings.EqualFold(r.reducer, "aggregate"):
		define(s, conf.StreamReducer.Name, "ValueAggregatorReducer")
		define(s, conf.StreamCombiner.Name, "ValueAggregatorCombiner")
	case r.reducer != "":
		define(s, conf.StreamReducer.Name, url.QueryEscape(r.reducer))
	}
	if u, err := user.Current(); err == nil {
		define(s, conf.UserName.Name, u.Username)
	}
	define(s, conf.InputDirs.Name, r.uris(r.Inputs))
	define(s, conf.OutputDir.Name, r.uris([]string{r.Output}))
	return ship(s, conf.StreamMapper, conf.StreamCombiner, conf.StreamReducer)
}

// uris returns paths whole, for scripts to see.
func (r *Request) uris(paths []string) string {
	var all []string
	for _, typed := range paths {
		if _, path, err := storage.Resolve(r.Settings, typed); err == nil && typed != storage.Stdio {
			if whole, err := filepath.Abs(path); err == nil && !storage.IsRemote(path) {
				path = whole
			}
			typed = hadoopURI(path)
		}
		all = append(all, typed)
	}
	return strings.Join(all, ",")
}
