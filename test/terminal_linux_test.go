package test

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

// newTerminal returns a terminal, and its other end, which reads what it shows.
func newTerminal(t *testing.T) (terminal, screen *os.File) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	testkit.Must(t, err)
	t.Cleanup(func() { screen.Close() })
	testkit.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	testkit.Must(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Must(t, err)
	return terminal, screen
}

func TestTerminalShowsALongCopy(t *testing.T) {
	t.Parallel()
	terminal, screen := newTerminal(t)
	p := bobbin(t, t.TempDir(), "fs", "-put", "-", "slow")
	p.Stderr, p.Env = terminal, append(os.Environ(), "TERM=xterm")
	feed, err := p.StdinPipe()
	testkit.Must(t, err)
	p.start(t)
	testkit.Must(t, terminal.Close())
	fmt.Fprint(feed, "warp")
	var shown output
	go io.Copy(&shown, screen) //nolint:errcheck // it ends with an error when the command does
	eventually(t, "the copy is shown", func() bool { return strings.Contains(shown.String(), "\rcopied 4 B") })
	testkit.Must(t, p.Process.Signal(os.Interrupt))
	p.exits(t, 1)
	testkit.Equal(t, testkit.Names(t, p.Dir), nil)
}

func TestTerminalGetsABarInPlaceOfLines(t *testing.T) {
	t.Parallel()
	terminal, screen := newTerminal(t)
	p := bobbin(t, stallingInput(t), "jar", "wordcount", "other", "out")
	p.Stderr, p.Env = terminal, append(os.Environ(), "TERM=xterm")
	p.exits(t, 0)
	testkit.Must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // which ends with an error, now that the other end is closed
	if !regexp.MustCompile(`\r\[ +\] map 0% reduce 0% .*B/s\r`).Match(shown) || strings.Contains(string(shown), "INFO  map") {
		t.Errorf("%q", shown)
	}
}
