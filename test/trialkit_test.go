//go:build unix

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
	"github.com/bobbin-mr/bobbin/jobclient"
)

const trialLines = 500

// writeTrial writes files for the job trial into the folder "in", each large enough to be a map task.
// Every line has a word of its own, and the last line of the last file has the given ones too.
func writeTrial(t *testing.T, dir string, files int, last string) {
	for f := range files {
		var text strings.Builder
		for i := range trialLines {
			special := map[bool]string{true: last}[f == files-1 && i == trialLines-1]
			fmt.Fprintf(&text, "w%d-%d common%d %s #%s\n", f, i, i%7, special, strings.Repeat(".", 2200))
		}
		testkit.Files{fmt.Sprint("in/", f): text.String()}.Write(t, dir)
	}
}

// checkTrial checks a job's output and counters against the input's own words. The job scatter writes only the first of each line.
func checkTrial(t testkit.T, dir, out, program string, job *jobclient.JobInfo) {
	t.Helper()
	counts, lines, emitted := map[string]int{}, 0, 0
	for _, text := range testkit.Read(t, filepath.Join(dir, "in")) {
		for line := range strings.Lines(text) {
			before, _, _ := strings.Cut(line, "#")
			words := strings.Fields(before)
			if lines++; program == "scatter" {
				words = words[:1]
			}
			for _, word := range words {
				counts[word], emitted = counts[word]+1, emitted+1
			}
		}
	}
	var want, got []string
	for word, n := range counts {
		want = append(want, word+map[bool]string{false: "\t" + strconv.Itoa(n)}[program == "scatter"]+"\n")
	}
	parts := testkit.Read(t, filepath.Join(dir, out))
	for _, text := range parts {
		got = slices.AppendSeq(got, strings.Lines(text))
	}
	testkit.Equal(t, strings.Join(slices.Sorted(slices.Values(got)), ""), strings.Join(slices.Sorted(slices.Values(want)), ""))
	const framework = "Map-Reduce Framework"
	c := job.Counters
	testkit.Equal(t,
		[]int64{int64(len(parts)), c.Get("trial", "lines"), c.Get(framework, "Map input records"), c.Get(framework, "Map output records"), c.Get(framework, "Reduce output records")},
		[]int64{int64(job.Reduces + 1), int64(lines), int64(lines), int64(emitted), int64(len(want))})
}

// finished waits for a trial to succeed, checks it, and returns its attempts.
func (c *cluster) finished(p *process, program string) []jobclient.Attempt {
	c.t.Helper()
	id := p.exits(c.t, 0).jobID(c.t)
	app, err := c.Application(c.t.Context(), id)
	testkit.Must(c.t, err)
	checkTrial(c.t, c.work, p.Args[len(p.Args)-1], program, app.Job)
	return c.attempts(id)
}

func (c *cluster) attempts(id string) []jobclient.Attempt {
	attempts, err := c.Attempts(c.t.Context(), id)
	testkit.Must(c.t, err)
	return attempts
}

// those returns the attempts of a phase, "_m_" or "_r_", that are in a state.
func those(attempts []jobclient.Attempt, phase, state string) []jobclient.Attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a jobclient.Attempt) bool { return !strings.Contains(a.ID, phase) || a.State != state })
}

// seen waits until the leader knows of so many such attempts, and returns them.
func (c *cluster) seen(id, phase, state string, n int) (found []jobclient.Attempt) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint(id, " has ", n, " ", phase, " attempts that are ", state), func() bool {
		attempts, _ := c.Attempts(c.t.Context(), id)
		found = those(attempts, phase, state)
		return len(found) >= n
	})
	return found
}

// gated starts a trial on "in" whose reducers stop at a gate, and returns how to open that.
func (c *cluster) gated(args ...string) (p *process, open func()) {
	gate := filepath.Join(openDir(c.t), "gate")
	p = c.job(slices.Concat([]string{"scatter", "-gate", gate}, args, []string{"in", "out"})...).start(c.t)
	eventually(c.t, "the job is at its gate", func() bool {
		_, err := os.Stat(gate)
		return err == nil
	})
	return p, func() { testkit.Must(c.t, os.WriteFile(gate+".open", nil, 0o666)) }
}

// nameOf returns the name of the daemon at an address.
func (c *cluster) nameOf(address string) string {
	for _, d := range c.daemons() {
		if c.port(d.Name, "port") == address {
			return d.Name
		}
	}
	c.t.Fatalf("no daemon is at %s", address)
	return ""
}

// containerProcesses returns those of the test's own clusters whose container's ID starts so. It needs /proc.
func containerProcesses(prefix string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		if env, _ := os.ReadFile(path); strings.Contains("\x00"+string(env), "\x00CONTAINER_ID="+prefix) {
			pid, _ := strconv.Atoi(strings.Split(path, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// masterOf returns the ID of the container of a job's master.
func masterOf(job string, attempt int) string {
	return fmt.Sprintf("container%s_%02d_000001", strings.TrimPrefix(job, "job"), attempt)
}
