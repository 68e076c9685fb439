// Package launch finds, builds and starts the program of a user's job.
package launch

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// unfetched matches what Go says, for each import, when it cannot reach its modules.
var unfetched = regexp.MustCompile(`module lookup disabled by GOPROXY=off|Get "https?://.*`)

// Go runs the go command in dir, and returns what it prints on standard output.
func Go(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "go", args...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(command.Environ(), env...)
	out, err := command.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("building a job needs Go, and there is no go command on the PATH; see https://go.dev/dl/")
	case err != nil && unfetched.Match(stderr.Bytes()):
		return "", fmt.Errorf("go %s, in %s, cannot download a module, which it does once for each; check the network and \"go env GOPROXY\": %s",
			args[0], dir, unfetched.Find(stderr.Bytes()))
	case err != nil:
		return "", fmt.Errorf("go %s, in %s: %w\n%s", args[0], dir, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}

// Executable returns the program for a path that exists: the file itself, or
// the build of a Go package folder or a Go file.
func Executable(ctx context.Context, path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(absolute); {
	case err != nil:
		return "", err
	case info.IsDir() || filepath.Ext(absolute) == ".go":
		program, err := Build(ctx, absolute, runtime.GOOS+"/"+runtime.GOARCH)
		return program, errors.Join(err, os.Setenv(sourceVariable, absolute), os.Setenv(programVariable, program))
	}
	program, err := exec.LookPath(absolute)
	if err != nil {
		return "", fmt.Errorf("%s is not executable; a job is a built-in, an executable or a Go package folder, and comes before its input", path)
	}
	return program, nil
}

// These tell a job's driver what it was built from.
const sourceVariable, programVariable = "BOBBIN_JOB_SOURCE", "BOBBIN_JOB_PROGRAM"

// Source returns the Go package folder or file that "bobbin jar" built an executable from, or "".
func Source(executable string) string {
	built, builtErr := os.Stat(os.Getenv(programVariable))
	if this, err := os.Stat(executable); err != nil || builtErr != nil || !os.SameFile(this, built) {
		return ""
	}
	return os.Getenv(sourceVariable)
}

// Build builds a Go package folder or file for an OS/ARCH. It builds into the
// user's cache, at a path that stays the same, so that Go links again only when
// something has changed.
func Build(ctx context.Context, source, platform string) (string, error) {
	dir, target := source, "."
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		dir, target = filepath.Dir(source), "./"+filepath.Base(source)
	}
	if sources, _ := os.ReadDir(dir); !slices.ContainsFunc(sources, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".go" }) {
		return "", fmt.Errorf("%s holds no Go files; a job comes before its input, and \"bobbin new DIR\" makes one", dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for the job's build: %w", err)
	}
	goos, goarch, _ := strings.Cut(platform, "/")
	id := sha256.Sum256([]byte(platform + source))
	program := filepath.Join(cache, "bobbin", "jobs", fmt.Sprintf("%x", id[:8]), strings.TrimSuffix(filepath.Base(source), ".go"))
	if goos == "windows" {
		program += ".exe"
	}
	// Unless the user wants cgo, the build is static, and runs on nodes with any C library.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=" + cmp.Or(os.Getenv("CGO_ENABLED"), "0")}
	if outsideWorkspace(ctx, dir) {
		env = append(env, "GOWORK=off")
	}
	if _, err := Go(ctx, dir, env, "build", "-buildvcs=false", "-buildmode=exe", "-o", program, target); err != nil {
		return "", err
	}
	if _, err := PlatformOf(program); err != nil {
		return "", fmt.Errorf("%s is not a main package; a job's main function calls mapreduce.Main", source)
	}
	return program, nil
}

// PlatformOf returns the OS/ARCH that a Go executable was built for.
func PlatformOf(executable string) (string, error) {
	info, err := buildinfo.ReadFile(executable)
	if err != nil {
		return "", err
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"], nil
}

// outsideWorkspace reports whether dir lies below a go.work that does not list its module.
func outsideWorkspace(ctx context.Context, dir string) bool {
	if work, _ := Go(ctx, dir, nil, "env", "GOWORK"); work == "" || work == "off" {
		return false
	}
	_, err := Go(ctx, dir, nil, "list", "-find", ".")
	return err != nil
}
