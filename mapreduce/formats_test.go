package mapreduce_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

const (
	splitSize   = "mapreduce.input.fileinputformat.split.maxsize"
	skipRecords = "mapreduce.input.skip.bad.records"
	skipFiles   = "mapreduce.input.skip.bad.files"
)

// runOn runs a job on the files of the folder "in", or on no input if there are none.
func runOn(t *testing.T, stage mr.Stage, values settings, files testkit.Files) (o outcome) {
	t.Helper()
	t.Chdir(t.TempDir())
	var log bytes.Buffer
	config := mr.Config{Output: "out", Settings: new(mr.Settings), Stderr: &log}
	for key, value := range values {
		config.Settings.Set(key, value)
	}
	if files.Write(t, "in"); files != nil {
		config.Inputs = []string{"in"}
	}
	running, err := mr.Define("j", stage).Submit(t.Context(), config)
	if o.err = err; err == nil {
		o.counters, o.err = running.Wait()
	}
	if o.log = log.String(); o.err == nil {
		o.files = testkit.Read(t, "out")
	}
	return o
}

// showing prints each record on a line.
func showing[R any](format mr.Format[R]) mr.Mapped[mr.None, string] {
	return mr.Map(format, func(record R, out *mr.Emitter[mr.None, string]) error {
		out.Emit(mr.None{}, fmt.Sprint(record))
		return nil
	})
}

// under returns the files whose names start with prefix, in order.
func (o outcome) under(t testkit.T, prefix string) (texts []string) {
	t.Helper()
	testkit.Must(t, o.err)
	for _, name := range slices.Sorted(maps.Keys(o.files)) {
		if strings.HasPrefix(name, prefix) {
			texts = append(texts, o.files[name])
		}
	}
	return texts
}

func (o outcome) sortedLines(t testkit.T) string {
	t.Helper()
	return strings.Join(slices.Sorted(strings.Lines(strings.Join(o.under(t, "part"), ""))), "")
}

type skip struct{ File, Place, Cause, Text string }

func (o outcome) skips(t testkit.T) (all []skip) {
	t.Helper()
	for line := range strings.Lines(strings.Join(o.under(t, "_skipped/"), "")) {
		var s skip
		testkit.Must(t, json.Unmarshal([]byte(line), &s))
		s.File = strings.ReplaceAll(s.File, string(os.PathSeparator), "/")
		all = append(all, s)
	}
	return all
}

func (o outcome) skipped(what string) int64 {
	return o.counters.Get("File Input Format Counters", "Bad "+what+" Skipped")
}

func gzipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.NoCompression)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestKeyValueLines(t *testing.T) {
	stage, files := showing(mr.KeyValueLines()), testkit.Files{"a": "k\tv\tw\nall=>key\n\tv\n"}
	testkit.Equal(t, runOn(t, stage, nil, files).text(t), lines("{k v\tw}", "{all=>key }", "{ v}"))
	other := settings{"key.value.separator.in.input.line": "=>", "textinputformat.record.delimiter": "w\n"}
	testkit.Equal(t, runOn(t, stage, other, files).text(t), lines("{k\tv\t }", "{all key\n\tv\n}"))
	testkit.Fails(t, errors.New(runOn(t, stage, settings{"textinputformat.record.delimiter": `\n\n`}, files).log), "taken literally")
}

func TestNLinesGivesEachRunATask(t *testing.T) {
	got := runOn(t, showing(mr.NLines(2)), nil, testkit.Files{"a": "a\r\nb\nlonger\nd\ne", "b.gz": gzipped("f\ng\nh\n")})
	testkit.Equal(t, got.under(t, "part"), []string{lines("{a 0}", "{b 3}"), lines("{longer 5}", "{d 12}"), lines("{e 14}"), lines("{f 0}", "{g 2}", "{h 4}")})
	testkit.Equal(t, got.counters.Get("Job Counters", "Launched map tasks"), 4)
	got = runOn(t, showing(mr.NLines(0)), nil, testkit.Files{"a": "\n\nc\n", "b": "\xff\xfed\x00\n\x00e\x00"})
	testkit.Equal(t, got.under(t, "part"), []string{"{ 0}\n", "{ 1}\n", "{c 2}\n", "{d 0}\n{e 2}\n"})
	testkit.Fails(t, runOn(t, showing(numbers(mr.NLines(2))), nil, testkit.Files{"a": "1\n2\n3\nx\n"}).err, "a at line 4 (byte offset 6)")
}

func TestFixedLength(t *testing.T) {
	const data = "\xff\xfea" + "b\rc" + "def" + "ghi"
	got := runOn(t, showing(mr.FixedLength(3)), settings{splitSize: 7}, testkit.Files{"a": data, "b.gz": gzipped("jkl"), "c": ""})
	testkit.Equal(t, got.sortedLines(t), lines("b\rc", "def", "ghi", "jkl", "\xff\xfea"))
	testkit.Equal(t, got.framework("Map input records"), 5)

	stage, files := showing(mr.FixedLength(0)), testkit.Files{"a": data}
	testkit.Fails(t, runOn(t, stage, nil, files).err, "fixedlengthinputformat.record.length")
	values := settings{"fixedlengthinputformat.record.length": 5, splitSize: 1}
	testkit.Fails(t, runOn(t, stage, values, files).err, "a at record 3 (byte offset 10)", "ends 2 bytes into a record of 5")
	values[skipRecords] = true
	testkit.Equal(t, runOn(t, stage, values, files).skipped("Records"), 1)
	testkit.Fails(t, runOn(t, stage, values, testkit.Files{"a.gz": gzipped("12345abcde")[:20]}).err, "a.gz", "damaged")
}

