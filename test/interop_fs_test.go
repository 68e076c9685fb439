//go:build interop

package test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/internal/testkit/servers"
	mr "github.com/bobbin-mr/bobbin/mapreduce"
	"github.com/bobbin-mr/bobbin/mapreduce/seqfile"
)

var clock = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?`)

func TestInteropFSShellIsHadoops(t *testing.T) {
	t.Parallel()
	hdfs := servers.SharedHDFS(t)
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	fmt.Fprintln(zip, "unpacked")
	testkit.Must(t, zip.Close())
	files := testkit.Files{
		"a": "warp\n", "big": strings.Repeat("0123456789\n", 30_000), "text.gz": packed.String(),
		"tree/one": strings.Repeat("1", 1280), "tree/two": strings.Repeat("2", 2048), "tree/sub/three": "3",
		"pairs.seq": fileOf(t, seqfile.Output[float64, mr.None](), nil, 3, func(i int) (float64, mr.None) { return float64(i), mr.None{} }),
	}
	commands := strings.TrimSpace(testkit.Read(t, "testdata/fs")["commands"])
	options := []string{"-Dfs.defaultFS=" + hdfs.URI(), "-Ddfs.replication=2"}
	ours, theirs := t.TempDir(), t.TempDir()
	files.Write(t, ours)
	files.Write(t, theirs)
	ourTop, theirTop := strings.TrimPrefix(hdfs.NewPath(), hdfs.URI()), strings.TrimPrefix(hdfs.NewPath(), hdfs.URI())

	script := filepath.Join(t.TempDir(), "script")
	testkit.Must(t, os.WriteFile(script, []byte(strings.ReplaceAll(commands, "@", theirTop)), 0o666))
	want := strings.Split(hadoop(t, theirs, "Shell", append(options, script)...).exits(t, 0).stdout.String(), "\x00")
	plain := func(text, top string) string {
		if strings.HasSuffix(text, "exit 255") {
			return "exit 255" // after a usage text of its own
		}
		text = strings.ReplaceAll(text, top, "@")
		text = strings.ReplaceAll(text, ": `"+hdfs.URI()+"@/none/x'", "") // which says the path again
		return clock.ReplaceAllString(text, "YYYY-MM-DD HH:MM")
	}
	for i, line := range strings.Split(commands, "\n") {
		p := bobbin(t, ours, append(append([]string{"fs"}, options...), strings.Fields(strings.ReplaceAll(line, "@", ourTop))...)...)
		p.Stderr = p.Stdout
		_ = p.Run() // its code is compared
		got := fmt.Sprintf("%sexit %d", &p.stdout, p.ProcessState.ExitCode())
		if got, want := plain(got, ourTop), plain(want[i], theirTop); got != want {
			t.Errorf("%s gives\n%.3000s\nand in Hadoop\n%.3000s", line, got, want)
		}
	}
	left := testkit.Read(t, theirs)
	maps.DeleteFunc(left, func(name, _ string) bool { return strings.HasSuffix(name, ".crc") })
	testkit.Equal(t, testkit.Read(t, ours), left)
}

func TestInteropFSShellBetweenFileSystems(t *testing.T) {
	t.Parallel()
	hdfs := servers.SharedHDFS(t)
	s3 := servers.SharedS3(t)
	dir, onHDFS, onS3 := t.TempDir(), hdfs.NewPath(), s3.NewPath()
	fs := func(args ...string) *process {
		p := bobbin(t, dir, append([]string{"fs"}, args...)...)
		p.Env = append(os.Environ(), s3.Env()...)
		return p
	}
	files := testkit.Files{"a b/纺 [1]%20": "warp\n", "a b/none": "", "_big": strings.Repeat("0123456789abcde\n", 1<<20)}
	files.Write(t, filepath.Join(dir, "tree"))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "tree", "empty"), 0o777))

	fs("-mkdir", onHDFS).exits(t, 0)
	fs("-put", "tree", onS3+"/new/first").exits(t, 0)
	fs("-put", "tree/_big", onS3+"/new/first").exits(t, 1, "File exists")
	fs("-put", "-f", "tree/_big", onS3+"/new/first").exits(t, 0)
	fs("-mv", onS3+"/new/first", onS3+"/other/second").exits(t, 0)
	testkit.Equal(t, fs("-ls", "-C", onS3+"/o*/*").text(t), onS3+"/other/second/_big\n"+onS3+"/other/second/a b\n"+onS3+"/other/second/empty")
	testkit.Equal(t, fs("-cat", onS3+"/other/second/a b/纺 [1]%20").text(t), "warp")
	testkit.Equal(t, len(fs("-tail", onS3+"/other/second/_big").exits(t, 0).stdout.String()), 1024)
	fs("-mv", onS3+"/other/second", onHDFS).exits(t, 0)
	fs("-test", "-e", onS3+"/other/second").exits(t, 1)
	fs("-cp", "-p", onHDFS+"/second", onS3+"/third/").exits(t, 0)
	for _, copied := range []string{onHDFS + "/second", onS3 + "/third/second"} {
		testkit.Equal(t, strings.Fields(fs("-count", copied).text(t))[:3], []string{"3", "3", "16777221"})
	}
	fs("-mv", onHDFS+"/second", "back").exits(t, 0)
	fs("-get", onS3+"/third/second", "got").exits(t, 0)
	for _, name := range []string{"back", "got"} {
		testkit.Equal(t, maps.Equal(testkit.Read(t, filepath.Join(dir, name)), files), true)
	}
	testkit.Equal(t, fs("-ls", onHDFS).text(t), "")

	fs("-touchz", onHDFS+"/z", onS3+"/z").exits(t, 0)
	moved := fs("-D", "fs.trash.interval=60", "-rm", onHDFS+"/z").text(t)
	fs("-rm", "-Dfs.trash.interval=60", moved[strings.LastIndex(moved, " ")+1:]).exits(t, 0)
	testkit.Equal(t, strings.Contains(moved, "/.Trash/Current/"), true)
	fs("-rmdir", onS3+"/third").exits(t, 1, "Directory is not empty")
	testkit.Equal(t, fs("-rm", "-r", onS3+"/*").text(t), fmt.Sprintf("Deleted %[1]s/new\nDeleted %[1]s/other\nDeleted %[1]s/third\nDeleted %[1]s/z", onS3))
	fs("-ls", "s3a://no-such-bucket/x").exits(t, 1, "bucket")
}
