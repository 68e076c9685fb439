package mapreduce_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

func TestTypedRecordsPassAlongAChainWhateverTheSplits(t *testing.T) {
	testkit.Property(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, '\n', 0xfa, 0xfb, 0xff}), 0, 6), 0, 30).Draw(t, "values")
		first := mr.Define("first", emitting(func(_ string, out *mr.Emitter[int, []byte]) {
			for i, value := range values {
				out.Emit(i, value)
			}
		}).To(mr.ToNext[int, []byte]()))
		passing := mr.Map(mr.FromPrevious[int, []byte](), func(p mr.Pair[int, []byte], out *mr.Emitter[int, []byte]) error {
			out.Emit(p.Key, p.Value)
			return nil
		})
		job := mr.Chain("j", []*mr.Job{first, mr.Define("second", passing.To(mr.ToNext[int, []byte]())), mr.Define("third", mr.Reduce(passing, mr.Identity))})
		want := ""
		for i, value := range values {
			want += fmt.Sprintf("%d\t% x\n", i, value)
		}
		o := run(t, job, settings{"mapreduce.input.fileinputformat.split.maxsize": rapid.IntRange(2, 40).Draw(t, "split")}, "x")
		testkit.Equal(t, o.text(t), want)
		testkit.Equal(t, o.framework("Map input records"), int64(1+2*len(values)))
	})
}

func TestAChainsEndsAloneTakeTheSettingsForInputAndOutput(t *testing.T) {
	cut := mr.Define("cut", emitting(func(line string, out *mr.Emitter[string, string]) {
		word, count, _ := strings.Cut(line, "\t")
		out.Emit(count, word)
	}))
	got := run(t, mr.Chain("j", []*mr.Job{wordCount, cut}), settings{"mapreduce.input.encoding": "latin1", "mapreduce.output.textoutputformat.separator": "="}, "\xe9 \xe9")
	testkit.Equal(t, got.text(t), "2=é\n")
}

func TestAChainKeepsTheListOfWhatItsFirstJobSkipped(t *testing.T) {
	picky := mr.Define("picky", mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[string, mr.None]) error {
		if line.Text == "bad" {
			return mr.BadRecord(errors.New("no good"))
		}
		out.Emit(line.Text, mr.None{})
		return nil
	}))
	o := run(t, mr.Chain("j", []*mr.Job{picky, mr.Define("copy", eachLine), wordCount}), settings{"mapreduce.input.skip.bad.records": true}, "a\nbad\n")
	testkit.Must(t, o.err)
	testkit.Equal(t, o.files["part-r-00000"], "a\t1\n")
	testkit.Equal(t, strings.HasSuffix(o.files["_skipped/job1-list-m-00000.jsonl"], `"cause":"no good","text":"bad"}`+"\n"), true)
}

func TestAChainWarnsOfUnusedReducersOnlyIfNoJobHasAny(t *testing.T) {
	copying, reduces := mr.Define("copy", eachLine), settings{"mapreduce.job.reduces": 2}
	for last, warns := range map[*mr.Job]bool{wordCount: false, copying: true} {
		o := run(t, mr.Chain("j", []*mr.Job{copying, last}), reduces, "a")
		testkit.Must(t, o.err)
		testkit.Equal(t, strings.Contains(o.log, "has no effect"), warns)
	}
}

