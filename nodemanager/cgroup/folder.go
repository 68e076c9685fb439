//go:build unix

package cgroup

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

// A folder is one cgroup, whose lock this process holds.
type folder struct{ *os.File }

// makeFolder lets a job read its limits, as runtimes do, but not open the folder and take its lock.
func makeFolder(path string) (f *folder, err error) {
	// Until it is locked, another node manager's sweep may take it away.
	for range 10 {
		if err = os.Mkdir(path, 0o711); err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
		if f, err = lockFolder(path); err == nil {
			_ = f.Chmod(0o711) // whatever the umask
			return f, nil
		}
		time.Sleep(time.Millisecond)
	}
	return nil, err
}

func lockFolder(path string) (*folder, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	locked, _ := file.Stat()
	if there, _ := os.Stat(path); err == nil && !os.SameFile(locked, there) {
		err = os.ErrNotExist // the last holder removed it
	}
	if err != nil {
		_ = file.Close() // it was only opened
		return nil, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return &folder{file}, nil
}

// remove removes the cgroup if it is empty, and lets go of it in any case.
func (f *folder) remove() {
	_ = syscall.Rmdir(f.Name()) // a later sweep tries again
	_ = f.Close()
}

// clear kills the cgroup's processes, and removes it.
func (f *folder) clear() {
	defer f.Close()
	for try := 0; try < 200 && errors.Is(syscall.Rmdir(f.Name()), syscall.EBUSY); try++ {
		for _, word := range words(f.Name(), "cgroup.procs") {
			// 0 stands for a process of another namespace.
			if pid, _ := strconv.Atoi(word); pid > 0 && pid != os.Getpid() {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}
