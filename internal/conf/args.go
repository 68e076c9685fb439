package conf

import (
	"errors"
	"flag"
	"io"
	"os"
	"strings"
)

// ErrUsage is wrapped by the error for a command line that will not do.
var ErrUsage = errors.New("bad usage")

// BadUsage returns an ErrUsage that keeps the words of its cause.
func BadUsage(cause error) error { return usageError{cause} }

type usageError struct{ error }

func (e usageError) Unwrap() []error { return []error{e.error, ErrUsage} }

// Options are the generic options of a command line, which every job takes.
type Options struct {
	dir     string
	files   []string
	defines [][2]string
}

// NewOptions adds -D, -conf, -config and -loglevel to flags.
func NewOptions(flags *flag.FlagSet) *Options {
	o := new(Options)
	flags.Func("D", "a setting, as `key=value`; may be repeated", func(s string) error {
		key, value, ok := strings.Cut(s, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return errors.New("want key=value")
		}
		o.Define(key, value)
		return nil
	})
	flags.Func("conf", "read settings from an XML `file`; may be repeated", func(path string) error {
		o.files = append(o.files, path)
		return nil
	})
	flags.StringVar(&o.dir, "config", "", "the `folder` that holds the site files")
	flags.Func("loglevel", "the least `level` to print: debug, info, warn or error", func(level string) error {
		o.Define(LogLevel.Name, level)
		return nil
	})
	return o
}

// AddJobFlags adds -overwrite, -files, -archives and -fs to flags.
func (o *Options) AddJobFlags(flags *flag.FlagSet) {
	flags.BoolFunc("overwrite", "replace an earlier job's output once this job succeeds", func(value string) error {
		o.Define(Overwrite.Name, value)
		return nil
	})
	for name, key := range map[string]Key[[]string]{"files": SideFiles, "archives": SideArchives} {
		var all []string
		flags.Func(name, "give every task these "+name+", a comma `list` of PATH or PATH#NAME", func(value string) error {
			all = append(all, value)
			o.Define(key.Name, strings.Join(all, ","))
			return nil
		})
	}
	flags.Func("fs", "the `URI` of the file system for paths that name none", func(value string) error {
		o.Define(DefaultFS.Name, value)
		return nil
	})
}

// AddSecretFlag adds -secret to flags. A secret's value is never an argument,
// which every user of the machine could read.
func AddSecretFlag(flags *flag.FlagSet, secrets map[string][]byte) {
	flags.Func("secret", "pass on the environment variable `NAME`, or with NAME=@FILE a file, as a secret", func(s string) (err error) {
		name, source, _ := strings.Cut(s, "=")
		path, fromFile := strings.CutPrefix(source, "@")
		switch value, isSet := os.LookupEnv(name); {
		case fromFile:
			secrets[name], err = os.ReadFile(path)
		case source == "" && isSet:
			secrets[name] = []byte(value)
		default:
			err = errors.New("want the name of a variable that is set, or NAME=@FILE")
		}
		return err
	})
}

// Define records a setting as -D does.
func (o *Options) Define(key, value string) { o.defines = append(o.defines, [2]string{key, value}) }

// Load returns the settings of the site files, then of -conf, then of -D.
func (o *Options) Load() (*Settings, error) {
	s, err := Load(o.dir)
	if err != nil {
		return nil, err
	}
	for _, path := range o.files {
		if err := s.addFile(path); err != nil {
			return nil, err
		}
	}
	for _, define := range o.defines {
		s.Set(define[0], Entry{Value: define[1], Source: FromFlag})
	}
	return s, nil
}

// ParseFlags is flags.Parse for Hadoop's habits: flags may follow other
// arguments, up to a "--", and -Dkey=value is -D key=value. It prints nothing,
// and returns the arguments that are not flags.
func ParseFlags(flags *flag.FlagSet, args []string) (rest []string, err error) {
	var options []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch known := flags.Lookup(name); {
		case arg == "--":
			rest, i = append(rest, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			rest = append(rest, arg)
		case known == nil && strings.HasPrefix(arg, "-D"):
			options = append(options, "-D", arg[2:])
		case known != nil && !hasValue && !isBool(known) && i+1 < len(args):
			options = append(options, arg, args[i+1])
			i++
		default:
			options = append(options, arg)
		}
	}
	output, usage := flags.Output(), flags.Usage
	defer func() {
		flags.SetOutput(output)
		flags.Usage = usage
	}()
	if flags.ErrorHandling() == flag.ContinueOnError {
		flags.SetOutput(io.Discard)
		flags.Usage = func() {}
	}
	return rest, flags.Parse(options)
}

func isBool(f *flag.Flag) bool {
	b, ok := f.Value.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}