func TestAChainThatFailsOrIsKilledLeavesNothing(t *testing.T) {
	failing := mr.Define("failing", mr.Map(mr.Lines(), func(mr.Line, *mr.Emitter[int, int]) error { return errors.New("no good") }))
	testkit.Fails(t, run(t, mr.Chain("j", []*mr.Job{wordCount, failing}), nil, "a").err, "no good")

	dir, started := t.TempDir(), make(chan struct{})
	testkit.Files{"in": "a"}.Write(t, dir)
	waiting := mr.Define("waiting", emitting(func(_ string, out *mr.Emitter[int, int]) {
		close(started)
		<-out.Task().Context().Done()
	}))
	config := mr.Config{Inputs: []string{filepath.Join(dir, "in")}, Output: filepath.Join(dir, "out"), Settings: new(mr.Settings), Stderr: io.Discard}
	running, err := mr.Chain("j", []*mr.Job{wordCount, waiting}).Submit(context.Background(), config)
	testkit.Must(t, err)
	<-started
	testkit.Equal(t, running.Status().State, jobclient.Running)
	running.Kill()
	_, err = running.Watch()
	testkit.Equal(t, errors.Is(err, mr.ErrKilled), true)
	testkit.Equal(t, testkit.Names(t, dir), []string{"in"})

	config.Output = config.Inputs[0]
	_, err = mr.Chain("j", []*mr.Job{failing, wordCount}).Submit(context.Background(), config)
	testkit.Equal(t, errors.Is(err, mr.ErrOutputExists), true)
}

func TestAChainRunsInAFolderWhoseNameLooksLikeAPattern(t *testing.T) {
	dir := t.TempDir()
	testkit.Files{"in": "a a"}.Write(t, dir)
	config := mr.Config{Inputs: []string{filepath.Join(dir, "in")}, Output: filepath.Join(dir, "a,b[1] {x}%20", "out"), Settings: new(mr.Settings), Stderr: io.Discard}
	running, err := mr.Chain("j", []*mr.Job{mr.Define("copy", eachLine), wordCount}).Submit(context.Background(), config)
	testkit.Must(t, err)
	_, err = running.Wait()
	testkit.Must(t, err)
	testkit.Equal(t, testkit.Read(t, config.Output)["part-r-00000"], "a\t2\n")
}

func TestAChainWhoseJobsDisagreeIsRefused(t *testing.T) {
	gives := mr.Define("gives", eachWord.To(mr.ToNext[string, int64]()))
	takes := mr.Define("takes", mr.Map(mr.FromPrevious[string, int](), func(mr.Pair[string, int], *mr.Emitter[int, int]) error { return nil }))
	testkit.Fails(t, mr.Chain("j", []*mr.Job{gives, takes}).Err(), "gives writes records of (string, int64), and takes reads records of (string, int)")
	testkit.Fails(t, mr.Chain("j", []*mr.Job{gives, wordCount}).Err(), "count reads files")
	testkit.Fails(t, mr.Chain("j", []*mr.Job{mr.Define("named", eachWord, mr.Named("n", countedOutput)), wordCount}).Err(), "named outputs")
	testkit.Fails(t, run(t, gives, nil, "a").err, "in a Chain")
}

func TestASideFileIsLoadedOnceForAllTasks(t *testing.T) {
	var loads atomic.Int64
	prefix := mr.NewSideFile("prefix", func(path string) ([]byte, error) {
		loads.Add(1)
		return os.ReadFile(path)
	})
	job := mr.Define("j", mr.Reduce(mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[string, mr.None]) error {
		text, err := prefix.Get(out.Task())
		out.Emit(string(text)+line.Text, mr.None{})
		return err
	}), mr.Identity), prefix)
	dir := t.TempDir()
	testkit.Files{"a 100%.txt": ">"}.Write(t, dir)
	tuning := tuned(4, 256, 2)
	tuning["mapreduce.job.cache.files"] = filepath.Join(dir, "a 100%.txt#prefix")
	testkit.Equal(t, run(t, job, tuning, "c\nb\n", "a\n").text(t), ">a\n>b\n>c\n")
	testkit.Equal(t, loads.Load(), 1)

	testkit.Fails(t, run(t, job, nil, "a").err, "pass -files PATH#prefix")
	testkit.Fails(t, run(t, job, settings{"mapreduce.job.cache.files": "absent#prefix"}, "a").err, "absent does not exist")
	testkit.Fails(t, run(t, job, settings{"mapreduce.job.cache.files": "a/prefix,b/prefix"}, "a").err, "two side files are named prefix")
}