func TestWholeFiles(t *testing.T) {
	stage := mr.Map(mr.WholeFiles(), func(file mr.File, out *mr.Emitter[string, string]) error {
		out.Emit(file.Name[len("in/"):], fmt.Sprintf("%q", file.Data))
		return nil
	})
	files := testkit.Files{"a": "\xff\xfeone\ntwo", "b.gz": gzipped("0123456789x"), "c": "", "d.zip": "PK"}
	testkit.Equal(t, runOn(t, stage, settings{splitSize: 1}, files).sortedLines(t), lines(`a	"\xff\xfeone\ntwo"`, `b.gz	"0123456789x"`, `c	""`, `d.zip	"PK"`))
	testkit.Fails(t, runOn(t, stage, settings{"mapreduce.input.wholefile.maxlength": 10}, files).err, "b.gz: the file is over the limit of 10 bytes")
}

func TestRange(t *testing.T) {
	stage := showing(mr.Range(func(s *mr.Settings) (int64, int, error) {
		n, err := s.Int("n", 0)
		return int64(n), 0, err
	}))
	got := runOn(t, stage, settings{"n": 5, "mapreduce.job.maps": 3}, nil)
	testkit.Equal(t, got.under(t, "part"), []string{"0\n1\n", "2\n3\n", "4\n"})
	testkit.Equal(t, got.framework("Map input records"), 5)
	testkit.Equal(t, got.counters.Get("Job Counters", "Launched map tasks"), 3)
	testkit.Equal(t, got.counters.Get("File Input Format Counters", "Bytes Read"), 0)
	testkit.Equal(t, runOn(t, stage, settings{"n": 1, "mapreduce.job.maps": 2}, nil).under(t, "part"), []string{"0\n", ""})
	testkit.Fails(t, runOn(t, stage, settings{"n": -1}, nil).err, "-1 numbers")
	testkit.Fails(t, runOn(t, stage, nil, testkit.Files{"a": ""}).err, "takes no input")
	both := mr.Union(stage, showing(mr.KeyValueLines()))
	testkit.Equal(t, runOn(t, both, settings{"n": 2}, testkit.Files{"a": "k"}).sortedLines(t), lines("0", "1", "{k }"))
}

// pairs reads records of two bytes, of which "!!" is bad and "??" spoils the file.
func pairs(cut mr.Cut) mr.Format[string] {
	return mr.NewFormat(cut, func(split *mr.Split, yield func(string) bool) error {
		file, err := split.ReaderAt()
		for at, b := split.Offset(), make([]byte, 2); err == nil && at < split.End(); at += 2 {
			switch _, err = file.ReadAt(b, at); {
			case string(b) == "??":
				return errors.New("spoilt")
			case string(b) == "!!" && !split.BadRecord(errors.New("shouting")), string(b) != "!!" && !yield(string(b)):
				return nil
			}
		}
		return err
	})
}

func TestFormatsOfUsersOwn(t *testing.T) {
	afterDots := mr.CutBy(func(file *mr.Split, _ int64) (starts []int64, err error) {
		stream, err := file.Stream()
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(stream)
		if data[0] == '?' {
			err = errors.New("no index")
		}
		return []int64{0, int64(bytes.IndexByte(data, '.') + 1), file.FileSize()}, err
	})
	files, small := testkit.Files{"a": "a.bbccdd"}, settings{splitSize: 5}
	testkit.Equal(t, runOn(t, showing(pairs(afterDots)), small, files).under(t, "part"), []string{"bb\ncc\ndd\n", "a.\n"})
	testkit.Equal(t, runOn(t, showing(pairs(mr.CutEvery(2))), small, files).under(t, "part"), []string{"a.\nbb\n", "cc\ndd\n"})
	got := runOn(t, showing(pairs(mr.CutNever())), small, files)
	testkit.Equal(t, got.text(t), "a.\nbb\ncc\ndd\n")
	testkit.Equal(t, got.framework("Map input records"), 4)
	testkit.Equal(t, got.counters.Get("File Input Format Counters", "Bytes Read"), 8)

	stage := showing(pairs(afterDots))
	testkit.Fails(t, runOn(t, stage, nil, testkit.Files{"a": "a.bb!!"}).err, "a at record 2 of the split at byte offset 2: bad record: shouting")
	testkit.Fails(t, runOn(t, stage, nil, testkit.Files{"a": "??"}).err, "a: no index", skipFiles)
	testkit.Fails(t, runOn(t, stage, nil, testkit.Files{"a.gz": gzipped("aa")}).err, "needs to seek")
	got = runOn(t, stage, settings{skipFiles: true, skipRecords: true}, testkit.Files{"a": "a.!!bb", "b": "??"})
	testkit.Equal(t, got.sortedLines(t), "a.\nbb\n")
	testkit.Equal(t, got.skips(t), []skip{{"in/a", "record 1 of the split at byte offset 2", "shouting", ""}, {"in/b", "record 1", "spoilt", ""}})

	for want, format := range map[string]mr.Format[string]{
		"no good": mr.Parse(mr.InvalidFormat[string](errors.New("no good")), strconv.Unquote), "CutEvery(0)": pairs(mr.CutEvery(0)),
		"needs a function": mr.NewFormat[string](mr.CutNever(), nil), "needs a format": mr.Parse(mr.Format[string]{}, strconv.Unquote),
		"FixedLength(-1)": mr.FixedLength(-1),
	} {
		testkit.Fails(t, mr.Define("j", showing(format)).Err(), want)
	}
}

