//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
)

// As "jobs escape" it leaves behind a process in a session of its own, and says which.
func init() {
	if len(os.Args) != 2 || os.Args[1] != "escape" {
		return
	}
	child := exec.Command("sleep", "600")
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(os.Stderr, "escaped", child.Process.Pid)
	os.Exit(0)
}
