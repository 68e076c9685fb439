//go:build unix

package test

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/bobbin-mr/bobbin/internal/testkit"
)

func TestStreamingOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2, oneCore)
	testkit.Files{
		"in/a": "warp\nweft\n", "in/b": "warp\n", "table": "1\n", "odd": "#!/usr/bin/env no-such-language\n",
		"m.sh":       "#!/bin/sh\necho reporter:status:weaving >&2\necho reporter:counter:Loom,files,1 >&2\nwhile read word; do printf '%s\\t%s\\n' $word $(cat table); done\n",
		"lib/deep/n": "1\n", "lib/m.sh": "#!/bin/sh\nsed \"s/$/\t$(cat lib/deep/n)/\"\n",
		"bad.sh": "#!/bin/sh\necho the thread broke >&2\nexit 3\n",
	}.Write(t, c.work)
	stream := func(args ...string) *process {
		return c.bobbin(append([]string{"jar", "hadoop-streaming-3.4.2.jar", "-Dmapreduce.map.maxattempts=1", "-input", "in"}, args...)...)
	}
	want := testkit.Files{"part-00000": "warp\t1\nwarp\t1\nweft\t1\n", "_SUCCESS": ""}

	good := stream("-files", "m.sh,table", "-mapper", "m.sh", "-reducer", "cat", "-output", "out").exits(t, 0)
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "out")), want)
	testkit.Equal(t, good.counter(t, "files"), int64(2))
	s := c.site(named("rm"))
	testkit.Fails(t, errors.New(s.get("/ws/v1/bobbin/jobs/"+good.jobID(t)+"/attempts", 200)), "weaving")

	s.end(s.startDriver("job=streaming", "arg=-input", c.arg("in"), "arg=-output", c.arg("posted"), "arg=-file", c.arg("m.sh"), c.arg("table"), "arg=-mapper", "arg=m.sh"))
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "posted")), want)

	stream("-files", "lib", "-mapper", "lib/m.sh", "-output", "folder").exits(t, 0)
	testkit.Equal(t, testkit.Read(t, filepath.Join(c.work, "folder")), want)
	testkit.Equal(t, strings.TrimSpace(c.bobbin("run", "-files", "lib#l", "--", "cat", "l/deep/n").exits(t, 0).stdout.String()), "1")

	// A script sees neither the job's token nor its master, and a variable that looks secret is not shown.
	seen := stream("-cmdenv", "API_TOKEN=sesame", "-cmdenv", "API_KEY=sesame", "-Dmapred.child.env=DB_PASS=sesame", "-mapper", "sh -c 'env; ls -A; cat'", "-output", "seen").exits(t, 0)
	for line := range strings.Lines(readFile(t, c.work, "seen", "part-00000")) {
		if strings.HasPrefix(line, "BOBBIN_MASTER") || !strings.Contains(line, "=") && !strings.HasPrefix(line, "w") && line != "\t\n" {
			t.Errorf("the script saw %q", line)
		}
	}
	testkit.Fails(t, errors.New(readFile(t, c.work, "seen", "part-00000")), "API_TOKEN=sesame", "API_KEY=sesame", "DB_PASS=sesame", "mapreduce_job_id="+seen.jobID(t))
	testkit.Equal(t, strings.Contains(s.get("/ws/v1/history/mapreduce/jobs/"+seen.jobID(t)+"/conf", 200), "sesame"), false)

	failed := stream("-mapper", "bad.sh", "-output", "no").exits(t, 1, "on 127.0.0.1:", "on in/", " exited with code 3: the thread broke")
	c.bobbin("job", "-replay", replayHint.FindStringSubmatch(failed.stderr.String())[1], "-dir", "again").exits(t, 1, "exited with code 3: the thread broke")
	stream("-mapper", "odd", "-output", "no").exits(t, 1, "its interpreter no-such-language is not found on ", "where PATH=/")
	stream("-Dmapreduce.task.timeout=500", "-mapper", "sleep 600", "-output", "no").exits(t, 1, "no sign of life", "have the script print reporter:status")
	stream("-mapper", "absent.py", "-output", "no").exits(t, 2, "there is no script absent.py")
}

func TestScriptsChildrenEndWithTheirAttempt(t *testing.T) {
	t.Parallel()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that no child inherits a nohup
	defer signal.Reset(syscall.SIGHUP)
	dir := t.TempDir()
	testkit.Files{"in": "warp\n"}.Write(t, dir)
	start := func(then string) (p *process, child int) {
		p = bobbin(t, dir, "jar", "streaming", "-Dstream.joindelay.milli=50", "-input", "in", "-output", "-",
			"-mapper", "sh -c 'sleep 600 & echo child $! is up >&2; "+then+"'").start(t).says(t, " is up")
		_, rest, _ := strings.Cut(p.stderr.String(), "child ")
		child, err := strconv.Atoi(strings.Fields(rest)[0])
		testkit.Must(t, err)
		return p, child
	}
	left, first := start("cat")
	testkit.Equal(t, left.exits(t, 0, "left a process behind").stdout.String(), "warp\t\n")
	interrupted, second := start("wait")
	testkit.Must(t, interrupted.Process.Signal(syscall.SIGINT))
	interrupted.exits(t, 1, "killed")
	hungUp, third := start("wait")
	testkit.Must(t, hungUp.Process.Signal(syscall.SIGHUP))
	hungUp.exits(t, 1, "killed")
	eventually(t, "the children have ended", func() bool { return !alive(first) && !alive(second) && !alive(third) })
}
