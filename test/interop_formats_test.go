//go:build interop

package test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/mrtest"
	"github.com/bobbin-mr/bobbin/mapreduce/seqfile"
)

const compressKey = "mapreduce.output.fileoutputformat.compress"

// javaCodecs are those that Hadoop has without its native library.
var javaCodecs = []string{"DefaultCodec", "GzipCodec", "BZip2Codec", "SnappyCodec", "Lz4Codec"}

// fileOf returns the part file of a job that emits n records.
func fileOf[K, V any](t *testing.T, output mr.Output[K, V], settings map[string]any, n int, record func(i int) (K, V)) string {
	t.Helper()
	job := mr.Define("write", mr.Map(mr.Lines(), func(_ mr.Line, out *mr.Emitter[K, V]) error {
		for i := range n {
			out.Emit(record(i))
		}
		return nil
	}).To(output))
	result, err := mrtest.Try(t.Context(), job, mrtest.Case{Inputs: []string{"go"}, Settings: settings})
	testkit.Must(t, err)
	return result.Text()
}

// linesOf returns a line for each record of a file, which it reads in small splits.
func linesOf[R any](t *testing.T, format mr.Format[R], file string, line func(R) string) string {
	t.Helper()
	mapped := mr.Map(format, func(record R, out *mr.Emitter[mr.None, string]) error {
		out.Emit(mr.None{}, line(record))
		return nil
	})
	ordered := mr.Define("read", mr.Reduce(mapped, mr.Identity))
	result, err := mrtest.Try(t.Context(), ordered, mrtest.Case{Inputs: []string{file}, Settings: map[string]any{"mapred.max.split.size": 40_000}})
	testkit.Must(t, err)
	return result.Text()
}

// recode has Hadoop read files and write them again. It returns the folder of the results, and what is in it.
func recode(t *testing.T, files testkit.Files) (string, testkit.Files) {
	dir := t.TempDir()
	files.Write(t, filepath.Join(dir, "in"))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "out"), 0o777))
	hadoop(t, dir, "Recode", "-Dio.seqfile.compress.blocksize=100000", "in", "out").exits(t, 0)
	return filepath.Join(dir, "out"), testkit.Read(t, filepath.Join(dir, "out"))
}

func scrambled(i int) string { return fmt.Sprintf("%x", uint64(i)*0x9e3779b97f4a7c15) }

func TestInteropSequenceFiles(t *testing.T) {
	t.Parallel()
	ours, want := testkit.Files{}, map[string]string{}
	record := func(i int) (int64, string) {
		var value strings.Builder
		for j := range i % 7 * 1000 {
			value.WriteString(scrambled(i<<16 + j))
		}
		return int64(i), value.String()
	}
	for _, mode := range []string{"NONE", "RECORD", "BLOCK"} {
		for _, codec := range javaCodecs {
			settings := map[string]any{compressKey: true, compressKey + ".type": mode, compressKey + ".codec": codec, "io.seqfile.compress.blocksize": 300_000}
			for _, n := range []int{0, 1, 15} {
				name := fmt.Sprint(mode, codec, n, ".seq")
				ours[name] = fileOf(t, seqfile.Output[int64, string](), settings, n, record)
				want[name] = fileOf(t, mr.Text[int64, string](), nil, n, record)
			}
			name := mode + codec + "null.seq"
			ours[name] = fileOf(t, seqfile.Output[mr.None, mr.None](), settings, 2, func(int) (_, _ mr.None) { return })
			want[name] = "(null)\t(null)\n(null)\t(null)\n"
		}
	}
	ours["a.seq"] = fileOf(t, seqfile.Output[string, []byte](), nil, 1, func(int) (string, []byte) { return "纺织", []byte{0, 255} })
	ours["b.seq"] = fileOf(t, seqfile.Output[int32, float32](), nil, 1, func(int) (int32, float32) { return -7, 0.1 })
	ours["c.seq"] = fileOf(t, seqfile.Output[seqfile.VInt, seqfile.VLong](), nil, 1, func(int) (seqfile.VInt, seqfile.VLong) { return -300, 1 << 62 })
	ours["d.seq"] = fileOf(t, seqfile.Output[bool, float64](), nil, 1, func(int) (bool, float64) { return true, 1e-4 })
	want["a.seq"], want["b.seq"], want["c.seq"], want["d.seq"] = "纺织\t00 ff\n", "-7\t0.1\n", "-300\t4611686018427387904\n", "true\t1.0E-4\n"

	_, theirs := recode(t, ours)
	for name := range ours {
		if theirs[name+".txt"] != want[name] {
			t.Errorf("Hadoop misread %s", name)
		}
		if linesOf(t, seqfile.AsText(), theirs[name], func(r seqfile.Record[string, string]) string { return r.Key + "\t" + r.Value }) != want[name] {
			t.Errorf("Hadoop's %s was misread", name)
		}
	}
}

func TestInteropCompressedText(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 60_000 {
		fmt.Fprintln(&text, scrambled(i))
	}
	dir, ours := t.TempDir(), testkit.Files{}
	testkit.Files{"in/long": text.String(), "in/none": ""}.Write(t, dir)
	testJob(t, dir, "offsets", "in", "plain").exits(t, 0)
	plain := testkit.Read(t, filepath.Join(dir, "plain"))
	for _, codec := range javaCodecs {
		testJob(t, dir, "offsets", "-D"+compressKey+"=true", "-D"+compressKey+".codec=org.apache.hadoop.io.compress."+codec, "in", codec).exits(t, 0)
		maps.Copy(ours, testkit.Read(t, filepath.Join(dir, codec)))
	}
	delete(ours, "_SUCCESS")
	testkit.Equal(t, len(ours), 2*len(javaCodecs))
	out, theirs := recode(t, ours)
	for name := range ours {
		original := strings.TrimSuffix(name, filepath.Ext(name))
		if theirs[name+".txt"] != plain[original] {
			t.Errorf("Hadoop misread %s", name)
		}
		if testJob(t, out, "offsets", name, "-").text(t) != testJob(t, dir, "offsets", "plain/"+original, "-").text(t) {
			t.Errorf("Hadoop's %s was misread", name)
		}
	}
}