func numbers(from mr.Format[mr.Line]) mr.Format[int] {
	return mr.Parse(from, func(line mr.Line) (int, error) {
		if strings.HasPrefix(line.Text, "#") {
			return 0, mr.ErrNoRecord
		}
		return strconv.Atoi(line.Text)
	})
}

func TestBadRecordsFailTheJobOrAreSkipped(t *testing.T) {
	text := "#\r\n" + strings.Repeat("1\n", 98) + "oops\n1\n"
	for name, stage := range map[string]mr.Stage{
		"format": showing(numbers(mr.Lines())),
		"mapper": mr.Map(mr.Lines(), func(line mr.Line, _ *counting) error {
			_, err := strconv.Atoi(strings.Replace(line.Text, "#", "0", 1))
			return mr.BadRecord(err)
		}),
		"split": mr.Reduce(mr.MapSplit(mr.Lines(), func(task *mr.Task, all iter.Seq[mr.Line], _ *counting) error {
			for line := range all {
				_, err := strconv.Atoi(strings.Replace(line.Text, "#", "0", 1))
				if err = task.SkipRecord(err); err != nil {
					return err
				}
			}
			return nil
		}), mr.Sum),
	} {
		for file, content := range map[string]string{"a": text, "a.gz": gzipped(text)} {
			err := runOn(t, stage, settings{splitSize: 30, skipFiles: true}, testkit.Files{file: content}).err
			testkit.Fails(t, err, file+" at line 100 (byte offset 199", `bad record: strconv.Atoi: parsing "oops"`, skipRecords)
			testkit.Equal(t, errors.Is(err, mr.ErrBadRecord) && errors.Is(err, strconv.ErrSyntax), true)
		}
		got := runOn(t, stage, settings{splitSize: 30, skipRecords: true}, testkit.Files{"a": text})
		testkit.Equal(t, got.skips(t), []skip{{"in/a", "line 100 (byte offset 199)", `strconv.Atoi: parsing "oops": invalid syntax`, "oops"}})
		testkit.Equal(t, got.skipped("Records"), 1)
		testkit.Equal(t, got.framework("Map input records"), map[string]int64{"format": 99, "mapper": 101, "split": 101}[name])
		testkit.Fails(t, errors.New(got.log), "Skipped a bad record: ", "a at line 100", "_skipped")
	}
	testkit.Fails(t, runOn(t, mr.Map(mr.Lines(), refuseB), settings{skipRecords: true}, testkit.Files{"a": "b"}).err, "refuseB")
}

func TestTheListOfBadRecordsIsBounded(t *testing.T) {
	got := runOn(t, showing(numbers(mr.Lines())), settings{skipRecords: true}, testkit.Files{"a": strings.Repeat("x", 5000) + strings.Repeat("\n", 3000)})
	testkit.Equal(t, got.skipped("Records"), 3000)
	listed := got.skips(t)
	testkit.Equal(t, []int{len(listed), len(listed[0].Text), len(listed[0].Cause)}, []int{1000, 1024, 1024})
	testkit.Equal(t, strings.Count(got.log, "Skipped a bad record"), 10)
}

func TestADamagedArchiveIsSkippedWhole(t *testing.T) {
	long := gzipped(strings.Repeat("1\n", 200_000))
	files := testkit.Files{"cut.gz": long[:len(long)-9], "flipped.gz": strings.Replace(long, "1\n1\n1", "1\n7\n1", 1), "good.gz": gzipped("2\n"), "plain.gz": "3\n"}
	stage := showing(numbers(mr.Lines()))
	testkit.Fails(t, runOn(t, stage, settings{skipRecords: true}, files).err, "damaged", skipFiles)
	got := runOn(t, stage, settings{skipFiles: true}, files)
	testkit.Equal(t, got.sortedLines(t), "2\n")
	testkit.Equal(t, got.skipped("Files"), 3)
	testkit.Equal(t, len(got.skips(t)), 3)
	testkit.Fails(t, errors.New(got.log), "Skipped a bad file: ", "flipped.gz: the gzip data is damaged")
}
