//go:build linux

package main

import (
	"os"
	"slices"
)

// streamed gives a contender's input and output as Streaming takes them.
func streamed(name string, c contender) contender {
	return contender{name, c.runs, func(in, out string) []string {
		args := c.command(in, out)
		return slices.Concat(args[:len(args)-2], []string{"-input", in, "-output", out})
	}}
}

func streaming(b *bench) {
	check(os.Unsetenv("PYTHONUNBUFFERED")) // with which each print is a system call, for every contender
	both := func(runs int, args ...string) []contender {
		return []contender{streamed("Bobbin Streaming", b.bobbin("", runs, "streaming", args...)), streamed("Hadoop Streaming", b.hadoop("streaming", args...))}
	}
	r := b.raceBy(inOrder, "Streaming: cat and cat, 1 GB", b.generated("records", "lines"),
		append(both(5, "-mapper", "cat", "-reducer", "cat"), b.bobbin("Bobbin's sort", 5, "sort"))...)
	b.target("Streaming with cat: within 2x of the built-in sort", r[0].over(r[2]) <= 2, "%.2fx the time", r[0].over(r[2]))
	b.target("Streaming with cat: 5x Hadoop", r[1].over(r[0]) >= 5, "%.1fx", r[1].over(r[0]))

	mapper, reducer := "python3 "+b.path("bench", "scripts", "mapper.py"), "python3 "+b.path("bench", "scripts", "reducer.py")
	shell := contender{"mapper \\| sort \\| reducer", 3, func(in, out string) []string {
		check(os.Mkdir(out, 0o777))
		return []string{"sh", "-c", `$1 <"$3" | LC_ALL=C sort | $2 >"$4/part"`, "sh", mapper, reducer, in, out}
	}}
	r = b.race("Streaming: a word count in Python, 100 MB", b.input("100mb"), append(both(3, "-mapper", mapper, "-reducer", reducer), shell)...)
	b.target("Streaming with Python: 1.5x a shell's pipeline", r[2].over(r[0]) >= 1.5, "%.2fx", r[2].over(r[0]))
	b.target("Streaming with Python: 2x Hadoop", r[1].over(r[0]) >= 2, "%.1fx", r[1].over(r[0]))
}
