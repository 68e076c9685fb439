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

func TestTerminalGetsABarInPlaceOfLines(t *testing.T) {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	testkit.Must(t, err)
	defer screen.Close()
	testkit.Must(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	testkit.Must(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testkit.Must(t, err)

	p := bobbin(t, stallingInput(t), "jar", "wordcount", "other", "out")
	p.Stderr, p.Env = terminal, append(os.Environ(), "TERM=xterm")
	p.exits(t, 0)
	testkit.Must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // which ends with an error, now that the other end is closed
	if !regexp.MustCompile(`\r\[ +\] map 0% reduce 0% .*B/s\r`).Match(shown) || strings.Contains(string(shown), "INFO  map") {
		t.Errorf("%q", shown)
	}
}
