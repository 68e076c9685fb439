//go:build unix

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	mr "github.com/bobbin-mr/bobbin/mapreduce"
)

var (
	pace   = mr.NewFlag("trial.pace", 0, "microseconds to take over each line")
	linger = mr.NewFlag("trial.linger", 0, "microseconds to take over each value that is reduced")
	hog    = mr.NewFlag("trial.hog", 0, "the MB that HOG and CHILD hold")
	bad    = mr.NewFlag("trial.bad", "", "the port of a node on which every map fails")
)

// As "jobs hog" it holds memory for another process.
func init() {
	if len(os.Args) == 3 && os.Args[1] == "hog" {
		var megabytes int
		_, _ = fmt.Sscan(os.Args[2], &megabytes) // the parent printed it
		if hold(megabytes, megabytes) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
	unixJobs = []*mr.Job{
		mr.Define("trial", mr.Reduce(mr.Map(mr.Lines(), undergo), endure), gate, pace, linger, hog, bad),
		mr.Define("scatter", mr.Reduce(mr.Map(mr.Lines(), scatter), gather), gate, pace, linger),
	}
}

// hold reserves memory, touches some of it, and keeps it for a few of its node's looks.
func hold(reserved, touched int) error {
	memory, err := syscall.Mmap(-1, 0, reserved<<20, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE|syscall.MAP_NORESERVE)
	if err != nil {
		return err
	}
	for i := 0; i < touched<<20; i += 4096 {
		memory[i] = 1
	}
	time.Sleep(1500 * time.Millisecond)
	return syscall.Munmap(memory)
}

func dally(task *mr.Task, flag mr.Flag[int]) {
	time.Sleep(time.Duration(flag.Get(task.Settings())) * time.Microsecond)
}

// undergo counts the words before a line's #, and misbehaves where they tell it to.
func undergo(line mr.Line, out *mr.Emitter[string, int64]) (err error) {
	task := out.Task()
	if port := bad.Get(task.Settings()); port != "" {
		if err := failOn(port, task.Settings().Get("marker")); err != nil {
			return err
		}
	}
	words, _, _ := strings.Cut(line.Text, "#")
	for word := range strings.FieldsSeq(words) {
		out.Emit(word, 1)
		err = errors.Join(err, misbehave(task, word))
	}
	task.Count("trial", "lines", 1)
	dally(task, pace)
	return err
}

// failOn fails on one node, and adds a file to a folder to show that. On others it waits for three such failures.
func failOn(port, folder string) error {
	if port == os.Getenv("NM_PORT") {
		return errors.Join(errors.New("this node is bad"), os.WriteFile(filepath.Join(folder, rand.Text()), nil, 0o666))
	}
	for {
		if failures, err := os.ReadDir(folder); err != nil || len(failures) >= 3 {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func misbehave(task *mr.Task, word string) error {
	first := func() bool { return os.Mkdir(task.Settings().Get("marker"), 0o777) == nil }
	megabytes := hog.Get(task.Settings())
	switch word {
	case "HANG":
		if first() {
			hangForever()
		}
	case "LAG":
		for lagging := first(); lagging; time.Sleep(50 * time.Millisecond) {
			task.Progress()
		}
	case "PLOD":
		for range 30 {
			task.Progress()
			time.Sleep(50 * time.Millisecond)
		}
	case "SPIN":
		spin(task)
	case "HOG":
		return hold(megabytes, megabytes)
	case "CHILD":
		return exec.Command("./job", "hog", fmt.Sprint(megabytes)).Run()
	case "RESERVE":
		return hold(30<<10, 10)
	}
	return nil
}

//go:noinline
func hangForever() { time.Sleep(time.Hour) }

//go:noinline
func spin(task *mr.Task) {
	for task.Context().Err() == nil {
		task.Progress()
	}
}

func endure(word mr.Group[string, int64], out *mr.Emitter[string, int64]) error {
	switch word.Key {
	case "BALK":
		return errors.New("told to balk")
	case "HOT":
		time.Sleep(3500 * time.Millisecond)
	}
	dally(out.Task(), linger)
	return stall(word, out)
}

// scatter sends each line's first word to a reducer by chance, so that no two runs of a map agree.
func scatter(line mr.Line, out *mr.Emitter[string, string]) error {
	out.Emit(rand.Text(), strings.Fields(line.Text)[0])
	out.Task().Count("trial", "lines", 1)
	dally(out.Task(), pace)
	return nil
}

func gather(words mr.Group[string, string], out *mr.Emitter[string, mr.None]) error {
	if path := gate.Get(out.Task().Settings()); path != "" && out.Task().Partition() > 0 {
		if err := await(path); err != nil {
			return err
		}
	}
	for word := range words.Values() {
		dally(out.Task(), linger)
		out.Emit(word, mr.None{})
	}
	return nil
}
