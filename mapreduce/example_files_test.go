package mapreduce_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
)

// printFiles runs a job on a text, and prints each file of its output folder.
func printFiles(job *mapreduce.Job, text string) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is temporary
	out := filepath.Join(dir, "out")
	running, err := job.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: out, Settings: new(mapreduce.Settings), Stdin: strings.NewReader(text), Stderr: io.Discard,
	})
	if err == nil {
		_, err = running.Wait()
	}
	if err == nil {
		err = fs.WalkDir(os.DirFS(out), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(filepath.Join(out, name))
			fmt.Printf("%s %q\n", name, data)
			return err
		})
	}
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleNamed() {
	rejects := mapreduce.Named("rejects", mapreduce.Text[mapreduce.None, string]())
	sift := func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, string]) error {
		if line.Value == "" {
			rejects.Emit(out.Task(), mapreduce.None{}, line.Key)
		} else {
			out.Emit(line.Key, line.Value)
		}
		return nil
	}
	printFiles(mapreduce.Define("sift", mapreduce.Map(mapreduce.KeyValueLines(), sift), rejects), "warp\t1\nweft\n")
	// Output:
	// _SUCCESS ""
	// part-m-00000 "warp\t1\n"
	// rejects-m-00000 "weft\n"
}

func ExampleOutput_InFolders() {
	keep := func(line mapreduce.KeyValue, out *mapreduce.Emitter[string, string]) error {
		out.Emit(line.Key, line.Value)
		return nil
	}
	byCity := func(city, _ string) string { return mapreduce.Folder("city", city) }
	stage := mapreduce.Map(mapreduce.KeyValueLines(), keep).To(mapreduce.Text[string, string]().InFolders(byCity))

	printFiles(mapreduce.Define("cities", stage), "Oslo\twool\nLyon\tsilk\n")
	// Output:
	// _SUCCESS ""
	// city=Lyon/part-m-00000 "Lyon\tsilk\n"
	// city=Oslo/part-m-00000 "Oslo\twool\n"
}

// On the command line, -files stop.txt gives the job its side file.
func ExampleNewSideFile() {
	stopWords := mapreduce.NewSideFile("stop.txt", func(path string) ([]string, error) {
		data, err := os.ReadFile(path)
		return strings.Fields(string(data)), err
	})
	filter := func(line mapreduce.Line, out *mapreduce.Emitter[mapreduce.None, string]) error {
		stop, err := stopWords.Get(out.Task())
		if err == nil && !slices.Contains(stop, line.Text) {
			out.Emit(mapreduce.None{}, line.Text)
		}
		return err
	}
	job := mapreduce.Define("filter", mapreduce.Map(mapreduce.Lines(), filter), stopWords)

	printResult(job, map[string]any{"mapreduce.job.cache.files": "testdata/stop.txt"}, "the\nwarp\nand\nweft\n")
	// Output:
	// warp
	// weft
}
