// Package launch finds, builds and starts the program of a user's job.
package launch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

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
	case info.IsDir():
		return build(ctx, absolute, ".")
	case filepath.Ext(absolute) == ".go":
		return build(ctx, filepath.Dir(absolute), "./"+filepath.Base(absolute))
	}
	program, err := exec.LookPath(absolute)
	if err != nil {
		return "", fmt.Errorf("%s is not executable; a job is a built-in, an executable or a Go package folder, and comes before its input", path)
	}
	return program, nil
}

// build builds into the user's cache, at a path that stays the same, so that
// Go links again only when something has changed.
func build(ctx context.Context, dir, target string) (string, error) {
	if sources, _ := os.ReadDir(dir); !hasGoFile(sources) {
		return "", fmt.Errorf("%s holds no Go files; a job comes before its input, and \"bobbin new DIR\" makes one", dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for the job's build: %w", err)
	}
	source := filepath.Join(dir, target)
	id := sha256.Sum256([]byte(source))
	program := filepath.Join(cache, "bobbin", "jobs", fmt.Sprintf("%x", id[:8]), strings.TrimSuffix(filepath.Base(source), ".go"))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	// A job is built for this machine, whatever Go is set to build for.
	env := []string{"GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH}
	if outsideWorkspace(ctx, dir) {
		env = append(env, "GOWORK=off")
	}
	if _, err := Go(ctx, dir, env, "build", "-buildvcs=false", "-buildmode=exe", "-o", program, target); err != nil {
		return "", err
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", fmt.Errorf("%s is not a main package; a job's main function calls mapreduce.Main", source)
	}
	return program, nil
}

func hasGoFile(entries []os.DirEntry) bool {
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".go" {
			return true
		}
	}
	return false
}

// outsideWorkspace reports whether dir lies below a go.work that does not list its module.
func outsideWorkspace(ctx context.Context, dir string) bool {
	if work, _ := Go(ctx, dir, nil, "env", "GOWORK"); work == "" || work == "off" {
		return false
	}
	_, err := Go(ctx, dir, nil, "list", "-find", ".")
	return err != nil
}
