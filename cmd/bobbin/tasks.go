package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/google/pprof/profile"

	"github.com/bobbin-mr/bobbin/appmaster/yarn"
	"github.com/bobbin-mr/bobbin/internal/console"
	"github.com/bobbin-mr/bobbin/internal/driver"
	"github.com/bobbin-mr/bobbin/internal/ids"
	"github.com/bobbin-mr/bobbin/internal/launch"
	"github.com/bobbin-mr/bobbin/internal/wire"
	"github.com/bobbin-mr/bobbin/jobclient"
)

func printHistory(ctx context.Context, in *invocation, c *jobclient.Client, id string) error {
	attempts, err := c.Attempts(ctx, id)
	if err != nil {
		return err
	} else if in.asJSON {
		return printJSON(attempts)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ATTEMPT\tSTATE\tNODE\tPROGRESS\tREAD\tMAP\tSPILL\tFETCH\tREDUCE\tWRITE\tCAUSE")
	for _, a := range attempts {
		cause, _, _ := strings.Cut(a.Diagnostics, "\n")
		t := a.Times
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%s\n",
			a.ID, a.State, cell(a.Node), percent(a.Progress), t.Reading, t.Mapping, t.Spilling, t.Fetching, t.Reducing, t.Writing, cell(cause))
	}
	return table.Flush()
}

func printStacks(ctx context.Context, c *jobclient.Client, id string) error {
	samples, err := c.Stacks(ctx, id)
	for _, s := range samples {
		fmt.Println(console.Safe(fmt.Sprintf("=== %s on %s\n%s%s", s.Attempt, s.Node, s.Data, s.Failure)))
	}
	return err
}

// writeProfile merges the attempts' profiles. Each sample is labelled with its attempt and node.
func writeProfile(ctx context.Context, c *jobclient.Client, id string, length time.Duration, path string) error {
	fmt.Fprintf(os.Stderr, "Profiling %s for %v\n", id, length)
	samples, err := c.Profiles(ctx, id, length)
	if err != nil {
		return err
	}
	var profiles []*profile.Profile
	for _, s := range samples {
		p, err := profile.ParseData(s.Data)
		if s.Failure != "" || err != nil {
			fmt.Fprintln(os.Stderr, console.Safe(fmt.Sprintf("Leaving out %s: %s", s.Attempt, cmp.Or(s.Failure, fmt.Sprint(err)))))
			continue
		}
		p.SetLabel("attempt", []string{s.Attempt})
		p.SetLabel("node", []string{s.Node})
		profiles = append(profiles, p)
	}
	if len(profiles) == 0 {
		return errors.New("no task gave a profile; try fewer -seconds")
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = errors.Join(merged.Write(file), file.Close()); err != nil {
		return err
	}
	if len(merged.Sample) == 0 {
		fmt.Fprintf(os.Stderr, "Its tasks used no CPU. To see what they wait for: bobbin job -profile %s -stacks\n", id)
	}
	fmt.Fprintf(os.Stderr, "To see where the time went: go tool pprof -top %s\n", path)
	_, err = fmt.Println(path)
	return err
}

// replay runs one task here, by the job's own executable or by a source that the user names.
func replay(ctx context.Context, in *invocation, id, source, dir string, secrets []string) error {
	options, err := in.clientOptions()
	if err != nil {
		return err
	}
	c, err := driver.Connect(driver.Options(options))
	if err != nil {
		return err
	}
	defer c.Close()
	application, _, err := ids.ParseAttempt(id)
	if err != nil {
		return err
	}
	if dir == "" {
		dir, err = os.MkdirTemp("", "bobbin-replay-")
	} else if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return err
	}
	program, err := fetchReplay(ctx, c, application, id, source, dir)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	fmt.Fprintf(os.Stderr, "The task is in %s. To follow it in a debugger, from the job's source folder:\n\tdlv debug . -- %s %[1]s\n", dir, yarn.ReplayArgument)
	task := exec.CommandContext(ctx, program, append([]string{yarn.ReplayArgument, dir}, secrets...)...)
	task.Stdout, task.Stderr = os.Stdout, os.Stderr
	if err := task.Run(); err != nil {
		return fmt.Errorf("the replay of %s: %w", id, err)
	}
	return nil
}

func fetchReplay(ctx context.Context, c *driver.Conn, application, id, source, dir string) (program string, err error) {
	switch err := c.FetchTask(ctx, id, dir); {
	case err != nil:
		return "", err
	case builtIn(source) != nil || isStreaming(source):
		return os.Executable()
	case source != "":
		return launch.Executable(ctx, source)
	}
	program = filepath.Join(dir, wire.ExecutableFile)
	if err = c.FetchExecutable(ctx, application, program); err == nil {
		if platform, _ := launch.PlatformOf(program); platform != wire.Platform {
			err = fmt.Errorf("the job's executable is built for %s", platform)
		}
	}
	if err != nil {
		return "", fmt.Errorf("%w; name the job after the attempt, as for \"bobbin jar\"", err)
	}
	return program, nil
}
