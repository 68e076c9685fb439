package mapreduce_test

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

// A countedFile is its words, and then how many those were.
type countedFile struct {
	file  io.Writer
	words int
}

func (c *countedFile) Write(word *string, _ *int64) error {
	if c.words++; *word == "bad" {
		return errors.New("no such word fits")
	}
	_, err := fmt.Fprint(c.file, *word, " ")
	return err
}

func (c *countedFile) Close() error {
	_, err := fmt.Fprint(c.file, c.words)
	return err
}

var countedOutput = mr.Output[string, int64]{Suffix: ".n", Writer: func(_ *mr.Task, file io.Writer) (mr.RecordWriter[string, int64], error) {
	return &countedFile{file: file}, nil
}}

func TestAFormatOfOnesOwnWritesEachPart(t *testing.T) {
	job := mr.Define("j", mr.Reduce(eachWord, mr.Sum).To(countedOutput))
	testkit.Equal(t, run(t, job, settings{"mapreduce.job.reduces": 3}, "a b a").files,
		testkit.Files{"_SUCCESS": "", "part-r-00000.n": "b 1", "part-r-00001.n": "0", "part-r-00002.n": "a 1"})
	testkit.Equal(t, run(t, job, settings{"mapreduce.job.reduces": 0}, "a b a", "c").files,
		testkit.Files{"_SUCCESS": "", "part-m-00000.n": "a b a 3", "part-m-00001.n": "c 1"})
	testkit.Fails(t, run(t, job, nil, "a bad").err, `at the key "bad": no such word fits`)
}

func TestCompressedOutputIsTheSameOnAnyCores(t *testing.T) {
	output := mr.Text[string, mr.None]()
	output.Suffix, output.Header = ".txt", func(*mr.Settings) []byte { return []byte("header\n") }
	job := mr.Define("j", mr.Reduce(eachLine, mr.Identity).To(output))
	var text strings.Builder
	for i := 0; text.Len() < 10<<20; i++ {
		fmt.Fprintf(&text, "%060d\n", i)
	}
	var parts []string
	for _, cores := range []int{1, 3} {
		tuning := tuned(cores, 512, 1<<20)
		tuning["mapreduce.output.fileoutputformat.compress"], tuning["mapreduce.output.fileoutputformat.compress.codec"] = true, "org.apache.hadoop.io.compress.GzipCodec"
		parts = append(parts, run(t, job, tuning, text.String()).files["part-r-00000.txt.gz"])
	}
	testkit.Equal(t, parts[0] == parts[1], true)
	unpacked, err := gzip.NewReader(strings.NewReader(parts[0]))
	testkit.Must(t, err)
	got, err := io.ReadAll(unpacked)
	testkit.Must(t, err)
	testkit.Equal(t, string(got) == "header\n"+text.String(), true)
}

var byFirstWord = mr.Text[string, mr.None]().InFolders(func(line string, _ mr.None) string {
	folder, _, _ := strings.Cut(line, " ")
	return folder
})

func TestEveryRecordReachesItsFolderInOrderWhateverTheBound(t *testing.T) {
	job := mr.Define("j", eachLine.To(byFirstWord))
	testkit.Property(t, func(t *rapid.T) {
		want, text := map[string]string{}, ""
		for i, folder := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a/", "b/c", "b", "dt=2027-01-02"}), 1, 40).Draw(t, "folders") {
			line := fmt.Sprintln(folder, i)
			want[strings.TrimSuffix(folder, "/")] += line
			text += line
		}
		bound := rapid.IntRange(1, 5).Draw(t, "open files")
		o := run(t, job, settings{"mapreduce.output.open.files": bound}, text)
		testkit.Must(t, o.err)
		delete(o.files, "_SUCCESS")
		got := map[string]string{}
		for _, name := range slices.Sorted(maps.Keys(o.files)) {
			folder, _, _ := strings.Cut(name, "/part-m-00000")
			got[folder] += o.files[name]
		}
		testkit.Equal(t, got, want)
		if bound >= len(want) {
			testkit.Equal(t, len(o.files), len(want))
		}
	})
}

