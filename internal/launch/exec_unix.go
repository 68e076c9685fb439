//go:build unix

package launch

import (
	"fmt"
	"os"
	"syscall"
)

// Become replaces this process with a program, so that signals and the exit
// code are the program's own. It returns only if that fails.
func Become(program string, args []string) error {
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return fmt.Errorf("starting %s: %w", program, err)
}
