// Package scaffold makes a module for a new job, or adds the SDK to one that exists.
//
// Bobbin's module is not published, so the module gets its own copy of the SDK
// and a replace directive. It then builds on any machine, with or without Bobbin.
package scaffold

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bobbin-mr/bobbin"
	"github.com/bobbin-mr/bobbin/internal/launch"
)

const (
	module = "github.com/bobbin-mr/bobbin"
	// CopyDir is where a module keeps its copy of the SDK.
	CopyDir = "third_party/bobbin"
	// copyMarker tells a copy, which may be replaced, from a folder of the user's.
	copyMarker = "README.md"
	copyReadme = "This is a copy of Bobbin's SDK. Do not edit it: `bobbin new`, run on this module, replaces it.\n"
)

//go:embed template
var template embed.FS

// IsModule reports whether dir is the top of a Go module.
func IsModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// NewJob makes a module with a job and its test in dir, which is empty but for
// hidden files, or does not exist. If it fails, it leaves nothing of its own.
func NewJob(ctx context.Context, dir string) (err error) {
	entries, err := os.ReadDir(dir)
	existed := err == nil
	if !existed && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] != '.' }) {
		return fmt.Errorf("%s is neither empty nor the top of a Go module; name a new folder", dir)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	defer func() {
		made := []string{"."}
		if existed {
			made = []string{"go.mod", "go.sum", "main.go", "main_test.go", path.Dir(CopyDir)}
		}
		for i := 0; err != nil && i < len(made); i++ {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, made[i])))
		}
	}()
	name := strings.Trim(notInName.ReplaceAllString(filepath.Base(absolute), "-"), "-")
	if name == "" {
		name = "job"
	}
	for _, file := range []string{"main.go", "main_test.go"} {
		text, _ := template.ReadFile("template/" + file + ".txt") // it is embedded
		if err := os.WriteFile(filepath.Join(dir, file), bytes.ReplaceAll(text, []byte("JOBNAME"), []byte(name)), 0o666); err != nil {
			return err
		}
	}
	// A bare name, such as sort, could be that of a standard package.
	if _, err := launch.Go(ctx, dir, []string{"GOWORK=off"}, "mod", "init", "jobs/"+name); err != nil {
		return err
	}
	return AddSDK(ctx, dir)
}

// AddSDK gives the module in dir this build's SDK, in place of any earlier copy.
func AddSDK(ctx context.Context, dir string) error {
	if err := copySDK(filepath.Join(dir, CopyDir)); err != nil {
		return err
	}
	// With the checksums at hand, Go needs nothing that its cache already has.
	if err := addChecksums(filepath.Join(dir, "go.sum")); err != nil {
		return err
	}
	// Listing a package that imports the SDK records the modules that the SDK
	// needs. "go get" would ask the network for the SDK itself, and "go mod tidy"
	// would drop it from a module that does not import it yet.
	importer := "_imports-" + rand.Text()
	defer os.RemoveAll(filepath.Join(dir, importer)) //nolint:errcheck // Go ignores such a folder
	source := "package p\n"
	for _, name := range []string{"jsonl", "mrtest", "seqfile", "text"} {
		source += fmt.Sprintf("import _ %q\n", module+"/mapreduce/"+name)
	}
	if err := writeFile(filepath.Join(dir, importer, "p.go"), []byte(source)); err != nil {
		return err
	}
	steps := [][]string{
		{"mod", "edit", "-require=" + module + "@v0.0.0", "-replace=" + module + "=./" + CopyDir},
		{"list", "-mod=mod", "-deps", "./" + importer},
		requireParquet(),
	}
	if _, err := os.Stat(filepath.Join(dir, "vendor", "modules.txt")); err == nil {
		steps = append(steps, []string{"mod", "vendor"})
	}
	for _, args := range steps {
		if _, err := launch.Go(ctx, dir, []string{"GOWORK=off"}, args...); err != nil {
			return err
		}
	}
	return nil
}

// requireParquet returns the go command that lets a job import package parquet.
// Listing that package would download its modules for every job.
func requireParquet() []string {
	args := []string{"mod", "edit"}
	goMod, _ := bobbin.Source.ReadFile("go.mod") // it is embedded
	for _, found := range parquetModules.FindAllSubmatch(goMod, -1) {
		args = append(args, fmt.Sprintf("-require=%s@%s", found[1], found[2]))
	}
	return args
}

var parquetModules = regexp.MustCompile(`(github\.com/(?:parquet-go/\S+|andybalholm/brotli|twpayne/go-geom|google/uuid)) (v\S+)`)

func copySDK(target string) error {
	if _, err := os.Stat(target); err == nil {
		if marker, _ := os.ReadFile(filepath.Join(target, copyMarker)); !bytes.HasPrefix(marker, []byte(copyReadme[:30])) {
			return fmt.Errorf("%s exists and is not a copy of the SDK; move it away", target)
		}
	}
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(target, copyMarker), []byte(copyReadme)); err != nil {
		return err
	}
	return fs.WalkDir(bobbin.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			return err
		}
		data, _ := bobbin.Source.ReadFile(name) // it is embedded
		return writeFile(filepath.Join(target, name), data)
	})
}

func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o666)
}

func addChecksums(goSum string) error {
	theirs, err := os.ReadFile(goSum)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours, _ := bobbin.Source.ReadFile("go.sum") // it is embedded
	lines := strings.FieldsFunc(string(theirs)+"\n"+string(ours), func(r rune) bool { return r == '\n' || r == '\r' })
	slices.Sort(lines)
	return os.WriteFile(goSum, []byte(strings.Join(slices.Compact(lines), "\n")+"\n"), 0o666)
}
