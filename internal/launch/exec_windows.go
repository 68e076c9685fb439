package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
)

// Become runs a program in this process's console, and exits as it does. It
// returns only if the program cannot be started.
func Become(program string, args []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C reaches the program too
	command := exec.Command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return fmt.Errorf("starting %s: %w", program, err)
	}
	os.Exit(command.ProcessState.ExitCode())
	return nil
}
