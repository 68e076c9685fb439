package streaming

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func hostname() string {
	name, _ := os.Hostname() // for a message
	return name
}

// command finds a script's program: in its folder first, and then on its PATH.
func (t task) command(c *script, f folder) (*exec.Cmd, error) {
	variables := t.environment(c, f)
	path, program := searchPath(variables), c.words[0]
	if !filepath.IsAbs(program) {
		program = filepath.Join(string(f), program)
	}
	words := slices.Clone(c.words)
	if info, err := os.Stat(program); err != nil || info.IsDir() {
		if program, err = lookPath(c.words[0], path); err != nil {
			return nil, err
		}
	} else if interpreter, err := interpreterOf(program, c.words[0]); err != nil {
		return nil, err
	} else if interpreter != nil { // it is run by hand, so the script needs no execute bit
		words = slices.Concat(interpreter, []string{program}, c.words[1:])
		if program, words, err = findInterpreter(words, path); err != nil {
			return nil, fmt.Errorf("its interpreter %w", err)
		}
	}
	return &exec.Cmd{Path: program, Args: words, Dir: string(f), Env: variables}, nil
}

// findInterpreter does the work of /usr/bin/env too, so that it can say what is missing.
func findInterpreter(words []string, path string) (program string, _ []string, err error) {
	if filepath.Base(words[0]) == "env" && !strings.ContainsAny(words[1], "/= \t") && words[1][0] != '-' {
		words = words[1:]
	} else if runtime.GOOS == "windows" {
		words[0] = filepath.Base(words[0])
	}
	program, err = lookPath(words[0], path)
	words[0] = program // from which Python finds its libraries
	return program, words, err
}

func lookPath(name, path string) (string, error) {
	candidates := []string{name}
	if !filepath.IsAbs(name) {
		candidates = nil
		for _, dir := range filepath.SplitList(path) {
			if filepath.IsAbs(dir) && filepath.Base(name) == name {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		if found, err := exec.LookPath(candidate); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s is not found on %s, where PATH=%s; install it there, ship it with -files, or pass -cmdenv PATH=DIRS", name, hostname(), path)
}

func headOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 512))
	return string(head), err
}

func hasMark(head string) bool {
	return strings.HasPrefix(head, "\xef\xbb\xbf") || strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff")
}

// checkForShell refuses what a shell would take for part of a command, and other interpreters pass over.
func checkForShell(path, name string) error {
	head, err := headOf(path)
	switch line, _, _ := strings.Cut(head, "\n"); {
	case hasMark(head):
		return fmt.Errorf("%s starts with a byte-order mark, which a shell takes for part of a command; save it as UTF-8 without one", name)
	case strings.HasSuffix(line, "\r"):
		return fmt.Errorf("the first line of %s ends with CRLF, whose CR a shell takes for part of a command; save it with LF line ends, as dos2unix does", name)
	}
	return err
}

// interpreterOf returns the words of a script's #! line, or nil if the file is a binary.
func interpreterOf(path, name string) ([]string, error) {
	head, err := headOf(path)
	if errors.Is(err, fs.ErrPermission) { // a binary may be runnable and not readable
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return parseFirstLine(head, name)
}

func parseFirstLine(head, name string) ([]string, error) {
	line, _, _ := strings.Cut(head, "\n")
	text, named := strings.CutPrefix(line, "#!")
	switch text = strings.Trim(text, " \t"); {
	case hasMark(head):
		return nil, fmt.Errorf("%s starts with a byte-order mark, which hides its #! line; save it as UTF-8 without one", name)
	case !named && strings.Contains(head, "\x00"):
		return nil, nil
	case !named || text == "":
		return nil, fmt.Errorf("%s names no interpreter; start it with a line such as #!/usr/bin/env python3, or name one in the command, as in 'python3 %[1]s'", name)
	case strings.Contains(line, "\r"):
		return nil, fmt.Errorf("the first line of %s ends with CRLF, so its interpreter cannot be found; save it with LF line ends, as dos2unix does", name)
	}
	// As on Linux, all that follows the interpreter is one argument.
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return []string{text[:at], strings.TrimLeft(text[at:], " \t")}, nil
	}
	return []string{text}, nil
}
