package fsshell

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/internal/console"
)

type command struct {
	name, usage, about string
	// flags are those that it takes. One that ends in = has a value.
	flags string
	// least is how many paths it needs, and single says that it takes no more than one.
	least  int
	single bool
	// check finds any other bad usage.
	check func(s *shell, args []string) error
	// run reports each path's error itself, and returns one that stops it.
	run func(s *shell, args []string) error
}

const (
	copyUsage = "[-f] [-p] [-t <threads>] "
	copyAbout = " -f replaces files that exist, -p keeps permissions, and -t says how many files to copy at once."
	putFlags  = "f p l d t= q="
	getFlags  = "f p crc ignoreCrc t= q="
)

var commands = []*command{
	{name: "cat", usage: "<src> ...", flags: "ignoreCrc", least: 1, run: each((*shell).cat), about: "Prints files."},
	{name: "copyFromLocal", usage: copyUsage + "<localsrc> ... <dst>", flags: putFlags, least: 1, run: (*shell).put, about: "The same as -put."},
	{name: "copyToLocal", usage: copyUsage + "<src> ... <localdst>", flags: getFlags, least: 1, run: (*shell).get, about: "The same as -get."},
	{name: "count", usage: "[-h] [-v] <path> ...", flags: "h v x", least: 1, run: (*shell).count,
		about: "Prints the folders, files and bytes under each path. -h rounds them, and -v adds a header."},
	{name: "cp", usage: copyUsage + "<src> ... <dst>", flags: "f p d t= q=", least: 2, run: (*shell).cp,
		about: "Copies files and folders, within a file system or between two." + copyAbout},
	{name: "du", usage: "[-s] [-h] [-v] <path> ...", flags: "s h v x", run: (*shell).du,
		about: "Prints the size of each entry of a folder, without and with its replicas. -s gives one total, -h rounds, and -v adds a header."},
	{name: "get", usage: copyUsage + "<src> ... <localdst>", flags: getFlags, least: 1, run: (*shell).get, about: "Copies to this machine." + copyAbout},
	{name: "getmerge", usage: "[-nl] [-skip-empty-file] <src> ... <localdst>", flags: "nl skip-empty-file", least: 2, run: (*shell).getmerge,
		about: "Joins a folder's files, by name, into a local file, which it replaces, or with - onto standard output. -nl adds a line feed after each, and -skip-empty-file none after an empty one."},
	{name: "head", usage: "<file>", least: 1, single: true, run: each((*shell).head), about: "Prints a file's first 1024 bytes."},
	{name: "ls", usage: "[-C] [-d] [-h] [-q] [-R] [-t] [-S] [-r] [-u] [<path> ...]", flags: "C d h q R t S r u", run: (*shell).ls,
		about: "Lists folders. -C prints only paths, -d a folder itself, -R all below it, and -h rounded sizes. -t sorts by time, -S by size, and -r in reverse. -u uses the time of access, and -q prints ? for what is not printable."},
	{name: "mkdir", usage: "[-p] <path> ...", flags: "p", least: 1, run: (*shell).mkdir, about: "Makes folders. -p makes their parents too, and passes over those that exist."},
	{name: "moveFromLocal", usage: "<localsrc> ... <dst>", flags: "l d", least: 2, run: (*shell).moveFromLocal, about: "The same as -mv, from this machine."},
	{name: "mv", usage: "<src> ... <dst>", least: 2, run: (*shell).mv,
		about: "Moves files and folders, and never replaces one. Between file systems it copies everything, and only then removes what it copied."},
	{name: "put", usage: copyUsage + "<localsrc> ... <dst>", flags: putFlags, least: 1, run: (*shell).put,
		about: "Copies from this machine, or with - from standard input." + copyAbout},
	{name: "rm", usage: "[-f] [-r|-R] [-skipTrash] <src> ...", flags: "f r R skipTrash", least: 1, run: (*shell).rm,
		about: "Removes files, and with -r folders. -f passes over what is missing. Where there is a trash, they go there unless -skipTrash is given."},
	{name: "rmdir", usage: "[--ignore-fail-on-non-empty] <dir> ...", flags: "ignore-fail-on-non-empty", least: 1, run: each((*shell).rmdir), about: "Removes empty folders."},
	{name: "stat", usage: "[format] <path> ...", least: 1, check: checkStat, run: (*shell).stat,
		about: "Prints a format, by default %y, for each path: %a and %A permissions, %b size, %F type, %g group, %n name, %o block size, %r replication, %u owner, %x and %y times of access and change in UTC, %X and %Y those in milliseconds."},
	{name: "tail", usage: "[-f] [-s <milliseconds>] <file>", flags: "f s=", least: 1, single: true, run: each((*shell).tail),
		about: "Prints a file's last 1024 bytes. -f goes on with what is added, looking as often as -s says."},
	{name: "test", usage: "-[defsz] <path>", flags: "d e f s z", least: 1, single: true, check: checkTest, run: (*shell).test,
		about: "Exits with 0 if a path is a folder (-d), exists (-e), is a file (-f), has bytes (-s) or has none (-z), and otherwise with 1."},
	{name: "text", usage: "<src> ...", flags: "ignoreCrc", least: 1, run: each((*shell).text), about: "Prints files, unpacking those that are compressed, and a SequenceFile as keys and values."},
	{name: "touchz", usage: "<path> ...", least: 1, run: (*shell).touchz, about: "Makes empty files. One that has bytes is an error."},
}

func find(name string) *command {
	if i := slices.IndexFunc(commands, func(c *command) bool { return c.name == name }); i >= 0 {
		return commands[i]
	}
	return nil
}

func printUsage(w io.Writer, program string) {
	fmt.Fprintf(w, "Usage: %s [generic options]\n", program)
	for _, c := range commands {
		fmt.Fprintf(w, "\t[-%s %s]\n", c.name, c.usage)
	}
	fmt.Fprint(w, "\t[-help [cmd ...]]\n\nGeneric options:\n")
	flags, _ := genericFlags()
	flags.SetOutput(w)
	flags.PrintDefaults()
}

func help(program string, names []string, streams Streams) int {
	if len(names) == 0 {
		printUsage(streams.Out, program)
	}
	for _, name := range names {
		c := find(strings.TrimLeft(name, "-"))
		if c == nil {
			fmt.Fprintf(streams.Err, "%s: Unknown command\n", console.Safe(name))
			return exitUsage
		}
		fmt.Fprintf(streams.Out, "-%s %s :\n  %s\n", c.name, c.usage, strings.ReplaceAll(c.about, ". ", ".\n  "))
	}
	return 0
}
