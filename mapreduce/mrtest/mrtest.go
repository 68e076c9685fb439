// Package mrtest unit-tests a job on text that the test gives it.
//
// It runs the job on the real engine three times: with its combiner never
// applied, applied as usual, and applied often and in reverse. A combiner that is
// not associative and commutative, such as a mean, or one that the reducer
// depends on, gives different results, and the test fails.
package mrtest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/commit"
	"github.com/bobbin-mr/bobbin/internal/conf"
	"github.com/bobbin-mr/bobbin/jobclient"
	"github.com/bobbin-mr/bobbin/mapreduce"
)

// A Case is the input of one test.
type Case struct {
	// Inputs holds the text of each input file; for a job with a Union, of one
	// for each mapper. The files are named 1.txt, 2.txt and so on.
	Inputs []string
	// Settings are applied to the defaults. Site files are not read.
	Settings map[string]any
}

// A Result is what a job made.
type Result struct {
	// Parts holds the text of each part file, in the order of their paths.
	Parts    []string
	Counters jobclient.Counters
}

// Text returns the text of all the parts.
func (r Result) Text() string { return strings.Join(r.Parts, "") }

// Run returns the job's output for the inputs, with default settings. If [Try]
// returns an error, it fails the test.
func Run(t testing.TB, job *mapreduce.Job, inputs ...string) string {
	t.Helper()
	result, err := Try(t.Context(), job, Case{Inputs: inputs})
	if err != nil {
		t.Fatal(err)
	}
	return result.Text()
}

// Try runs a case. It returns an error if the job fails, or if its output
// depends on how its combiner is applied, by more than floats' rounding.
func Try(ctx context.Context, job *mapreduce.Job, c Case) (Result, error) {
	dir, err := os.MkdirTemp("", "mrtest-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // a leftover temporary folder is no reason to fail a test
	var inputs []string
	for i, text := range c.Inputs {
		inputs = append(inputs, filepath.Join(dir, fmt.Sprintf("%d.txt", i+1)))
		if err := os.WriteFile(inputs[i], []byte(text), 0o600); err != nil {
			return Result{}, err
		}
	}
	want, err := run(ctx, job, c, inputs, filepath.Join(dir, "normal"))
	for _, mode := range []string{"never", "often"} {
		var got Result
		if err == nil {
			got, err = run(ctx, job, c, inputs, filepath.Join(dir, mode))
		}
		if err == nil && !slices.EqualFunc(got.Parts, want.Parts, alike) {
			err = fmt.Errorf("%s gave different output with %s=%s: either its combiner is not associative and commutative, "+
				"its reducer depends on the combiner, or it is not deterministic\nnormal:\n%.2000s\n%s:\n%.2000s",
				job.Name(), conf.Combining.Name, mode, want.Text(), mode, got.Text())
		}
	}
	return want, err
}

// run runs the job in the combining mode that the output is named for.
func run(ctx context.Context, job *mapreduce.Job, c Case, inputs []string, output string) (result Result, err error) {
	settings := new(mapreduce.Settings)
	for key, value := range c.Settings {
		settings.Set(key, value)
	}
	settings.Set(conf.Combining.Name, filepath.Base(output))
	running, err := job.Submit(ctx, mapreduce.Config{Inputs: inputs, Output: output, Settings: settings, Stderr: io.Discard})
	if err != nil {
		return result, err
	}
	if result.Counters, err = running.Wait(); err != nil {
		return result, err
	}
	err = filepath.WalkDir(output, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == commit.SkippedFolder:
			return fs.SkipDir
		case entry.IsDir() || entry.Name() == "_SUCCESS":
			return nil
		}
		text, err := os.ReadFile(path)
		result.Parts = append(result.Parts, string(text))
		return err
	})
	return result, err
}

var float = regexp.MustCompile(`-?\d+\.\d+(E-?\d+)?`)

// alike reports whether two texts are equal but for the last digits of floats.
func alike(a, b string) bool {
	return slices.Equal(float.Split(a, -1), float.Split(b, -1)) &&
		slices.EqualFunc(float.FindAllString(a, -1), float.FindAllString(b, -1), func(a, b string) bool {
			x, xShort := parse(a)
			y, yShort := parse(b)
			tolerance := 1e-13
			if xShort && yShort {
				tolerance = 1e-6
			}
			return math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))+1e-14
		})
}

// parse also reports whether the number is written as a float32 would be.
func parse(s string) (f float64, short bool) {
	f, _ = strconv.ParseFloat(s, 64) // the pattern matched
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64)
	return f, rounded == f
}
