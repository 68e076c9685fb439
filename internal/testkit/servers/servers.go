// Package servers runs real HDFS and S3 servers on loopback, for the tests under
// the interop tag and for the benchmarks. Each installs itself on first use, and
// ends, removing its files, when it is closed or the process that started it dies.
package servers

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A process is a server that runs until its standard input closes.
type process struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	log *os.File
}

// inRepository returns the path of one of the repository's files, from any of its folders.
func inRepository(path string) string { return filepath.Join(filepath.Dir(goMod()), path) }

var goMod = sync.OnceValue(func() string {
	path, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(path))
})

// start runs the command that is made for a new folder, which the command removes.
func start(command func(dir string) *exec.Cmd) (*process, error) {
	dir, err := os.MkdirTemp("", "bobbin-server-")
	if err != nil {
		return nil, err
	}
	p := &process{cmd: command(dir)}
	if p.log, err = os.Create(filepath.Join(dir, "log")); err != nil {
		return nil, err
	}
	p.cmd.Stderr = p.log
	in, inErr := p.cmd.StdinPipe()
	out, outErr := p.cmd.StdoutPipe()
	p.in, p.out = in, bufio.NewReader(out)
	return p, errors.Join(inErr, outErr, p.cmd.Start())
}

// failed stops the server, and adds its log to err.
func (p *process) failed(err error) error {
	p.stop()
	log, _ := io.ReadAll(io.NewSectionReader(p.log, 0, 1<<20))
	return fmt.Errorf("%s: %w\n%s", p.cmd, err, log)
}

func (p *process) readLine() (string, error) {
	line, err := p.out.ReadString('\n')
	if err != nil {
		return "", p.failed(err)
	}
	return strings.TrimSpace(line), nil
}

func (p *process) stop() {
	_ = p.in.Close()
	_ = p.cmd.Wait() // it has served its purpose
}

// Close stops the server, and waits for that.
func (p *process) Close() {
	p.stop()
	_ = p.log.Close()
}

// shared returns a function that gives every test of a process the same server.
func shared[T any](start func() (T, error)) func(testing.TB) T {
	once := sync.OnceValues(start)
	return func(t testing.TB) T {
		t.Helper()
		server, err := once()
		if err != nil {
			t.Fatal(err)
		}
		return server
	}
}
