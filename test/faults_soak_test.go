//go:build faults && linux

package test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

var soakTime = flag.Duration("soak", 20*time.Minute, "how long the soak lasts")

// diskUse counts a file once, though each container that runs has a link to it.
func diskUse(dir string) (bytes float64) {
	seen := map[uint64]bool{}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error { // files come and go
		if err == nil {
			if info, err := entry.Info(); err == nil {
				if stat := info.Sys().(*syscall.Stat_t); !seen[stat.Ino] {
					seen[stat.Ino], bytes = true, bytes+float64(stat.Blocks*512)
				}
			}
		}
		return nil
	})
	return bytes
}

// The daemons live through it all, under jobs that succeed, fail, are killed and lose their masters.
func TestSoak(t *testing.T) {
	// What is kept for days is kept for a moment, so that it reaches its limit early.
	c := startCluster(t, 3, 3, twoCores, "-Dyarn.resourcemanager.max-completed-applications=100", "-Dbobbin.resourcemanager.snapshot.entries=500",
		"-Dyarn.nodemanager.log.retain-seconds=20", "-Dbobbin.nodemanager.failed-output.retain-seconds=20")
	writeTrial(t, c.work, 4, "")
	testkit.Files{"balk": "BALK #\n"}.Write(t, c.work)
	end := time.Now().Add(*soakTime)
	var load sync.WaitGroup
	var jobs atomic.Int64
	defer load.Wait()
	for user := range 2 {
		load.Go(func() {
			for n := 0; time.Now().Before(end); n++ {
				c.soakJob(n%5, fmt.Sprint("out", user))
				jobs.Add(1)
			}
		})
	}
	const samples = 40
	series, token := map[string][]float64{}, c.bobbin("token").text(t)
	for range samples {
		time.Sleep(*soakTime / samples)
		for _, d := range c.daemons() {
			metrics := site{t: t, url: d.URL, token: token}.get("/metrics", 200)
			for _, match := range regexp.MustCompile(`(?m)^(go_goroutines|process_open_fds|process_resident_memory_bytes) (\S+)`).FindAllStringSubmatch(metrics, -1) {
				value, _ := strconv.ParseFloat(match[2], 64)
				series[d.Name+" "+match[1]] = append(series[d.Name+" "+match[1]], value)
			}
			series[d.Name+" disk_bytes"] = append(series[d.Name+" disk_bytes"], diskUse(filepath.Join(c.dir, d.Name)))
		}
	}
	testkit.Equal(t, len(series), 6*4)
	t.Logf("%d jobs; the medians of the second and the last quarter:", jobs.Load())
	for _, name := range slices.Sorted(maps.Keys(series)) {
		median := func(quarter int) float64 {
			return slices.Sorted(slices.Values(series[name][quarter*samples/4:][:samples/4]))[samples/8]
		}
		if t.Logf("| %s | %.0f | %.0f |", name, median(1), median(3)); median(3) > 1.1*median(1)+20 {
			t.Errorf("%s grows: %v", name, series[name])
		}
	}
}

func (c *cluster) soakJob(kind int, out string) {
	submit := c.job("trial", "-detach", "-overwrite", "-pace=100", "-Dmapreduce.job.reduces=3", map[bool]string{true: "balk", false: "in"}[kind == 0], out)
	if submit.Run() != nil {
		c.t.Error(submit.stderr.String())
		return
	}
	id := jobID.FindString(submit.stdout.String())
	switch time.Sleep(250 * time.Millisecond); kind {
	case 1:
		_, _ = c.Kill(c.t.Context(), id) // it may be too late
	case 2:
		for _, pid := range containerProcesses(masterOf(id, 1)) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have just ended
		}
	}
	if wait := c.bobbin("job", "-wait", id); wait.Run() != nil && kind > 1 {
		c.t.Error(wait.stderr.String())
	}
}
