package input

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/internal/storage"
	"github.com/bobbin-mr/bobbin/internal/testkit"
)

var background = context.Background()

func makeTree(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		testkit.Files{name: "x"}.Write(t, ".")
	}
}

func list(typed, output string, pairs ...string) (string, *Listing, error) {
	output, _ = storage.Local{}.RealPath(output)
	listing, err := List(background, settingsOf(pairs...), [][]string{{typed}}, output)
	var names []string
	for _, file := range listing.Sources[0] {
		names = append(names, filepath.ToSlash(file.Name))
	}
	return strings.Join(names, "|"), listing, err
}

func TestWhatAPathNames(t *testing.T) {
	makeTree(t, "in/b.txt", "in/a.txt", "in/sub/c.log", "in/sub/_logs/d.log", "in/.hidden", "in/_SUCCESS", "in/out/part-r-00000",
		"in/"+storage.StagingPrefix+"1-X/part", "odd/[a].txt", "odd/a.txt", "odd/x,y 50% 纺.txt", "odd/{p", "set[1]/e.txt")
	for typed, want := range map[string]string{
		"in":                       "in/a.txt|in/b.txt|in/sub/c.log",
		"in/*":                     "in/a.txt|in/b.txt|in/sub/c.log",
		"in/*/*":                   "", // the second level holds the output
		"in/**/*.log":              "in/sub/c.log",
		"in/{b.txt,sub/c.log}":     "in/b.txt|in/sub/c.log",
		"in/[!a].tx?":              "in/b.txt",
		"in/b.txt,in/a.*,in/b.txt": "in/b.txt|in/a.txt|in/b.txt",
		"in/.hidden":               "in/.hidden",
		"in/sub/_logs":             "in/sub/_logs/d.log",
		"i?/_SUCCESS":              "in/_SUCCESS",
		"odd/[a].txt":              "odd/[a].txt",
		"odd/{p":                   "odd/{p",
		"odd/x,y 50% 纺.txt":        "odd/x,y 50% 纺.txt",
		"odd/x,y*,odd/a.txt":       "odd/x,y 50% 纺.txt|odd/a.txt",
		"set[1]/*.txt":             "set[1]/e.txt",
	} {
		got, _, err := list(typed, "in/out")
		if want == "" {
			testkit.Fails(t, err, "holds the input")
			continue
		}
		testkit.Must(t, err)
		testkit.Equal(t, typed+": "+got, typed+": "+want)
	}
	_, listing, _ := list("in", "in/out")
	testkit.Equal(t, listing.Hidden, 3)
}

func TestEachBadPathIsNamed(t *testing.T) {
	makeTree(t, "in/a.txt", "in/_x", "in/sub/b.txt", "pack/a.zip", "out/part")
	_, _, err := list("absent,in/a.txt,in/*.csv,in/_*,in/**/z,in/[", "out")
	testkit.Fails(t, err, "does not exist: absent", "in/*.csv matches 0 files", "in/_* matches 0", "in/**/z matches 0", "not a valid pattern")
	testkit.Equal(t, errors.Is(err, ErrMissing), true)
	testkit.Files{"b.TAR.gz": ""}.Write(t, ".")
	for name, refusal := range map[string]string{"pack": "a.zip: .zip files are not supported", "b.TAR.gz": ".tar.gz files are not supported"} {
		_, listing, _ := list(name, "out")
		_, err = listing.Splits(background, settingsOf(), []Layout{{}}, false)
		testkit.Fails(t, err, refusal)
	}
	_, _, err = list("-,-", "out")
	testkit.Fails(t, err, "twice")
	_, _, err = list("out/part", "out")
	testkit.Fails(t, err, "holds the input")

	_, _, err = list("in", "out", conf.Recursive.Name, "false")
	testkit.Fails(t, err, "sub", conf.Recursive.Name)
	got, _, err := list("in", "out", conf.Recursive.Name, "false", conf.IgnoreSubdirs.Name, "true")
	testkit.Must(t, err)
	testkit.Equal(t, got, "in/a.txt")
}

func TestLinksAreFollowedButLoopsAreNot(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege on Windows")
	}
	makeTree(t, "in/a:b", "else/c", "out/part")
	for link, target := range map[string]string{"in/else": "../else", "in/up": "..", "in/self": "self", "else/back": "../in"} {
		testkit.Must(t, os.Symlink(target, link))
	}
	got, listing, err := list("in", "out")
	testkit.Must(t, err)
	testkit.Equal(t, got, "in/a:b|in/else/c")
	testkit.Equal(t, len(listing.Warnings), 3)

	testkit.Must(t, os.Symlink("../out/part", "in/old"))
	_, _, err = list("in", "out")
	testkit.Fails(t, err, "holds the input in/old")
	testkit.Must(t, os.Symlink("gone", "in/broken"))
	_, _, err = list("in", "else")
	testkit.Fails(t, err, "in/broken", "no such file")
}

func TestSplitsAreHadoops(t *testing.T) {
	sized := func(name string, size int64) File { return File{Name: name, Size: size} }
	listing := Listing{Sources: [][]File{{sized("a", 12), sized("b", 0)}, {sized("c.gz", 30), sized("d", 5)}}}
	splits, err := listing.Splits(background, settingsOf(conf.MaxSplit.Name, "5"), []Layout{{}, {}}, false)
	testkit.Must(t, err)
	var got [][4]int64
	for _, s := range splits {
		got = append(got, [4]int64{int64(s.Source), s.Offset, s.Length, int64(s.Number)})
	}
	testkit.Equal(t, got, [][4]int64{{0, 0, 5, 1}, {0, 5, 5, 2}, {0, 10, 2, 4}, {0, 0, 0, 5}, {1, 0, 30, 0}, {1, 0, 5, 3}})

	splits, err = listing.Splits(background, settingsOf(conf.MaxSplit.Name, "11"), []Layout{{}, {}}, false)
	testkit.Must(t, err)
	testkit.Equal(t, splits[0].Length, 12) // within a tenth of the size
}
