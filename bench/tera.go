//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// teraSort sorts 1 GB and 10 GB, each with a tenth as much memory: for the process, or on a cluster for each of two workers.
func teraSort(b *bench) {
	bobbin, rows, sorted := b.path("bin", "bobbin"), filepath.Join(b.scratch, "rows"), filepath.Join(b.scratch, "out")
	perGB := map[string]time.Duration{}
	for _, gigabytes := range []int64{1, 10} {
		log := must(exec.Command(bobbin, "jar", "teragen", fmt.Sprint(10*gigabytes, "m"), rows).CombinedOutput())
		want := fmt.Sprintf("checksum\t%x", must(strconv.ParseInt(string(regexp.MustCompile(`CHECKSUM=(\d+)`).FindSubmatch(log)[1]), 10, 64)))
		budget := gigabytes * 1024 / 10
		measure := func(mode string, peakElsewhere func() int64, options ...string) {
			check(os.RemoveAll(sorted))
			took, peak := timed(append([]string{bobbin, "jar", "terasort", "-Dmapreduce.job.reduces=auto", rows, sorted}, options...), sorted)
			if peakElsewhere != nil {
				workers := peakElsewhere()
				if workers == 0 {
					check(errors.New("no container was seen"))
				}
				peak = max(peak, workers)
			}
			valid := run(bobbin, "jar", "teravalidate", sorted, "-") == want
			check(os.RemoveAll(sorted))
			work := fmt.Sprintf("TeraSort, %d GB in %d MiB", gigabytes, budget)
			fmt.Printf("| %s | Bobbin, %s | %s | %d MiB |\n", work, mode, seconds(took), peak)
			b.target(work+", "+mode+": valid, and within the budget", valid && peak <= budget, "valid: %t; %d MiB", valid, peak)
			if small, ok := perGB[mode]; ok {
				ratio := float64(took) / float64(gigabytes) / float64(small)
				b.target(work+", "+mode+": time per GB within 2x of 1 GB's", ratio <= 2, "%.2fx", ratio)
			}
			perGB[mode] = took
		}
		measure("local", nil, fmt.Sprint("-Dmapreduce.local.memory.mb=", budget), "-Dhadoop.tmp.dir="+b.scratch)
		func() {
			c := b.startCluster(2, "-Dyarn.nodemanager.resource.cpu-vcores=1")
			defer c.stop()
			measure("on a cluster", watchContainers(must(filepath.EvalSymlinks(c.dir))), c.config(), fmt.Sprint("-Dmapreduce.map.memory.mb=", budget))
		}()
		check(os.RemoveAll(rows))
	}
}

// watchContainers follows the processes that work below a folder. What it returns stops that, and gives their highest peak in MiB, or 0 if it saw none.
func watchContainers(dir string) func() int64 {
	ctx, stop := context.WithCancel(context.Background())
	result, highWater := make(chan int64), regexp.MustCompile(`VmHWM:\s*(\d+)`)
	go func() {
		var peak int64
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			for _, process := range must(filepath.Glob("/proc/[0-9]*")) {
				if cwd, _ := os.Readlink(process + "/cwd"); strings.HasPrefix(cwd, dir) && strings.Contains(cwd, "container_") {
					status, _ := os.ReadFile(process + "/status") // it may have ended
					if found := highWater.FindSubmatch(status); found != nil {
						peak = max(peak, must(strconv.ParseInt(string(found[1]), 10, 64))>>10)
					}
				}
			}
		}
		result <- peak
	}()
	return func() int64 {
		stop()
		return <-result
	}
}
