package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

var (
	first = mapreduce.NewSideFile("first", os.ReadFile)
	more  = mapreduce.NewSideFile("more", func(dir string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, "b")) })
	long  = mapreduce.Named("lines", mapreduce.Text[string, mapreduce.None]().InFolders(func(string, mapreduce.None) string { return "long" }))
)

// aside counts lines under the sizes of its side files, and sets the long ones aside.
var aside = mapreduce.Define("aside", mapreduce.Reduce(mapreduce.Map(mapreduce.Lines(),
	func(line mapreduce.Line, out *mapreduce.Emitter[struct{ First, More int }, int]) error {
		a, firstErr := first.Get(out.Task())
		b, moreErr := more.Get(out.Task())
		if out.Emit(struct{ First, More int }{len(a), len(b)}, 1); len(line.Text) > 2 {
			long.Emit(out.Task(), line.Text, mapreduce.None{})
		}
		return errors.Join(firstErr, moreErr)
	}), mapreduce.Sum), first, more, long)
