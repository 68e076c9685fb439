package mapreduce_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/text"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type settings = map[string]any

// An outcome is what a run left.
type outcome struct {
	files    testkit.Files
	counters jobclient.Counters
	log      string
	err      error
}

func (o outcome) framework(name string) int64 { return o.counters.Get("Map-Reduce Framework", name) }

// text returns the one part of a run that must have succeeded.
func (o outcome) text(t testkit.T) string {
	t.Helper()
	testkit.Must(t, o.err)
	testkit.Equal(t, len(o.files), 2)
	return o.files["part-r-00000"] + o.files["part-m-00000"]
}

// asGzip is a setting that has run compress the files.
const asGzip = "test.gzipped"

// run runs a job on files named a, b, c and so on, and checks that it leaves
// its whole output or nothing.
func run(t testkit.T, job *mr.Job, values settings, inputs ...string) (o outcome) {
	t.Helper()
	dir, err := os.MkdirTemp("", "job-")
	testkit.Must(t, err)
	defer func() { testkit.Must(t, os.RemoveAll(dir)) }()
	var log bytes.Buffer
	config := mr.Config{Output: filepath.Join(dir, "out"), Settings: new(mr.Settings), Stderr: &log}
	for key, value := range values {
		config.Settings.Set(key, value)
	}
	for i, content := range inputs {
		name := "in/" + string(rune('a'+i))
		if values[asGzip] != nil {
			name, content = name+".gz", gzipped(content)
		}
		testkit.Files{name: content}.Write(t, dir)
		config.Inputs = append(config.Inputs, filepath.Join(dir, name))
	}
	running, err := job.Submit(context.Background(), config)
	if o.err = err; err == nil {
		o.counters, o.err = running.Wait()
	}
	left := []string{"in"}
	if o.log = log.String(); o.err == nil {
		o.files, left = testkit.Read(t, config.Output), append(left, "out")
	}
	testkit.Equal(t, testkit.Names(t, dir), left)
	return o
}

func words(line mr.Line, out *mr.Emitter[string, int64]) error {
	for word := range text.Words(line.Text) {
		out.Emit(word, 1)
	}
	return nil
}

var (
	eachWord  = mr.Map(mr.Lines(), words)
	eachLine  = emitting(func(line string, out *mr.Emitter[string, mr.None]) { out.Emit(line, mr.None{}) })
	wordCount = mr.Define("count", mr.Reduce(eachWord.Combine(mr.Add), mr.Sum))
)

// emitting is a stage that calls emit for each line.
func emitting[K, V any](emit func(line string, out *mr.Emitter[K, V])) mr.Mapped[K, V] {
	return mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[K, V]) error {
		emit(line.Text, out)
		return nil
	})
}

func lines(each ...string) string { return strings.Join(each, "\n") + "\n" }