func TestAFolderCannotLeaveTheOutputOrHide(t *testing.T) {
	job := mr.Define("j", eachLine.To(byFirstWord))
	for _, folder := range []string{"..", "/etc", "a/../../b", "_hidden", ".git", "_skipped", "_skipped/a"} {
		testkit.Fails(t, run(t, job, nil, "fine 1\n"+folder+" 2").err, "cannot be named")
	}
	escaped := mr.Define("j", eachLine.To(mr.Text[string, mr.None]().InFolders(func(line string, _ mr.None) string { return mr.Folder("k", line) })))
	testkit.Equal(t, run(t, escaped, nil, "../a=b%\n\n").files,
		testkit.Files{"_SUCCESS": "", "k=..%2Fa%3Db%25/part-m-00000": "../a=b%\n", "k=__HIVE_DEFAULT_PARTITION__/part-m-00000": "\n"})
	testkit.Equal(t, mr.Folder("k", "é\u0085\xff\ufffd\x7f\t\\"), "k=é%C2%85%FF\ufffd%7F%09%5C")
}

func TestMappersAndReducersWriteNamedOutputs(t *testing.T) {
	blank := mr.Named("blank", mr.Text[int64, mr.None]())
	common := mr.Named("common", countedOutput.InFolders(func(string, int64) string { return "often" }))
	stage := mr.Reduce(mr.Map(mr.Lines(), func(line mr.Line, out *mr.Emitter[string, int64]) error {
		if line.Text == "" {
			blank.Emit(out.Task(), line.Offset, mr.None{})
		}
		return words(line, out)
	}).Combine(mr.Add), func(g mr.Group[string, int64], out *mr.Emitter[string, int64]) error {
		for n := range g.Values() {
			if out.Emit(g.Key, n); n > 1 {
				common.Emit(out.Task(), g.Key, n)
			}
		}
		return nil
	})
	testkit.Equal(t, run(t, mr.Define("j", stage, blank, common), nil, "a b a\n\n\n", "b c\n", "\n").files, testkit.Files{
		"_SUCCESS": "", "part-r-00000": "a\t2\nb\t2\nc\t1\n", "blank-m-00000": "6\n7\n", "blank-m-00002": "0\n", "often/common-r-00000.n": "a b 2",
	})
	testkit.Fails(t, run(t, mr.Define("j", stage, blank), nil, "a a").err, "common, which was not passed to Define")
	testkit.Fails(t, run(t, mr.Define("j", stage, blank, common), settings{"mapreduce.output.basename": "blank"}, "a").err, "a named output of that name")
	testkit.Fails(t, mr.Define("j", stage, blank, blank).Err(), "is taken")
}

func TestWhatIsPrintedIsOneSoundFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Files{"a": "a 1\n", "b": "b 2\n"}.Write(t, dir)
	printed := func(stage mr.Stage, key string, value any) (string, error) {
		var out strings.Builder
		config := mr.Config{Inputs: []string{dir}, Output: "-", Settings: new(mr.Settings), Stdout: &out, Stderr: io.Discard}
		config.Settings.Set(key, value)
		running, err := mr.Define("j", stage).Submit(t.Context(), config)
		if err == nil {
			_, err = running.Wait()
		}
		return out.String(), err
	}
	type row struct{ Line string }
	table := emitting(func(line string, out *mr.Emitter[mr.None, row]) { out.Emit(mr.None{}, row{line}) }).To(mr.CSVOutput[row]())
	text, err := printed(table, "mapreduce.output.fileoutputformat.compress", false)
	testkit.Must(t, err)
	testkit.Equal(t, text, "Line\na 1\nb 2\n")
	_, err = printed(table, "mapreduce.output.fileoutputformat.compress", true)
	testkit.Fails(t, err, "cannot be joined")

	framed := mr.Reduce(eachWord, mr.Sum).To(countedOutput)
	text, err = printed(framed, "mapreduce.job.reduces", 1)
	testkit.Must(t, err)
	testkit.Equal(t, text, "1 2 a b 4")
	_, err = printed(framed, "mapreduce.job.reduces", 2)
	testkit.Fails(t, err, "cannot be joined")
	_, err = printed(eachLine.To(byFirstWord), "mapreduce.job.reduces", 0)
	testkit.Fails(t, err, "writes in folders")
}
