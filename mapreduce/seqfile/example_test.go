package seqfile_test

import (
	"bytes"
	"context"
	"io"
	"log"
	"os"
	"strings"

	"github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/seqfile"
)

func measure(line mapreduce.Line, out *mapreduce.Emitter[string, int32]) error {
	out.Emit(line.Text, int32(len(line.Text)))
	return nil
}

func swap(r seqfile.Record[string, int32], out *mapreduce.Emitter[int32, string]) error {
	out.Emit(r.Value, r.Key)
	return nil
}

func show(r seqfile.Record[string, string], out *mapreduce.Emitter[string, string]) error {
	out.Emit(r.Key, r.Value)
	return nil
}

// Three jobs write a SequenceFile, swap its keys and values, and print it.
func Example() {
	var job = mapreduce.Define("swap",
		mapreduce.Map(seqfile.Input[string, int32](), swap).To(seqfile.Output[int32, string]()))

	var lengths, swapped bytes.Buffer
	pipe(mapreduce.Define("measure", mapreduce.Map(mapreduce.Lines(), measure).To(seqfile.Output[string, int32]())),
		strings.NewReader("warp\nbobbin\n"), &lengths)
	pipe(job, &lengths, &swapped)
	pipe(mapreduce.Define("show", mapreduce.Map(seqfile.AsText(), show)), &swapped, os.Stdout)
	// Output:
	// 4	warp
	// 6	bobbin
}

func pipe(job *mapreduce.Job, in io.Reader, out io.Writer) {
	running, err := job.Submit(context.Background(), mapreduce.Config{
		Inputs: []string{"-"}, Output: "-", Settings: new(mapreduce.Settings), Stdin: in, Stdout: out, Stderr: io.Discard,
	})
	if err == nil {
		_, err = running.Wait()
	}
	if err != nil {
		log.Fatal(err)
	}
}
