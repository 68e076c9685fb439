package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestFormatsAndBadInputAreTheSameInBothModes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	notes := "text,id\n" + strings.Repeat(strings.Repeat("\""+strings.Repeat("a,1\n", 99)+"\",7\n", 500)+"bad,x\n", 30)
	testkit.Files{"in/notes.csv": notes, "in/broken.csv.gz": "text,id\n", "few": "a\nb\nc\n"}.Write(t, c.work)
	const small = "-Dmapred.max.split.size=500000"
	for i, args := range [][]string{
		{"notes", small, "-Dmapreduce.input.skip.bad.records=true", "-Dmapreduce.input.skip.bad.files=true", "in"},
		{"nlines", "-Dmapreduce.input.lineinputformat.linespermap=2", "few"},
		{"range", "-Dmapreduce.job.maps=3"},
	} {
		here, there := fmt.Sprint("local", i), fmt.Sprint("yarn", i)
		runs := []*process{testJob(t, c.work, append(args, here)...).exits(t, 0), c.job(append(args, there)...).exits(t, 0)}
		testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, there)), testkit.Read(t, filepath.Join(c.work, here)))
		for _, run := range runs {
			if testkit.Equal(t, run.counter(t, "Map input records"), []int64{15_000, 3, 10}[i]); i > 0 {
				testkit.Equal(t, run.counter(t, "Launched map tasks"), int64(i+1))
				continue
			}
			testkit.Equal(t, []int64{run.counter(t, "Bad Records Skipped"), run.counter(t, "Bad Files Skipped")}, []int64{30, 1})
			testkit.Equal(t, strings.Count(run.stderr.String(), "Skipped a bad record: "), 10)
			testkit.Equal(t, strings.Count(run.stderr.String(), "Skipped a bad file: "), 1)
		}
	}
	listed := fmt.Sprint(testkit.Read(t, filepath.Join(c.work, "yarn0", "_skipped")))
	testkit.Equal(t, []int{strings.Count(listed, `"text":"bad,x"`), strings.Count(listed, "line 1500031 ")}, []int{30, 1})
	testJob(t, c.work, "range", "-overwrite", "local0").exits(t, 0)

	testkit.Files{"late.csv": strings.ReplaceAll(notes, "bad,x", "good,1") + "bad,x\n"}.Write(t, c.work)
	c.job("notes", small, "-Dmapreduce.map.maxattempts=1", "late.csv", "new").exits(t, 1, "late.csv at line 1500032 ", `the column ID has "x"`)
}
