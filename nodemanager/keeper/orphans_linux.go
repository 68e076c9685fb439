package keeper

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// self is this program, even if its file has been replaced.
func self() (string, error) { return "/proc/self/exe", nil }

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func forbidNewPrivileges() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// killLeftovers kills this process's descendants. Usually there are none, and it costs one call.
func killLeftovers(string) {
	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
		killAdopted(nil)
	}
}

// killAdopted kills and reaps the children that are not spared, and then theirs,
// which fall to this process in turn. Until it is reaped a child's ID is not
// reused, so no stranger is hit.
func killAdopted(spare map[int]bool) {
	for {
		children := slices.DeleteFunc(processes("stat", isChild), func(pid int) bool { return spare[pid] })
		if len(children) == 0 {
			return
		}
		for _, pid := range children {
			if group, err := syscall.Getpgid(pid); err == nil && group != syscall.Getpgrp() {
				_ = syscall.Kill(-group, syscall.SIGKILL) // which no chain of forks outruns
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		for _, pid := range children {
			_, _ = syscall.Wait4(pid, nil, 0, nil) // if that fails, the next round finds it again
		}
		time.Sleep(time.Millisecond)
	}
}

func isChild(stat []byte) bool {
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) > 1 && string(fields[1]) == strconv.Itoa(os.Getpid())
}

// marked returns the processes that were started with an entry in their environment.
func marked(marker string) []int {
	return processes("environ", func(env []byte) bool { return hasEntry(env, marker) })
}

// processes returns those for which a file in /proc matches.
func processes(file string, matches func([]byte) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if text, err := os.ReadFile("/proc/" + entry.Name() + "/" + file); err == nil && matches(text) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
